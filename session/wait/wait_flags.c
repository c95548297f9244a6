// Carries out --wait-prof, --wait-prof-signal and --wait-top. See session/recorder.h.
//
// Only the VM thread can tell a coroutine that still waits from one that is abandoned, so profiles are made there if it
// can be reached: as the script ends, or on a request that wakes luv's loop. Otherwise they are made unmarked.
#include "profiler/wait/recorder.h"
#include "profiler/wake/luv_wake.h"
#include "session/file_names.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/task.h"

#include <stdlib.h>

enum { PAUSES_FOR_THE_VM = 200 };

// Under the session's lock, and read-only once the session has stopped.
typedef struct WaitRun {
    WaitRecording *recording;  // NULL if there is none
    TychoWaitProfile *profile; // NULL until it is made
    bool is_being_read;        // by the VM thread, so the recording must stay
    bool was_stopped;
} WaitRun;

typedef struct WaitSession {
    Interrupt interrupt; // first, so that it can be cast to the WaitSession
    Session *session;
    WaitRecorder *recorder;
    ModuleWatch luv_watch;
    WaitRun whole_run;
    WaitRun since_signal;
    bool wants_profile; // of `since_signal`
    uint32_t file_count;
} WaitSession;

static TychoStatus check_start(bool has_started) {
    if (!has_started) session_complain("cannot start the wait profiler: not enough memory");
    return has_started ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
}

// Returns whether there is a profile.
static bool check_profile(const TychoWaitProfile *profile) {
    if (profile == NULL) session_complain("cannot finish the wait profile: not enough memory");
    return profile != NULL;
}

static void save(const Session *session, const TychoWaitProfile *profile, uint32_t ordinal) {
    char *path = check_profile(profile) ? file_names_make_path(session, FILE_WAIT_PROFILE, ordinal) : NULL;
    if (path != NULL) session_check_save(Tycho_SaveWaitProfile(profile, path), path);
    free(path);
}

// With the session's lock, which it lets go of meanwhile.
static void read_marked(WaitSession *wait, WaitRun *run, lua_State *L) {
    Session *session = wait->session;
    const WaitRecording *recording = run->recording;
    if (recording == NULL || run->profile != NULL || session->has_stopped) return;
    run->is_being_read = true;
    mutex_unlock(&session->lock);
    TychoWaitProfile *profile = wait_recorder_read(wait->recorder, L, recording);
    mutex_lock(&session->lock);
    if (session->has_stopped) {
        Tycho_DeleteWaitProfile(profile);
    } else {
        run->profile = profile;
    }
    run->is_being_read = false;
}

// With the session's lock.
static void read_unless_done(const WaitSession *wait, WaitRun *run) {
    if (run->profile == NULL) run->profile = wait_recorder_read(wait->recorder, NULL, run->recording);
}

// ---- Signals ----

static void serve_request(Interrupt *interrupt, lua_State *L) {
    WaitSession *wait = (WaitSession *)interrupt;
    mutex_lock(&wait->session->lock);
    if (wait->wants_profile) read_marked(wait, &wait->since_signal, L);
    wait->wants_profile = false;
    mutex_unlock(&wait->session->lock);
}

// With the session's lock, which it lets go of meanwhile. Returns false if the session has ended by then.
static bool await_vm(Session *session, WaitSession *wait) {
    wait->wants_profile = true;
    observe_request_interrupt(&wait->interrupt);
    for (int pause = 0; !session->has_stopped && !session->is_closed; pause++) {
        if (!wait->since_signal.is_being_read && (!wait->wants_profile || pause >= PAUSES_FOR_THE_VM)) {
            wait->wants_profile = false;
            return true;
        }
        mutex_unlock(&session->lock);
        task_pause();
        mutex_lock(&session->lock);
    }
    return false;
}

static void handle_signal(Session *session, int signal_number) {
    if (signal_number != session->options.wait.signal) return;
    WaitSession *wait = session->wait;
    WaitRun *run = &wait->since_signal;
    mutex_lock(&session->lock);
    if (session->has_stopped || session->is_closed || (run->recording != NULL && !await_vm(session, wait))) {
        mutex_unlock(&session->lock);
    } else if (run->recording == NULL) {
        bool has_started = (run->recording = wait_recorder_start(wait->recorder, NULL, WAITS_ALL)) != NULL;
        mutex_unlock(&session->lock);
        check_start(has_started);
    } else {
        read_unless_done(wait, run);
        wait_recorder_stop(wait->recorder, NULL, run->recording);
        TychoWaitProfile *profile = run->profile;
        *run = (WaitRun){0};
        uint32_t ordinal = wait->file_count++;
        mutex_unlock(&session->lock);
        save(session, profile, ordinal);
        Tycho_DeleteWaitProfile(profile);
    }
}

// ---- Starting and ending ----

static TychoStatus start(Session *session, lua_State *L) {
    const ProfileOptions *options = &session->options.wait;
    if (!options_write_files(options) && options->top_count == 0) return TYCHO_OK;
    WaitRecorder *recorder = wait_recorder_open(session->profiler);
    WaitSession *wait = session->wait = recorder != NULL ? calloc(1, sizeof *wait) : NULL;
    if (wait == NULL) return check_start(false);
    wait->session = session;
    wait->recorder = recorder;
    wait->interrupt.run = serve_request;
    observe_add_interrupt(session->profiler->observation, &wait->interrupt);
    luv_wake_watch(session->profiler->observation, &wait->luv_watch);
    if (options->top_count > 0) code_map_keep_sources(session->profiler->code_map);
    if (!options->is_enabled && options->top_count == 0) return TYCHO_OK;
    wait->whole_run.recording = wait_recorder_start(recorder, L, WAITS_ALL);
    return check_start(wait->whole_run.recording != NULL);
}

static void script_ending(Session *session, lua_State *L) {
    WaitSession *wait = session->wait;
    if (wait == NULL) return;
    mutex_lock(&session->lock);
    read_marked(wait, &wait->whole_run, L);
    read_marked(wait, &wait->since_signal, L);
    mutex_unlock(&session->lock);
}

static void stop_run(const WaitSession *wait, WaitRun *run) {
    run->was_stopped = run->recording != NULL;
    if (run->was_stopped) read_unless_done(wait, run);
}

static void stop(Session *session, lua_State *L) {
    (void)L;
    WaitSession *wait = session->wait;
    if (wait == NULL) return;
    stop_run(wait, &wait->whole_run);
    stop_run(wait, &wait->since_signal);
}

static void save_files(const Session *session) {
    const WaitSession *wait = session->wait;
    if (wait == NULL) return;
    uint32_t ordinal = wait->file_count;
    if (session->options.wait.is_enabled) save(session, wait->whole_run.profile, ordinal++);
    if (wait->since_signal.was_stopped) save(session, wait->since_signal.profile, ordinal);
}

static void print_report(const Session *session) {
    const Options *options = &session->options;
    if (options->wait.top_count == 0 || !check_profile(session->wait->whole_run.profile)) return;
    if (options->cpu.top_count > 0 || options->heap.top_count > 0) session_write_report(NULL, "\n", 1);
    session_check_report(Tycho_DumpWaitReport(session->wait->whole_run.profile, (uint32_t)options->wait.top_count,
                                              session_write_report, NULL));
}

static void reset_in_child(Session *session) {
    WaitSession *wait = session->wait;
    if (wait == NULL) return;
    wait->file_count = 0;
    wait->wants_profile = wait->since_signal.is_being_read = false;
    if (session->has_stopped) return;
    Tycho_DeleteWaitProfile(wait->whole_run.profile);
    Tycho_DeleteWaitProfile(wait->since_signal.profile);
    wait->whole_run.profile = wait->since_signal.profile = NULL;
}

static void detach(Session *session) {
    WaitSession *wait = session->wait;
    if (wait == NULL) return;
    observe_remove_interrupt(&wait->interrupt);
    observe_remove_module_watch(session->profiler->observation, &wait->luv_watch);
    if (wait->whole_run.recording != NULL) wait_recorder_stop(wait->recorder, NULL, wait->whole_run.recording);
    if (wait->since_signal.recording != NULL) wait_recorder_stop(wait->recorder, NULL, wait->since_signal.recording);
}

static void destroy(Session *session) {
    if (session->wait == NULL) return;
    Tycho_DeleteWaitProfile(session->wait->whole_run.profile);
    Tycho_DeleteWaitProfile(session->wait->since_signal.profile);
    free(session->wait);
}

const Recorder wait_flags_recorder = {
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
