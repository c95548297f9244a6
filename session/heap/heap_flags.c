// Carries out --heap-prof and --heap-top, and passes signals on to the flags that take them. See session/recorder.h.
#include "profiler/heap/reserve.h"
#include "profiler/wake/luv_wake.h"
#include "session/file_names.h"
#include "session/heap/profile_signal.h"
#include "session/heap/snapshot_signal.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/task.h"

#include <stdlib.h>

// ---- Signals ----

static void serve_requests(Interrupt *interrupt, lua_State *L) {
    HeapSession *heap = (HeapSession *)interrupt;
    Task task;
    task_begin(&task);
    heap->is_serving = true;
    profiler_set_paused(heap->session->profiler, true);
    profile_signal_update_recording(heap, L);
    snapshot_signal_save(heap, L);
    profiler_set_paused(heap->session->profiler, false);
    heap->is_serving = false;
    task_end(&task);
}

static void handle_signal(Session *session, int signal_number) {
    bool wants_snapshot = signal_number == session->options.snapshot_signal;
    if (wants_snapshot) snapshot_signal_request(session, session->heap);
    if (signal_number == session->options.heap.signal) profile_signal_switch(session, session->heap);
    if (wants_snapshot) snapshot_signal_report_waiting(session, session->heap);
}

// ---- Starting and ending ----

static TychoStatus start(Session *session, lua_State *L) {
    const ProfileOptions *options = &session->options.heap;
    if (session->options.heap_is_native) session->profiler->prefers_native_heap = true;
    if (!options_write_files(options) && options->top_count == 0 && session->options.snapshot_signal == 0)
        return TYCHO_OK;
    HeapSession *heap = session->heap = calloc(1, sizeof *heap);
    if (heap == NULL) return heap_session_check_start(TYCHO_ERROR_OUT_OF_MEMORY);
    heap_reserve_retain();
    heap->session = session;
    heap->interrupt.run = serve_requests;
    observe_add_interrupt(session->profiler->observation, &heap->interrupt);
    luv_wake_watch(session->profiler->observation, &heap->luv_watch);
    if (!options->is_enabled && options->top_count == 0) return TYCHO_OK;
    return heap_session_begin_recording(session, L, HEAP_FOR_WHOLE_RUN, &heap->whole_run);
}

static void keep_marked_profile(Session *session, lua_State *L, HeapRecording *recording, TychoHeapProfile **out) {
    TychoHeapProfile *profile = recording != NULL ? heap_recorder_read(L, recording) : NULL;
    if (heap_session_lock_if_recording(session)) {
        *out = profile;
        mutex_unlock(&session->lock);
    } else {
        Tycho_DeleteHeapProfile(profile);
    }
}

static void script_ending(Session *session, lua_State *L) {
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    heap_reserve_spend_if_short();
    keep_marked_profile(session, L, heap->whole_run, &heap->whole_run_profile);
    profile_signal_update_recording(heap, L);
    snapshot_signal_save(heap, L);
    mutex_lock(&session->lock);
    HeapRecording *present = heap_session_find_present_recording(heap);
    mutex_unlock(&session->lock);
    keep_marked_profile(session, L, present, &heap->since_signal_profile);
}

// Whatever could be marked has been, while the script's data was still there.
static void stop(Session *session, lua_State *L) {
    (void)L;
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    if (heap->whole_run != NULL && heap->whole_run_profile == NULL) {
        heap->whole_run_profile = heap_session_read_unmarked(session, heap->whole_run);
    }
    if (heap->is_switched_on && heap->since_signal_profile == NULL) {
        heap->since_signal_profile = heap_session_read_unmarked(session, heap_session_find_present_recording(heap));
    }
}

static void save_at_end(const Session *session, const TychoHeapProfile *profile, uint32_t ordinal) {
    char *path = heap_session_check_profile(profile) ? file_names_make_path(session, FILE_HEAP_PROFILE, ordinal) : NULL;
    if (path == NULL) return;
    session_check_save(Tycho_SaveHeapProfile(profile, path), path);
    heap_session_warn_if_unmarked(profile, path, "the state could not be reached at the end");
    free(path);
}

static void save_files(const Session *session) {
    const HeapSession *heap = session->heap;
    if (heap == NULL) return;
    uint32_t ordinal = heap->profile_count;
    if (session->options.heap.is_enabled) save_at_end(session, heap->whole_run_profile, ordinal++);
    if (heap->is_switched_on) save_at_end(session, heap->since_signal_profile, ordinal);
}

static void print_report(const Session *session) {
    TychoAllocationReportOptions options = {
        .size = sizeof options, .top = (uint32_t)session->options.heap.top_count, .dumper = session_write_report};
    if (options.top == 0 || !heap_session_check_profile(session->heap->whole_run_profile)) return;
    if (session->options.cpu.top_count > 0) session_write_report(NULL, "\n", 1);
    session_check_report(Tycho_DumpAllocationReport(session->heap->whole_run_profile, &options));
}

static void drop_requests(HeapSession *heap) {
    free(heap->profile_path);
    free(heap->snapshot_path);
    heap->profile_path = heap->snapshot_path = NULL;
}

static void reset_in_child(Session *session) {
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    drop_requests(heap);
    heap->profile_count = heap->snapshot_count = 0;
    heap->is_saving_unmarked = false;
}

static void detach(Session *session) {
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    observe_remove_interrupt(&heap->interrupt);
    observe_remove_module_watch(session->profiler->observation, &heap->luv_watch);
    if (heap->whole_run != NULL) heap_recorder_stop(session->profiler, heap->whole_run);
    if (heap->since_signal != NULL) heap_recorder_stop(session->profiler, heap->since_signal);
}

static void destroy(Session *session) {
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    Tycho_DeleteHeapProfile(heap->whole_run_profile);
    Tycho_DeleteHeapProfile(heap->since_signal_profile);
    drop_requests(heap);
    free(heap);
    heap_reserve_release();
}

const Recorder heap_flags_recorder = {
    .start = start,
    .handle_signal = handle_signal,
    .script_ending = script_ending,
    .stop = stop,
    .save_files = save_files,
    .print_report = print_report,
    .reset_in_child = reset_in_child,
    .detach = detach,
    .destroy = destroy,
};
