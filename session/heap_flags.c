// Carries out --heap-prof, --heap-top, --heap-prof-signal and --heapsnapshot-signal.
//
// Only the VM thread can tell what is live, so a signal leaves it a job. A server at rest may not reach a safe point
// for hours: its profile is then written without the mark, and written again when it wakes. A snapshot has to wait.
//
// Thread: the hooks run on whichever holds the sessions' lock, and the jobs on the VM thread without it. `owner`
// guards what they share, and is taken after that lock.
#include "profiler/heap/heap_profile.h"
#include "profiler/heap/recorder.h"
#include "profiler/output/standard_error.h"
#include "session/session.h"
#include "vm/observe/interrupts.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAUSES_FOR_THE_VM = 200 };

typedef struct HeapSession {
    Interrupt interrupt; // first, so that it leads back here
    Session *session;
    HeapRecording *whole_run;
    TychoHeapProfile *whole_run_at_end;

    _Atomic pid_t owner; // a lock that a forked child can take over from a thread it does not have
    pid_t process;       // whose counts and jobs these are
    uint32_t profile_count;
    uint32_t snapshot_count;
    bool is_switched_on;
    HeapRecording *between_signals; // it lags behind `is_switched_on` until the next safe point
    TychoHeapProfile *between_signals_at_end;
    char *profile_job; // the path to write `between_signals` to
    char *snapshot_job;
} HeapSession;

static void lock(HeapSession *heap) {
    pid_t process = getpid();
    while (atomic_exchange(&heap->owner, process) == process) session_pause();
    if (heap->process == process) return;
    heap->process = process;
    heap->profile_count = heap->snapshot_count = 0;
    free(heap->profile_job);
    free(heap->snapshot_job);
    heap->profile_job = heap->snapshot_job = NULL;
}

static void unlock(HeapSession *heap) {
    atomic_store(&heap->owner, 0);
}

static TychoHeapOptions choose_options(const Session *session) {
    return (TychoHeapOptions){.size = sizeof(TychoHeapOptions),
                              .interval_bytes = session->options.heap.interval,
                              .shows_allocated = session->options.heap_counts_allocated};
}

static TychoStatus begin_recording(const Session *session, lua_State *L, HeapRecording **out) {
    TychoHeapOptions options = choose_options(session);
    TychoStatus status = heap_recorder_start(L, NULL, &options, out);
    if (status != TYCHO_OK) session_complain("cannot start the heap profiler: %s", Tycho_StatusMessage(status));
    return status;
}

static void end_recording(const Session *session, HeapRecording **recording) {
    HeapRecording *ended = *recording;
    *recording = NULL;
    if (ended != NULL) heap_recorder_stop(session->profiler, ended);
}

static TychoHeapProfile *make_empty_profile(const Session *session) {
    TychoHeapOptions options = choose_options(session);
    HeapRecording *recording = NULL;
    if (heap_recording_create(NULL, &options, &recording) != TYCHO_OK) return NULL;
    TychoHeapProfile *profile = heap_profile_create(recording, session->profiler->frames, true);
    heap_recording_destroy(recording);
    return profile;
}

// `L` is NULL on another thread, and `recording` if it has not begun.
static TychoHeapProfile *read_profile(const Session *session, lua_State *L, HeapRecording *recording) {
    TychoHeapProfile *profile = recording != NULL && L != NULL ? heap_recorder_read(L, recording) : NULL;
    if (profile != NULL) return profile;
    profile =
        recording != NULL ? heap_recorder_read_unmarked(session->profiler, recording) : make_empty_profile(session);
    if (profile == NULL) session_complain("cannot finish the heap profile: not enough memory");
    return profile;
}

static char *make_profile_path(HeapSession *heap) {
    const ProfileOptions *options = &heap->session->options.heap;
    SessionFile file = {options->folder, options->name, "Heap", "heapprofile", heap->profile_count++};
    return session_make_path(heap->session, &file);
}

static void save(const TychoHeapProfile *profile, const char *path) {
    if (profile != NULL && path != NULL) session_report_save(Tycho_SaveHeapProfile(profile, path), path);
}

// No later file corrects this one, and DevTools would show it without a word of warning.
static void save_as_next(HeapSession *heap, const TychoHeapProfile *profile) {
    char *path = make_profile_path(heap);
    save(profile, path);
    if (profile != NULL && path != NULL && Tycho_GetHeapSummary(profile)->may_include_garbage &&
        !heap->session->options.heap_counts_allocated) {
        session_complain("'%s' counts uncollected garbage as live: the state could not be reached at the end", path);
    }
    free(path);
}

static void save_recording(const Session *session, lua_State *L, HeapRecording *recording, const char *path) {
    TychoHeapProfile *profile = read_profile(session, L, recording);
    save(profile, path);
    Tycho_DeleteHeapProfile(profile);
}

static void do_jobs(Interrupt *interrupt, lua_State *L) {
    HeapSession *heap = (HeapSession *)interrupt;
    lock(heap);
    char *profile_path = heap->profile_job;
    char *snapshot_path = heap->snapshot_job;
    heap->profile_job = heap->snapshot_job = NULL;
    if (profile_path != NULL) save_recording(heap->session, L, heap->between_signals, profile_path);
    if (profile_path != NULL || !heap->is_switched_on) end_recording(heap->session, &heap->between_signals);
    if (heap->is_switched_on && heap->between_signals == NULL)
        begin_recording(heap->session, L, &heap->between_signals);
    if (snapshot_path != NULL) session_report_save(Tycho_SaveHeapSnapshot(L, snapshot_path), snapshot_path);
    unlock(heap);
    free(profile_path);
    free(snapshot_path);
}

static TychoStatus start(Session *session, lua_State *L) {
    const ProfileOptions *options = &session->options.heap;
    if (!options_write_files(options) && options->top_count == 0 && session->options.snapshot_signal == 0)
        return TYCHO_OK;
    HeapSession *heap = session->heap = calloc(1, sizeof *heap);
    if (heap == NULL) {
        session_complain("cannot start the heap profiler: not enough memory");
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    heap->session = session;
    heap->interrupt.run = do_jobs;
    observe_add_interrupt(session->profiler->observation, &heap->interrupt);
    return options->is_enabled || options->top_count > 0 ? begin_recording(session, L, &heap->whole_run) : TYCHO_OK;
}

// The recording that is switched on; NULL if the VM has not run since it was.
static HeapRecording *find_present_recording(const HeapSession *heap) {
    return heap->profile_job == NULL ? heap->between_signals : NULL;
}

static void switch_off(HeapSession *heap) {
    heap->is_switched_on = false;
    char *path = make_profile_path(heap);
    if (path == NULL || find_present_recording(heap) == NULL) {
        save_recording(heap->session, NULL, NULL, path);
        free(path);
        return;
    }
    heap->profile_job = path;
    observe_request_interrupt(&heap->interrupt);
    for (int pause = 0; pause < PAUSES_FOR_THE_VM && heap->profile_job != NULL; pause++) {
        unlock(heap);
        session_pause();
        lock(heap);
    }
    if (heap->profile_job != NULL) save_recording(heap->session, NULL, heap->between_signals, heap->profile_job);
}

static void signalled(Session *session, int signal_number) {
    const Options *options = &session->options;
    if (signal_number != options->heap.signal && signal_number != options->snapshot_signal) return;
    HeapSession *heap = session->heap;
    lock(heap);
    if (signal_number == options->snapshot_signal) {
        SessionFile file = {options->diagnostic_folder, NULL, "Heap", "heapsnapshot", heap->snapshot_count};
        heap->snapshot_count += heap->snapshot_job == NULL;
        if (heap->snapshot_job == NULL) heap->snapshot_job = session_make_path(session, &file);
    }
    if (signal_number == options->heap.signal && heap->is_switched_on) {
        switch_off(heap);
    } else if (signal_number == options->heap.signal) {
        heap->is_switched_on = true;
    }
    unlock(heap);
    observe_request_interrupt(&heap->interrupt);
}

static void script_ending(Session *session, lua_State *L) {
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    if (heap->whole_run != NULL) heap->whole_run_at_end = read_profile(session, L, heap->whole_run);
    do_jobs(&heap->interrupt, L);
    lock(heap);
    if (heap->is_switched_on) heap->between_signals_at_end = read_profile(session, L, heap->between_signals);
    unlock(heap);
}

static void finish_whole_run(const Session *session, HeapSession *heap) {
    const ProfileOptions *options = &session->options.heap;
    if (heap->whole_run_at_end == NULL) heap->whole_run_at_end = read_profile(session, NULL, heap->whole_run);
    if (heap->whole_run_at_end == NULL) return;
    if (options->is_enabled) save_as_next(heap, heap->whole_run_at_end);
    if (options->top_count > 0) {
        TychoAllocationReportOptions report = {
            .size = sizeof report, .top = (uint32_t)options->top_count, .dumper = standard_error_writer};
        if (session->options.cpu.top_count > 0) standard_error_writer(NULL, "\n", 1);
        session_report_printing(Tycho_DumpAllocationReport(heap->whole_run_at_end, &report));
    }
}

// Whatever could be marked has been, while the program's data was still there.
static void finish(Session *session, lua_State *L) {
    (void)L;
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    lock(heap);
    if (heap->whole_run != NULL) finish_whole_run(session, heap);
    if (heap->is_switched_on) {
        if (heap->between_signals_at_end == NULL) {
            heap->between_signals_at_end = read_profile(session, NULL, find_present_recording(heap));
        }
        save_as_next(heap, heap->between_signals_at_end);
    }
    unlock(heap);
}

static void release(Session *session) {
    HeapSession *heap = session->heap;
    if (heap == NULL) return;
    observe_remove_interrupt(&heap->interrupt);
    end_recording(session, &heap->whole_run);
    end_recording(session, &heap->between_signals);
    Tycho_DeleteHeapProfile(heap->whole_run_at_end);
    Tycho_DeleteHeapProfile(heap->between_signals_at_end);
    free(heap->profile_job);
    free(heap->snapshot_job);
    free(heap);
}

const SessionRecorder session_heap_recorder = {
    .start = start, .script_ending = script_ending, .signalled = signalled, .finish = finish, .release = release};
