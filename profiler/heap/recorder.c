// Starts, reads and stops a state's heap recordings. See recorder.h.
#include "profiler/heap/recorder.h"

#include "profiler/heap/heap_lock.h"
#include "profiler/heap/heap_profile.h"
#include "profiler/heap/malloc_tap.h"
#include "profiler/heap/peak.h"
#include "profiler/heap/recorder_state.h"
#include "profiler/heap/recording_copy.h"
#include "profiler/heap/unseen_memory.h"

#include <stdlib.h>
#include <string.h>

static const PartType part_type;

HeapRecorder *heap_recorder_find(const Profiler *profiler) {
    return (HeapRecorder *)profiler_find_part(profiler, &part_type);
}

// ---- The recorder ----

static void destroy_recording(HeapRecording *recording) {
    malloc_tap_close(recording);
    heap_recording_destroy(recording);
}

static void recorder_destroy(ProfilerPart *part) {
    HeapRecorder *recorder = (HeapRecorder *)part;
    heap_sampling_disconnect(recorder);
    unseen_memory_forget_heap(recorder->most_used_bytes);
    for (HeapRecording *recording = recorder->recordings, *next; recording != NULL; recording = next) {
        next = recording->next;
        destroy_recording(recording);
    }
}

static void recorder_free_profiles(ProfilerPart *part) {
    HeapRecorder *recorder = (HeapRecorder *)part;
    for (TychoHeapProfile *profile = recorder->profiles, *next; profile != NULL; profile = next) {
        next = profile->next;
        heap_profile_destroy(profile);
    }
    text_set_clear(&recorder->tags);
    free(recorder);
}

void heap_recorder_clear(HeapRecorder *recorder, HeapRecording *recording, bool has_lock) {
    HeapLock lock = {.profiler_lock = has_lock ? NULL : &recorder->profiler->lock,
                     .takes_native = recording->tap != NULL};
    heap_lock_take(&lock);
    malloc_tap_clear(recording);
    heap_recording_clear(recording);
    heap_lock_release(&lock);
}

static void recorder_reset_in_child(ProfilerPart *part) {
    HeapRecorder *recorder = (HeapRecorder *)part;
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next)
        heap_recorder_clear(recorder, recording, true);
}

static const PartType part_type = {
    .destroy = recorder_destroy, .free_profiles = recorder_free_profiles, .reset_in_child = recorder_reset_in_child};

HeapRecorder *heap_recorder_open(lua_State *L) {
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL || heap_recorder_find(profiler) != NULL) return heap_recorder_find(profiler);
    HeapRecorder *recorder = calloc(1, sizeof *recorder);
    if (recorder == NULL) return NULL;
    recorder->profiler = profiler;
    recorder->tag = (HeapTag){"", NO_TAG};
    profiler_add_part(profiler, &recorder->part, &part_type);
    heap_sampling_connect(recorder);
    return recorder;
}

// ---- Starting and stopping ----

static TychoStatus check_title(const HeapRecorder *recorder, const char *title) {
    size_t count = 0;
    for (const HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (recording->title == NULL) continue;
        if (strcmp(recording->title, title) == 0) return TYCHO_ERROR_ALREADY_PROFILING;
        count++;
    }
    return count < TYCHO_MAX_RECORDINGS ? TYCHO_OK : TYCHO_ERROR_TOO_MANY_RECORDINGS;
}

static TychoStatus start(lua_State *L, const char *title, HeapAudience audience, const TychoHeapOptions *options,
                         HeapRecording **out_recording) {
    HeapRecorder *recorder = heap_recorder_open(L);
    if (recorder == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    Profiler *profiler = recorder->profiler;
    HeapRecording *recording = NULL;
    TychoStatus status = title != NULL ? check_title(recorder, title) : TYCHO_OK;
    if (status == TYCHO_OK) status = heap_recording_create(title, options, &recording);
    if (status != TYCHO_OK) return status;
    if (recording->options.is_native) status = malloc_tap_open(recording, profiler, audience, recorder->tag);
    if (status != TYCHO_OK) {
        heap_recording_destroy(recording);
        return status;
    }

    heap_recording_schedule(recording, observe_allocated_bytes(profiler->observation));
    mutex_lock(&profiler->lock);
    recording->next = recorder->recordings;
    recorder->recordings = recording;
    mutex_unlock(&profiler->lock);
    heap_sampling_schedule(recorder);
    *out_recording = recording;
    return TYCHO_OK;
}

TychoStatus heap_recorder_start(lua_State *L, const char *title, const TychoHeapOptions *options,
                                HeapRecording **out_recording) {
    return start(L, title, HEAP_FOR_API, options, out_recording);
}

TychoStatus heap_recorder_start_for(lua_State *L, HeapAudience audience, const TychoHeapOptions *options,
                                    HeapRecording **out_recording) {
    return start(L, NULL, audience, options, out_recording);
}

TychoStatus heap_recorder_make_native(lua_State *L, HeapRecording *recording, HeapAudience audience) {
    Profiler *profiler = profiler_find(L);
    if (recording->tap != NULL) return TYCHO_OK;
    return malloc_tap_open(recording, profiler, audience, heap_recorder_find(profiler)->tag);
}

void heap_recorder_stop(Profiler *profiler, HeapRecording *recording) {
    HeapRecorder *recorder = heap_recorder_find(profiler);
    mutex_lock(&profiler->lock);
    HeapRecording **link = &recorder->recordings;
    while (*link != recording) link = &(*link)->next;
    *link = recording->next;
    mutex_unlock(&profiler->lock);
    destroy_recording(recording);
    heap_sampling_schedule(recorder);
}

// ---- Reading ----

// Lists `profile`, which may be NULL, for the state to delete when it closes.
static TychoHeapProfile *add_to_profile_list(Profiler *profiler, TychoHeapProfile *profile) {
    if (profile == NULL) return NULL;
    mutex_lock(&profiler->lock);
    profile->owner = profiler;
    profile->link = &heap_recorder_find(profiler)->profiles;
    profile->next = *profile->link;
    if (profile->next != NULL) profile->next->link = &profile->next;
    *profile->link = profile;
    mutex_unlock(&profiler->lock);
    return profile;
}

static void mark_sample(const HeapCell *cell, void *recording) {
    heap_recording_mark(recording, (uintptr_t)cell);
}

static bool mark(HeapRecorder *recorder, lua_State *L, HeapRecording *recording) {
    if (recording->options.shows_peak) {
        heap_peak_mark(recording, recorder->profiler, (MarkPoint){.L = L});
        heap_sampling_schedule(recorder);
        return true;
    }
    heap_recording_unmark(recording);
    return recording->lua.sample_slots.count == 0 || observe_visit_live_samples(L, mark_sample, recording);
}

static TychoHeapProfile *make_lua_profile(Profiler *profiler, const HeapRecording *recording, bool was_marked) {
    uint64_t unseen_bytes = unseen_memory_estimate(recording);
    TychoHeapProfile *profile = heap_profile_create(recording, profiler->frames, was_marked);
    if (profile != NULL) profile->summary.unseen_bytes = unseen_bytes;
    return profile;
}

// It takes no lock for Lua's samples, which only this thread changes.
TychoHeapProfile *heap_recorder_read(lua_State *L, HeapRecording *recording) {
    Profiler *profiler = profiler_find(L);
    HeapRecorder *recorder = heap_recorder_find(profiler);
    malloc_tap_add_lua_frames(recording, observe_running_thread(L), recorder->frames, recorder->lines);
    if (!mark(recorder, L, recording)) return NULL;
    TychoHeapProfile *profile = NULL;
    if (recording->tap != NULL) {
        HeapRecording copy;
        if (recording_copy_make(recording, (CopyRequest){0}, &copy))
            profile = heap_profile_create(&copy, profiler->frames, true);
        recording_copy_release(&copy);
    } else {
        unseen_memory_note_heap(&recorder->most_used_bytes, observe_used_bytes(profiler->observation));
        profile = make_lua_profile(profiler, recording, true);
    }
    return add_to_profile_list(profiler, profile);
}

// A C function may have been taking memory ever since the last mark, and be what the process is ended for.
static TychoHeapProfile *read_native_unmarked(Profiler *profiler, const HeapRecording *recording) {
    HeapRecording copy;
    mutex_lock(&profiler->lock);
    bool is_whole = recording_copy_make(recording, (CopyRequest){0}, &copy);
    mutex_unlock(&profiler->lock);
    if (is_whole && copy.options.shows_peak) heap_peak_settle(&copy);
    TychoHeapProfile *profile = is_whole ? heap_profile_create(&copy, profiler->frames, false) : NULL;
    recording_copy_release(&copy);
    return profile;
}

TychoHeapProfile *heap_recorder_read_unmarked(Profiler *profiler, HeapRecording *recording) {
    mutex_lock(&profiler->lock);
    bool is_native = recording->tap != NULL;
    TychoHeapProfile *profile = is_native ? NULL : make_lua_profile(profiler, recording, false);
    mutex_unlock(&profiler->lock);
    return add_to_profile_list(profiler, is_native ? read_native_unmarked(profiler, recording) : profile);
}
