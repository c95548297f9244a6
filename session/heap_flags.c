// Carries out --heap-prof, --heap-top, --heap-prof-signal and --heapsnapshot-signal. See recorder.h.
//
// Only the VM thread can mark the heap to tell what is live, so a signal leaves it a request, which wakes luv's loop. A
// program that is blocked elsewhere may not reach a safe point for hours. Its profile is then saved unmarked, and saved
// again when it next runs Lua. A snapshot has to wait.
#include "base/clock.h"
#include "profiler/formats/view.h"
#include "profiler/heap/heap_profile.h"
#include "profiler/heap/recorder.h"
#include "profiler/heap/reserve.h"
#include "profiler/wake/luv_wake.h"
#include "session/file_names.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/task.h"

#include <stdlib.h>

enum { PAUSES_FOR_THE_VM = 200 };

// Under the session's lock. Only the VM thread starts and ends recordings, so it may use them without.
typedef struct HeapSession {
    Interrupt interrupt; // first, so that it can be cast to the HeapSession
    Session *session;
    ModuleWatch luv_watch;
    HeapRecording *whole_run;
    HeapRecording *since_signal; // it lags behind `is_switched_on` until the next safe point

    // Requests to the VM thread.
    char *profile_path; // to save `since_signal` to
    char *snapshot_path;
    uint32_t snapshot_count;
    atomic_bool is_serving;  // the VM thread is at work on these
    bool is_saving_unmarked; // to `profile_path`, so the VM thread must leave that request for later

    // These are read-only once the session has stopped.
    bool is_switched_on;
    uint32_t profile_count;
    TychoHeapProfile *whole_run_profile;
    TychoHeapProfile *since_signal_profile;
} HeapSession;

// ---- Recordings and profiles ----

static TychoHeapOptions choose_options(const Session *session) {
    return (TychoHeapOptions){.size = sizeof(TychoHeapOptions),
                              .interval_bytes = session->options.heap.interval,
                              .shows_allocated = session->options.heap_counts_allocated,
                              .shows_peak = session->options.heap_shows_peak,
                              .is_native = session->options.heap_is_native};
}

static TychoStatus check_start(TychoStatus status) {
    if (status != TYCHO_OK) session_complain("cannot start the heap profiler: %s", Tycho_StatusMessage(status));
    return status;
}

static TychoStatus begin_recording(const Session *session, lua_State *L, HeapAudience audience, HeapRecording **out) {
    TychoHeapOptions options = choose_options(session);
    return check_start(heap_recorder_start_for(L, audience, &options, out));
}

// Returns NULL if there is no memory. A `recording` of NULL has not begun, and gives an empty profile.
static TychoHeapProfile *read_unmarked(const Session *session, HeapRecording *recording) {
    if (recording != NULL) return heap_recorder_read_unmarked(session->profiler, recording);
    TychoHeapOptions options = choose_options(session);
    HeapRecording *empty = NULL;
    if (heap_recording_create(NULL, &options, &empty) != TYCHO_OK) return NULL;
    TychoHeapProfile *profile = heap_profile_create(empty, session->profiler->frames, true);
    heap_recording_destroy(empty);
    return profile;
}

// Returns whether there is a profile.
static bool check_profile(const TychoHeapProfile *profile) {
    if (profile == NULL) session_complain("cannot finish the heap profile: not enough memory");
    return profile != NULL;
}

// DevTools would show an unmarked profile without a warning.
static void warn_if_unmarked(const TychoHeapProfile *profile, const char *path, const char *reason) {
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    if (summary == NULL || !summary->may_include_garbage || summary->shows_allocated) return;
    SinkMemory note = {0};
    Sink sink;
    sink_to_memory(&sink, &note);
    view_write_unmarked_note(&sink, summary);
    session_complain("'%s': %s: %s", path, sink_flush(&sink) == 0 ? note.bytes : "it may count garbage", reason);
    free(note.bytes);
}

static void save_and_delete(TychoHeapProfile *profile, const char *path) {
    if (check_profile(profile)) session_check_save(Tycho_SaveHeapProfile(profile, path), path);
    Tycho_DeleteHeapProfile(profile);
}

// The recording that is switched on, or NULL if the VM has not run since it was.
static HeapRecording *find_present_recording(const HeapSession *heap) {
    return heap->profile_path == NULL ? heap->since_signal : NULL;
}

// ---- The VM thread's side of a signal ----

// Ends the recording that has been switched off, and saves it if that is requested. Then begins the next, if any.
static void update_signal_recording(HeapSession *heap, lua_State *L) {
    Session *session = heap->session;
    mutex_lock(&session->lock);
    if (heap->is_saving_unmarked) {
        mutex_unlock(&session->lock);
        return;
    }
    char *path = heap->profile_path;
    heap->profile_path = NULL;
    HeapRecording *ended = path != NULL || !heap->is_switched_on ? heap->since_signal : NULL;
    if (ended != NULL) heap->since_signal = NULL;
    bool begins_another = heap->is_switched_on && heap->since_signal == NULL;
    mutex_unlock(&session->lock);

    if (path != NULL) {
        TychoHeapProfile *marked = heap_recorder_read(L, ended);
        save_and_delete(marked != NULL ? marked : read_unmarked(session, ended), path);
        free(path);
    }
    if (ended != NULL) heap_recorder_stop(session->profiler, ended);

    HeapRecording *begun = NULL;
    if (!begins_another || begin_recording(session, L, HEAP_FOR_SIGNAL, &begun) != TYCHO_OK) return;
    mutex_lock(&session->lock);
    heap->since_signal = begun;
    mutex_unlock(&session->lock);
}

static void save_requested_snapshot(HeapSession *heap, lua_State *L) {
    mutex_lock(&heap->session->lock);
    char *path = heap->snapshot_path;
    heap->snapshot_path = NULL;
    mutex_unlock(&heap->session->lock);
    if (path != NULL) session_check_save(Tycho_SaveHeapSnapshot(L, path), path);
    free(path);
}

static void serve_requests(Interrupt *interrupt, lua_State *L) {
    HeapSession *heap = (HeapSession *)interrupt;
    Task task;
    task_begin(&task);
    heap->is_serving = true;
    profiler_set_paused(heap->session->profiler, true);
    update_signal_recording(heap, L);
    save_requested_snapshot(heap, L);
    profiler_set_paused(heap->session->profiler, false);
    heap->is_serving = false;
    task_end(&task);
}

// ---- The other thread's side of a signal ----

// Takes the session's lock and returns true, unless it is too late for signals.
static bool lock_if_recording(Session *session) {
    mutex_lock(&session->lock);
    if (!session->has_stopped && !session->is_closed) return true;
    mutex_unlock(&session->lock);
    return false;
}

// With the session's lock, which it lets go of meanwhile: gives the VM thread some time to take a request.
static void await_vm(Session *session, char *const *request) {
    for (int pause = 0; pause < PAUSES_FOR_THE_VM && *request != NULL; pause++) {
        mutex_unlock(&session->lock);
        task_pause();
        mutex_lock(&session->lock);
    }
}

static void request_snapshot(Session *session, HeapSession *heap) {
    // Only this thread changes the counts.
    char *path = file_names_make_path(session, FILE_HEAP_SNAPSHOT, heap->snapshot_count);
    if (path != NULL && lock_if_recording(session)) {
        if (heap->snapshot_path == NULL) {
            heap->snapshot_path = path;
            heap->snapshot_count++;
            path = NULL;
        }
        observe_request_interrupt(&heap->interrupt);
        mutex_unlock(&session->lock);
    }
    free(path);
}

// One line serves for all the states of a process, or waiting for each would hold up the signal for the next.
static void report_waiting_snapshot(Session *session, const HeapSession *heap) {
    static _Atomic int64_t silent_until;
    if (clock_now_nanoseconds() < silent_until) return;
    mutex_lock(&session->lock);
    await_vm(session, &heap->snapshot_path);
    bool waits = heap->snapshot_path != NULL && !session->is_closed && !heap->is_serving;
    mutex_unlock(&session->lock);
    if (!waits) return;
    session_complain("the heap snapshot waits until the program next runs Lua");
    silent_until = clock_now_nanoseconds() + NANOSECONDS_PER_SECOND;
}

// Unless the VM thread takes the request for a profile in time, saves that unmarked.
static void save_unless_vm_does(Session *session, HeapSession *heap) {
    mutex_lock(&session->lock);
    await_vm(session, &heap->profile_path);
    const char *path = session->is_closed ? NULL : heap->profile_path;
    TychoHeapProfile *profile = path != NULL ? read_unmarked(session, heap->since_signal) : NULL;
    heap->is_saving_unmarked = path != NULL;
    mutex_unlock(&session->lock);
    if (path == NULL) return;

    if (check_profile(profile)) session_check_save(Tycho_SaveHeapProfile(profile, path), path);
    warn_if_unmarked(profile, path, "the program is blocked, and will write it again when it next runs Lua");
    Tycho_DeleteHeapProfile(profile);
    mutex_lock(&session->lock);
    heap->is_saving_unmarked = false;
    if (!session->is_closed) observe_request_interrupt(&heap->interrupt);
    mutex_unlock(&session->lock);
}

static void switch_off(Session *session, HeapSession *heap) {
    char *path = file_names_make_path(session, FILE_HEAP_PROFILE, heap->profile_count);
    if (!lock_if_recording(session)) {
        free(path);
        return;
    }
    heap->is_switched_on = false;
    heap->profile_count++;
    bool is_for_vm = path != NULL && find_present_recording(heap) != NULL;
    if (is_for_vm) heap->profile_path = path;
    observe_request_interrupt(&heap->interrupt);
    mutex_unlock(&session->lock);
    if (is_for_vm) {
        save_unless_vm_does(session, heap);
    } else if (path != NULL) {
        save_and_delete(read_unmarked(session, NULL), path);
        free(path);
    }
}

static void switch_recording(Session *session, HeapSession *heap) {
    if (heap->is_switched_on) {
        switch_off(session, heap);
    } else if (lock_if_recording(session)) {
        heap->is_switched_on = true;
        observe_request_interrupt(&heap->interrupt);
        mutex_unlock(&session->lock);
    }
}

static void handle_signal(Session *session, int signal_number) {
    bool wants_snapshot = signal_number == session->options.snapshot_signal;
    if (wants_snapshot) request_snapshot(session, session->heap);
    if (signal_number == session->options.heap.signal) switch_recording(session, session->heap);
    if (wants_snapshot) report_waiting_snapshot(session, session->heap);
}

// ---- Starting and ending ----

static TychoStatus start(Session *session, lua_State *L) {
    const ProfileOptions *options = &session->options.heap;
    if (session->options.heap_is_native) session->profiler->prefers_native_heap = true;
    if (!options_write_files(options) && options->top_count == 0 && session->options.snapshot_signal == 0)
        return TYCHO_OK;
    HeapSession *heap = session->heap = calloc(1, sizeof *heap);
    if (heap == NULL) return check_start(TYCHO_ERROR_OUT_OF_MEMORY);
    heap_reserve_retain();
    heap->session = session;
    heap->interrupt.run = serve_requests;
    observe_add_interrupt(session->profiler->observation, &heap->interrupt);
    luv_wake_watch(session->profiler->observation, &heap->luv_watch);
    if (!options->is_enabled && options->top_count == 0) return TYCHO_OK;
    return begin_recording(session, L, HEAP_FOR_WHOLE_RUN, &heap->whole_run);
}

static void keep_marked_profile(Session *session, lua_State *L, HeapRecording *recording, TychoHeapProfile **out) {
    TychoHeapProfile *profile = recording != NULL ? heap_recorder_read(L, recording) : NULL;
    if (lock_if_recording(session)) {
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
    update_signal_recording(heap, L);
    save_requested_snapshot(heap, L);
    mutex_lock(&session->lock);
    HeapRecording *present = find_present_recording(heap);
    mutex_unlock(&session->lock);
    keep_marked_profile(session, L, present, &heap->since_signal_profile);
}

// Whatever could be marked has been, while the script's data was still there.
static void stop(Session *session, lua_State *L) {
    (void)L;
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    if (heap->whole_run != NULL && heap->whole_run_profile == NULL) {
        heap->whole_run_profile = read_unmarked(session, heap->whole_run);
    }
    if (heap->is_switched_on && heap->since_signal_profile == NULL) {
        heap->since_signal_profile = read_unmarked(session, find_present_recording(heap));
    }
}

static void save_at_end(const Session *session, const TychoHeapProfile *profile, uint32_t ordinal) {
    char *path = check_profile(profile) ? file_names_make_path(session, FILE_HEAP_PROFILE, ordinal) : NULL;
    if (path == NULL) return;
    session_check_save(Tycho_SaveHeapProfile(profile, path), path);
    warn_if_unmarked(profile, path, "the state could not be reached at the end");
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
    if (options.top == 0 || !check_profile(session->heap->whole_run_profile)) return;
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
