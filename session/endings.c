// See endings.h.
#include "session/endings.h"

#include "session/finish.h"
#include "session/messages.h"
#include "session/server_flags.h"
#include "session/session_list.h"
#include "session/signal_handlers.h"
#include "session/signal_thread.h"
#include "session/task.h"

enum {
    HALT_PAUSES = 50,   // that the states get to reach a safe point
    MAX_FILE_TASKS = 3, // each takes over from one that has stalled
};

static bool is_true_of_any_session(bool (*predicate)(const Session *session)) {
    Session *session = session_list_next(NULL);
    while (session != NULL && !predicate(session)) session = session_list_next(session);
    if (session == NULL) return false;
    session_release(session);
    return true;
}

static void save_all_files(void) {
    for (Session *session = NULL; (session = session_list_next(session)) != NULL;) finish_files(session, NULL);
}

static void print_all_reports(void) {
    for (Session *session = NULL; (session = session_list_next(session)) != NULL;) finish_reports(session, NULL);
}

static bool is_recording(const Session *session) {
    return !session->has_stopped &&
           (session->cpu != NULL || session->heap != NULL || session->wait != NULL || session->coverage != NULL);
}

static void report_lost_profiles(void) {
    session_complain("cannot write a profile: the process is ending in the middle of the profiler's own work");
}

static void finish_in_tasks(void) {
    signal_thread_await_tasks();
    for (int count = 0; count < MAX_FILE_TASKS && is_true_of_any_session(finish_has_files_left); count++) {
        task_spawn(save_all_files);
        signal_thread_await_tasks();
    }
    if (is_true_of_any_session(is_recording)) task_spawn(report_lost_profiles);
    if (is_true_of_any_session(finish_has_reports_left)) task_spawn(print_all_reports);
    signal_thread_await_tasks();
}

// ---- An ending signal ----

static void request_halt(Session *session) {
    observe_request_interrupt(&session->halt);
}

void endings_request_halt(void) {
    session_list_visit_unlocked(request_halt);
}

void endings_halt_state(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    if (!signal_handlers_is_ending()) return;
    finish_script(session_find(L), L);
    while (signal_handlers_is_ending()) task_pause();
}

static bool is_script_running(const Session *session) {
    return !session->script_has_ended;
}

void endings_finish_for_signal(void) {
    for (int pause = 0; pause < HALT_PAUSES && is_true_of_any_session(is_script_running); pause++) task_pause();
    finish_in_tasks();
    server_flags_end_servers();
}

// ---- exit() ----

void endings_finish_for_exit(OsThread exiting_thread) {
    for (Session *session = NULL; (session = session_list_next(session)) != NULL;) {
        finish_take_over(session, exiting_thread);
    }
    finish_in_tasks();
}

// Returns NULL unless this thread may use the state.
static lua_State *find_own_state(Session *session) {
    if (!os_thread_is_current(atomic_load(&session->thread))) return NULL;
    mutex_lock(&session->lock);
    lua_State *L = session->is_closed ? NULL : observe_find_resting_thread(session->profiler->observation);
    mutex_unlock(&session->lock);
    return L;
}

static bool is_in_os_exit; // only one thread may call exit()

static void look_for_os_exit(Session *session) {
    if (!os_thread_is_current(atomic_load(&session->thread))) return;
    is_in_os_exit |= observe_has_called_exit(session->profiler->observation);
}

// Only a state's own thread can mark its heap. This waits for a slow reader as long as lua_close does.
static void finish_own_sessions(void) {
    for (Session *session = NULL; (session = session_list_next(session)) != NULL;) {
        lua_State *L = find_own_state(session);
        if (L == NULL) continue;
        finish_script(session, L);
        finish_session(session, L);
    }
}

void endings_handle_exit(void) {
    // A signal handler may have interrupted this thread inside malloc or the VM, or while it held one of our locks.
    session_list_visit_unlocked(look_for_os_exit);
    bool is_interrupted = (!is_in_os_exit && signal_handlers_may_be_running()) || task_is_running_here();
    if (!is_interrupted) finish_own_sessions();
    // A forked child has no signal thread until it runs Lua.
    if (!signal_thread_finish_for_exit() && !is_interrupted) {
        save_all_files();
        print_all_reports();
    }
    signal_handlers_stop_deferring();
}
