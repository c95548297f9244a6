// tycho.h's functions for heap recordings and allocation tags.
//
// Thread: as tycho.h says.
#include "profiler/heap/heap_profile.h"
#include "profiler/heap/malloc_tap.h"
#include "profiler/heap/recorder_state.h"

#include <string.h>

enum { MAX_TAG_BYTES = 1 << 20 };

static HeapRecording *find_titled(lua_State *L, const char *title) {
    const HeapRecorder *recorder = heap_recorder_find(profiler_find(L));
    if (recorder == NULL) return NULL;
    bool wants_latest = title == NULL || title[0] == '\0';
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (recording->title != NULL && (wants_latest || strcmp(recording->title, title) == 0)) return recording;
    }
    return NULL;
}

TychoStatus Tycho_StartHeapProfiling(lua_State *L, const char *title, const TychoHeapOptions *options) {
    HeapRecording *recording = NULL;
    return heap_recorder_start(L, title != NULL ? title : "", options, &recording);
}

TychoStatus Tycho_ReadHeapProfile(lua_State *L, const char *title, TychoHeapProfile **out_profile) {
    if (out_profile == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    HeapRecording *recording = find_titled(L, title);
    *out_profile = recording != NULL ? heap_recorder_read(L, recording) : NULL;
    if (recording == NULL) return TYCHO_ERROR_NOT_PROFILING;
    return *out_profile != NULL ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
}

TychoStatus Tycho_StopHeapProfiling(lua_State *L, const char *title, TychoHeapProfile **out_profile) {
    TychoStatus status = out_profile != NULL ? Tycho_ReadHeapProfile(L, title, out_profile) : TYCHO_OK;
    if (status != TYCHO_OK) return status;
    HeapRecording *recording = find_titled(L, title);
    if (recording == NULL) return TYCHO_ERROR_NOT_PROFILING;
    heap_recorder_stop(profiler_find(L), recording);
    return TYCHO_OK;
}

TychoStatus Tycho_ClearHeapProfiling(lua_State *L, const char *title) {
    HeapRecording *recording = find_titled(L, title);
    if (recording == NULL) return TYCHO_ERROR_NOT_PROFILING;
    HeapRecorder *recorder = heap_recorder_find(profiler_find(L));
    heap_recorder_clear(recorder, recording, false);
    heap_sampling_schedule(recorder);
    return TYCHO_OK;
}

void Tycho_DeleteHeapProfile(TychoHeapProfile *profile) {
    if (profile == NULL) return;
    if (profile->owner != NULL) {
        mutex_lock(&profile->owner->lock);
        *profile->link = profile->next;
        if (profile->next != NULL) profile->next->link = profile->link;
        mutex_unlock(&profile->owner->lock);
    }
    heap_profile_destroy(profile);
}

// Returns NO_TEXT if there is no memory.
static uint32_t find_tag_number(HeapRecorder *recorder, const char *tag) {
    if (tag == NULL || tag[0] == '\0') return NO_TAG;
    size_t length = strlen(tag);
    uint32_t number = text_set_find(&recorder->tags, tag, length);
    if (number != NO_TEXT) return number;
    if (recorder->tags.count == MAX_TAGS || length > MAX_TAG_BYTES - recorder->tag_bytes) return OTHER_TAGS;
    number = text_set_add(&recorder->tags, tag, length);
    if (number != NO_TEXT) recorder->tag_bytes += length;
    return number;
}

TychoStatus Tycho_SetAllocationTag(lua_State *L, const char *tag) {
    HeapRecorder *recorder = heap_recorder_open(L);
    uint32_t number = recorder != NULL ? find_tag_number(recorder, tag) : NO_TEXT;
    if (number == NO_TEXT) return TYCHO_ERROR_OUT_OF_MEMORY;
    const char *text = number == NO_TAG       ? ""
                       : number == OTHER_TAGS ? "(other tags)"
                                              : recorder->tags.texts[number].bytes;
    recorder->tag = (HeapTag){text, number};
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next)
        malloc_tap_set_tag(recording, recorder->tag);
    return TYCHO_OK;
}

const char *Tycho_GetAllocationTag(lua_State *L) {
    const HeapRecorder *recorder = heap_recorder_find(profiler_find(L));
    return recorder != NULL ? recorder->tag.text : "";
}
