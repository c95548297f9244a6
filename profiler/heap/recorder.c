// A state's heap recordings, and tycho.h's functions for them. See recorder.h.
//
// The VM has one threshold for its next sample, which is the earliest that any recording wants. Each recording draws
// its own random intervals, so starting or stopping one does not disturb the others' statistics.
#include "profiler/heap/recorder.h"

#include "base/text_set.h"
#include "profiler/heap/heap_profile.h"
#include "profiler/stacks/stack_capture.h"
#include "vm/observe/allocations.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TAG_BYTES = 1 << 20, MAX_TAGS = 4096, NO_TAG = MAX_TAGS, OTHER_TAGS };

typedef struct HeapRecorder {
    ProfilerPart part;
    Profiler *profiler;
    HeapRecording *recordings;
    TychoHeapProfile *profiles;

    // The rest is the VM thread's own.
    TextSet tags;
    size_t tag_bytes;
    const char *tag;
    uint32_t tag_number;
    FrameId frames[TYCHO_MAX_DEPTH + 1];
    int32_t lines[TYCHO_MAX_DEPTH + 1];
} HeapRecorder;

static const PartType part_type;

static HeapRecorder *recorder_of(const Profiler *profiler) {
    return (HeapRecorder *)profiler_find_part(profiler, &part_type);
}

static void schedule_next_sample(const HeapRecorder *recorder) {
    uint64_t earliest = NO_MORE_SAMPLES;
    for (const HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (recording->next_sample < earliest) earliest = recording->next_sample;
    }
    observe_sample_after(recorder->profiler->observation, earliest);
}

// A signal handler that called exit() under the lock would leave the recordings unreadable. Holding signals back takes
// two system calls, which is too much only where nearly every allocation is sampled.
typedef struct SampleLock {
    bool blocks_signals;
    SignalMask outer;
} SampleLock;

static void lock_for_sample(Profiler *profiler, SampleLock *out) {
    enum { MIN_INTERVAL_BYTES = 1024 };
    out->blocks_signals = true;
    for (const HeapRecording *recording = recorder_of(profiler)->recordings; recording != NULL;
         recording = recording->next) {
        if (recording->options.interval_bytes < MIN_INTERVAL_BYTES) out->blocks_signals = false;
    }
    if (out->blocks_signals) os_thread_block_signals(&out->outer);
    mutex_lock(&profiler->lock);
}

static void unlock_after_sample(Profiler *profiler, const SampleLock *lock) {
    mutex_unlock(&profiler->lock);
    if (lock->blocks_signals) os_thread_restore_signals(&lock->outer);
}

static bool on_sample(void *context, lua_State *L, const HeapCell *cell, size_t bytes) {
    Profiler *profiler = context;
    HeapRecorder *recorder = recorder_of(profiler);
    int host_error = errno;
    uint64_t total_bytes = observe_allocated_bytes(profiler->observation);
    HeapAllocation allocation = {.cell = (uintptr_t)cell,
                                 .bytes = bytes,
                                 .is_block = heap_cell_is_block(cell),
                                 .frames = recorder->frames,
                                 .lines = recorder->lines,
                                 .tag = recorder->tag,
                                 .tag_number = recorder->tag_number};
    uint32_t captured_depth = 0;
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (total_bytes <= recording->next_sample) continue;
        if (recording->options.max_depth != captured_depth) {
            captured_depth = recording->options.max_depth;
            StackRequest request = {.max_depth = captured_depth};
            allocation.frame_count = stack_capture(profiler->code_map, L, request, recorder->frames, recorder->lines);
        }
        SampleLock lock;
        lock_for_sample(profiler, &lock);
        heap_recording_add(recording, &allocation);
        heap_recording_schedule(recording, total_bytes);
        unlock_after_sample(profiler, &lock);
    }
    schedule_next_sample(recorder);
    errno = host_error;
    return captured_depth != 0;
}

static void on_free(void *context, const HeapCell *cell) {
    Profiler *profiler = context;
    SampleLock lock;
    lock_for_sample(profiler, &lock);
    for (HeapRecording *recording = recorder_of(profiler)->recordings; recording != NULL; recording = recording->next) {
        heap_recording_remove(recording, (uintptr_t)cell);
    }
    unlock_after_sample(profiler, &lock);
}

static void on_move(void *context, const HeapCell *from, const HeapCell *to) {
    int host_error = errno;
    Profiler *profiler = context;
    SampleLock lock;
    lock_for_sample(profiler, &lock);
    for (HeapRecording *recording = recorder_of(profiler)->recordings; recording != NULL; recording = recording->next) {
        heap_recording_move(recording, (uintptr_t)from, (uintptr_t)to);
    }
    unlock_after_sample(profiler, &lock);
    errno = host_error;
}

static void on_marked(void *profiler, bool is_minor) {
    for (HeapRecording *recording = recorder_of(profiler)->recordings; recording != NULL; recording = recording->next) {
        heap_recording_note_marked(recording, is_minor);
    }
}

static void on_swept(void *profiler) {
    for (HeapRecording *recording = recorder_of(profiler)->recordings; recording != NULL; recording = recording->next) {
        if (!heap_recording_note_swept(recording)) continue;
        SampleLock lock;
        lock_for_sample(profiler, &lock);
        heap_recording_update_collected(recording);
        unlock_after_sample(profiler, &lock);
    }
}

static void recorder_destroy(ProfilerPart *part) {
    HeapRecorder *recorder = (HeapRecorder *)part;
    observe_set_allocation_inspector(recorder->profiler->observation, NULL, NULL);
    for (HeapRecording *recording = recorder->recordings, *next; recording != NULL; recording = next) {
        next = recording->next;
        heap_recording_destroy(recording);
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

static void recorder_reset_in_child(ProfilerPart *part) {
    for (HeapRecording *recording = ((HeapRecorder *)part)->recordings; recording != NULL;
         recording = recording->next) {
        heap_recording_clear(recording);
    }
}

static const PartType part_type = {
    .destroy = recorder_destroy, .free_profiles = recorder_free_profiles, .reset_in_child = recorder_reset_in_child};

// Returns NULL if there is no memory.
static HeapRecorder *recorder_open(lua_State *L) {
    static const AllocationInspector inspector = {
        .on_sample = on_sample, .on_free = on_free, .on_move = on_move, .on_marked = on_marked, .on_swept = on_swept};
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL || recorder_of(profiler) != NULL) return recorder_of(profiler);
    HeapRecorder *recorder = calloc(1, sizeof *recorder);
    if (recorder == NULL) return NULL;
    recorder->profiler = profiler;
    recorder->tag = "";
    recorder->tag_number = NO_TAG;
    profiler_add_part(profiler, &recorder->part, &part_type);
    observe_set_allocation_inspector(profiler->observation, &inspector, profiler);
    return recorder;
}

static TychoStatus check_title(const HeapRecorder *recorder, const char *title) {
    size_t count = 0;
    for (const HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (recording->title == NULL) continue;
        if (strcmp(recording->title, title) == 0) return TYCHO_ERROR_ALREADY_PROFILING;
        count++;
    }
    return count < TYCHO_MAX_RECORDINGS ? TYCHO_OK : TYCHO_ERROR_TOO_MANY_RECORDINGS;
}

TychoStatus heap_recorder_start(lua_State *L, const char *title, const TychoHeapOptions *options,
                                HeapRecording **out_recording) {
    HeapRecorder *recorder = recorder_open(L);
    if (recorder == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    TychoStatus status = title != NULL ? check_title(recorder, title) : TYCHO_OK;
    if (status == TYCHO_OK) status = heap_recording_create(title, options, out_recording);
    if (status != TYCHO_OK) return status;

    HeapRecording *recording = *out_recording;
    heap_recording_schedule(recording, observe_allocated_bytes(recorder->profiler->observation));
    mutex_lock(&recorder->profiler->lock);
    recording->next = recorder->recordings;
    recorder->recordings = recording;
    mutex_unlock(&recorder->profiler->lock);
    schedule_next_sample(recorder);
    return TYCHO_OK;
}

void heap_recorder_stop(Profiler *profiler, HeapRecording *recording) {
    HeapRecorder *recorder = recorder_of(profiler);
    mutex_lock(&profiler->lock);
    HeapRecording **link = &recorder->recordings;
    while (*link != recording) link = &(*link)->next;
    *link = recording->next;
    mutex_unlock(&profiler->lock);
    heap_recording_destroy(recording);
    schedule_next_sample(recorder);
}

// Lists `profile`, which may be NULL, for the state to delete when it closes.
static TychoHeapProfile *add_to_profile_list(Profiler *profiler, TychoHeapProfile *profile) {
    if (profile == NULL) return NULL;
    mutex_lock(&profiler->lock);
    profile->owner = profiler;
    profile->link = &recorder_of(profiler)->profiles;
    profile->next = *profile->link;
    if (profile->next != NULL) profile->next->link = &profile->next;
    *profile->link = profile;
    mutex_unlock(&profiler->lock);
    return profile;
}

static void mark_sample(const HeapCell *cell, void *recording) {
    heap_recording_mark(recording, (uintptr_t)cell);
}

// It takes no lock while it marks: only this thread changes a recording, and no other reads the marks.
TychoHeapProfile *heap_recorder_read(lua_State *L, HeapRecording *recording) {
    for (uint32_t slot = 0; slot < recording->slot_count; slot++) recording->samples[slot].is_marked = false;
    if (recording->sample_slots.count > 0 && !observe_visit_live_samples(L, mark_sample, recording)) return NULL;
    Profiler *profiler = profiler_find(L);
    return add_to_profile_list(profiler, heap_profile_create(recording, profiler->frames, true));
}

TychoHeapProfile *heap_recorder_read_unmarked(Profiler *profiler, HeapRecording *recording) {
    mutex_lock(&profiler->lock);
    TychoHeapProfile *profile = heap_profile_create(recording, profiler->frames, false);
    mutex_unlock(&profiler->lock);
    return add_to_profile_list(profiler, profile);
}

static HeapRecording *find_titled(lua_State *L, const char *title) {
    const HeapRecorder *recorder = recorder_of(profiler_find(L));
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
    Profiler *profiler = profiler_find(L);
    mutex_lock(&profiler->lock);
    heap_recording_clear(recording);
    mutex_unlock(&profiler->lock);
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
    HeapRecorder *recorder = recorder_open(L);
    uint32_t number = recorder != NULL ? find_tag_number(recorder, tag) : NO_TEXT;
    if (number == NO_TEXT) return TYCHO_ERROR_OUT_OF_MEMORY;
    recorder->tag_number = number;
    recorder->tag = number == NO_TAG ? "" : number == OTHER_TAGS ? "(other tags)" : recorder->tags.texts[number].bytes;
    return TYCHO_OK;
}

const char *Tycho_GetAllocationTag(lua_State *L) {
    const HeapRecorder *recorder = recorder_of(profiler_find(L));
    return recorder != NULL ? recorder->tag : "";
}
