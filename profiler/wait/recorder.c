// Starts, reads and stops wait recordings, for recorder.h and for tycho.h.
#include "profiler/wait/recorder.h"

#include "base/clock.h"
#include "profiler/state/options_struct.h"
#include "vm/observe/interrupts.h"

#include <stdlib.h>
#include <string.h>

// A process that is ending gives up on its files after two seconds without progress.
enum { MAX_OUTSIDE_NANOSECONDS = NANOSECONDS_PER_SECOND };

struct WaitRecorder {
    ProfilerPart part;
    Interrupt update; // another thread has started or stopped a recording
    WaitWatch watch;
    // Under the profiler's lock.
    bool needs_adoption;
    TychoWaitProfile *profiles;
};

// ---- The part ----

// With the lock.
static void free_recording(WaitRecording **link) {
    WaitRecording *recording = *link;
    *link = recording->next;
    wait_totals_clear(&recording->totals);
    free(recording->title);
    free(recording);
}

static void destroy(ProfilerPart *part) {
    WaitRecorder *recorder = (WaitRecorder *)part;
    Observation *observation = recorder->watch.profiler->observation;
    observe_remove_interrupt(&recorder->update);
    observe_report_waits(observation, false);
    observe_set_wait_watcher(observation, NULL, NULL);
    while (recorder->watch.recordings != NULL) free_recording(&recorder->watch.recordings);
    wait_watch_end(&recorder->watch);
    while (recorder->profiles != NULL) Tycho_DeleteWaitProfile(recorder->profiles);
    free(recorder);
}

// The waits that the child inherits go on, and count from now.
static void reset_in_child(ProfilerPart *part) {
    WaitWatch *watch = &((WaitRecorder *)part)->watch;
    if (watch->recordings == NULL) return;
    int64_t now = clock_now_nanoseconds();
    for (WaitRecording *recording = watch->recordings; recording != NULL; recording = recording->next) {
        wait_totals_clear(&recording->totals);
        recording->started_at = now;
        recording->is_sampled = false;
    }
    atomic_store(&watch->latest_start, now);
    wait_sampler_start(&watch->sampler, now);
}

static const PartType part_type = {.destroy = destroy, .reset_in_child = reset_in_child};

static WaitRecorder *find_recorder(lua_State *L) {
    return (WaitRecorder *)profiler_find_part(profiler_find(L), &part_type);
}

// Has the VM report its switches just if there is a recording.
static void update(WaitRecorder *recorder, lua_State *L) {
    WaitWatch *watch = &recorder->watch;
    mutex_lock(&watch->profiler->lock);
    bool is_recording = watch->recordings != NULL, adopts = is_recording && recorder->needs_adoption;
    recorder->needs_adoption = false;
    if (!is_recording) wait_watch_end(watch);
    mutex_unlock(&watch->profiler->lock);
    observe_report_waits(watch->profiler->observation, is_recording);
    if (adopts) wait_watch_adopt_all(watch, L);
}

static void on_interrupt(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    update(find_recorder(L), L);
}

static void request_update(WaitRecorder *recorder, lua_State *L) {
    if (L != NULL) {
        update(recorder, L);
    } else {
        observe_request_interrupt(&recorder->update);
    }
}

WaitRecorder *wait_recorder_open(Profiler *profiler) {
    WaitRecorder *recorder = (WaitRecorder *)profiler_find_part(profiler, &part_type);
    if (recorder != NULL || profiler == NULL || (recorder = calloc(1, sizeof *recorder)) == NULL) return recorder;
    recorder->watch.profiler = profiler;
    recorder->update.run = on_interrupt;
    observe_add_interrupt(profiler->observation, &recorder->update);
    observe_set_wait_watcher(profiler->observation, &wait_watcher, &recorder->watch);
    profiler_add_part(profiler, &recorder->part, &part_type);
    return recorder;
}

WaitWatch *wait_recorder_watch(WaitRecorder *recorder) {
    return &recorder->watch;
}

// ---- Recordings ----

static WaitRecording *start(WaitRecorder *recorder, lua_State *L, WaitScope scope, const char *title) {
    WaitWatch *watch = &recorder->watch;
    WaitRecording *recording = malloc(sizeof *recording);
    if (recording == NULL) return NULL;
    *recording = (WaitRecording){.scope = scope, .title = title != NULL ? strdup(title) : NULL};
    if (L != NULL) wait_watch_flush(watch);
    mutex_lock(&watch->profiler->lock);
    bool is_added = (title == NULL || recording->title != NULL) && wait_watch_add_recording(watch, recording);
    // Only the flags' recordings are read unmarked, by other threads.
    recorder->needs_adoption |= is_added && scope == WAITS_ALL && title == NULL;
    mutex_unlock(&watch->profiler->lock);
    if (is_added) {
        request_update(recorder, L);
        return recording;
    }
    free(recording->title);
    free(recording);
    return NULL;
}

WaitRecording *wait_recorder_start(WaitRecorder *recorder, lua_State *L, WaitScope scope) {
    return start(recorder, L, scope, NULL);
}

void wait_recorder_stop(WaitRecorder *recorder, lua_State *L, WaitRecording *recording) {
    mutex_lock(&recorder->watch.profiler->lock);
    WaitRecording **link = &recorder->watch.recordings;
    while (*link != recording) link = &(*link)->next;
    free_recording(link);
    mutex_unlock(&recorder->watch.profiler->lock);
    request_update(recorder, L);
}

// Other threads know only the stacks that the VM thread has read. It may have been too busy, or blocked all along.
static void read_missing_stacks(WaitRecorder *recorder, OutsideWaits *outside) {
    Profiler *profiler = recorder->watch.profiler;
    mutex_lock(&profiler->lock);
    bool lacks_stacks = recorder->needs_adoption || wait_watch_lacks_stacks(&recorder->watch);
    mutex_unlock(&profiler->lock);
    if (lacks_stacks) outside_waits_read(outside, profiler, clock_now_nanoseconds() + MAX_OUTSIDE_NANOSECONDS);
}

TychoWaitProfile *wait_recorder_read(WaitRecorder *recorder, lua_State *L, const WaitRecording *recording) {
    WaitWatch *watch = &recorder->watch;
    WaitTotals totals = {0};
    int64_t now = clock_now_nanoseconds();
    bool has_unfinished = recording->scope == WAITS_ALL;
    if (L != NULL) wait_watch_flush(watch);
    if (L != NULL && has_unfinished && !wait_watch_add_live(watch, L, &totals, recording->started_at, now)) return NULL;
    OutsideWaits outside = {0};
    if (L == NULL && has_unfinished) read_missing_stacks(recorder, &outside);

    mutex_lock(&watch->profiler->lock);
    wait_totals_add_all(&totals, &recording->totals);
    TychoWaitSummary summary = {.title = recording->title,
                                .start_microseconds = recording->started_at / 1000,
                                .end_microseconds = now / 1000,
                                .is_sampled = recording->is_sampled};
    if (L == NULL && has_unfinished) wait_watch_add_unmarked(watch, &outside, &totals, recording->started_at, now);
    TychoWaitProfile *profile = wait_profile_create(summary, &totals, watch->stacks, watch->profiler->frames);
    mutex_unlock(&watch->profiler->lock);
    if (profile != NULL) {
        profile->summary.may_include_garbage = L == NULL && profile->summary.unfinished_count > 0;
        profile->is_partial = outside.is_partial;
    }
    outside_waits_clear(&outside);
    wait_totals_clear(&totals);
    return profile;
}

// ---- tycho.h ----

// Returns the recording of that title, or with NULL the latest that has one; or NULL. `*out_count` counts those.
static WaitRecording *find_titled(WaitRecorder *recorder, const char *title, uint32_t *out_count) {
    WaitRecording *found = NULL;
    *out_count = 0;
    if (recorder == NULL) return NULL;
    mutex_lock(&recorder->watch.profiler->lock);
    for (WaitRecording *recording = recorder->watch.recordings; recording != NULL; recording = recording->next) {
        if (recording->title == NULL) continue;
        ++*out_count;
        if (found == NULL && (title == NULL || strcmp(recording->title, title) == 0)) found = recording;
    }
    mutex_unlock(&recorder->watch.profiler->lock);
    return found;
}

TychoStatus Tycho_StartWaitProfiling(lua_State *L, const char *title, const TychoWaitOptions *options) {
    TychoWaitOptions chosen;
    if (!options_struct_read(&chosen, sizeof chosen, options)) return TYCHO_ERROR_INVALID_ARGUMENT;
    if (title == NULL) title = "";
    WaitRecorder *recorder = wait_recorder_open(profiler_open(L));
    if (recorder == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    uint32_t count = 0;
    if (find_titled(recorder, title, &count) != NULL) return TYCHO_ERROR_ALREADY_PROFILING;
    if (count >= TYCHO_MAX_RECORDINGS) return TYCHO_ERROR_TOO_MANY_RECORDINGS;
    WaitScope scope = chosen.finished_only ? WAITS_FINISHED : WAITS_ALL;
    return start(recorder, L, scope, title) != NULL ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
}

static void list_profile(WaitRecorder *recorder, TychoWaitProfile *profile) {
    profile->owner = recorder->watch.profiler;
    mutex_lock(&profile->owner->lock);
    profile->next = recorder->profiles;
    profile->link = &recorder->profiles;
    if (profile->next != NULL) profile->next->link = &profile->next;
    recorder->profiles = profile;
    mutex_unlock(&profile->owner->lock);
}

static TychoStatus read_titled(lua_State *L, const char *title, TychoWaitProfile **out_profile, bool stops) {
    if (out_profile != NULL) *out_profile = NULL;
    WaitRecorder *recorder = find_recorder(L);
    uint32_t count = 0;
    WaitRecording *recording = find_titled(recorder, title != NULL && title[0] != '\0' ? title : NULL, &count);
    if (recording == NULL) return TYCHO_ERROR_NOT_PROFILING;
    if (out_profile != NULL) {
        if ((*out_profile = wait_recorder_read(recorder, L, recording)) == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
        list_profile(recorder, *out_profile);
    }
    if (stops) wait_recorder_stop(recorder, L, recording);
    return TYCHO_OK;
}

TychoStatus Tycho_ReadWaitProfile(lua_State *L, const char *title, TychoWaitProfile **out_profile) {
    return out_profile != NULL ? read_titled(L, title, out_profile, false) : TYCHO_ERROR_INVALID_ARGUMENT;
}

TychoStatus Tycho_StopWaitProfiling(lua_State *L, const char *title, TychoWaitProfile **out_profile) {
    return read_titled(L, title, out_profile, true);
}
