// See process_hooks.h.
#include "session/process_hooks.h"

#include "base/fork.h"
#include "base/host_process.h"
#include "base/os.h"
#include "profiler/output/save.h"
#include "session/endings.h"
#include "session/finish.h"
#include "session/luv_signals.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/session_list.h"
#include "session/signal_thread.h"
#include "session/task.h"

static void pass_signal_to_sessions(int signal_number) {
    for (Session *session = NULL; (session = session_list_next(session)) != NULL;) {
        session_handle_signal(session, signal_number);
    }
}

static TychoStatus start_signal_thread(void) {
    static const SignalListener listener = {
        .ending_signal_caught = endings_request_halt,
        .finish_for_signal = endings_finish_for_signal,
        .finish_for_exit = endings_finish_for_exit,
        .watched_signal_arrived = pass_signal_to_sessions,
    };
    if (signal_thread_start(&listener)) return TYCHO_OK;
    session_complain("cannot watch for signals: %s", Tycho_StatusMessage(TYCHO_ERROR_NO_THREAD));
    return TYCHO_ERROR_NO_THREAD;
}

static void prepare_session_for_fork(Session *session) {
    for (int kind = 0; kind < RECORDER_COUNT; kind++) {
        if (session_recorders[kind]->prepare_fork != NULL) session_recorders[kind]->prepare_fork(session);
    }
}

static void lock_for_fork(void) {
    signal_thread_lock();
    session_list_lock();
    session_list_visit_unlocked(prepare_session_for_fork);
    tasks_lock();
}

static void unlock_after_fork(void) {
    tasks_unlock();
    session_list_unlock();
    signal_thread_unlock();
}

static void reset_session_in_child(Session *session) {
    session->is_inherited = true;
    finish_reset_in_child(session);
    for (int kind = 0; kind < RECORDER_COUNT; kind++) session_recorders[kind]->reset_in_child(session);
    observe_request_interrupt(&session->after_fork);
}

static void reset_in_child(void) {
    signal_thread_reset_in_child();
    tasks_reset_in_child();
    session_list_reset_in_child();
    session_list_visit_unlocked(reset_session_in_child);
}

// Most children only exec, so the thread is not started again until one runs Lua.
static void restart_after_fork(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    atomic_store(&session_find(L)->thread, os_thread_current());
    start_signal_thread();
}

static void install_once(void) {
    static const ForkHandlers fork_handlers = {lock_for_fork, reset_in_child, unlock_after_fork};
    save_set_progress_callback(task_note_write);
    fork_join(FORK_SESSIONS, &fork_handlers);
    os_call_at_exit(endings_handle_exit);
}

TychoStatus process_hooks_install(void) {
    static Once once;
    once_run(&once, install_once);
    return start_signal_thread();
}

void process_hooks_add_session(Session *session) {
    session->halt.run = endings_halt_state;
    session->after_fork.run = restart_after_fork;
    observe_add_interrupt(session->profiler->observation, &session->halt);
    observe_add_interrupt(session->profiler->observation, &session->after_fork);
    luv_signals_watch(session->profiler->observation, &session->luv_watch);
    session_list_add(session);
    for (int number = 1; number < OS_SIGNAL_LIMIT; number++) {
        if (options_take_signal(&session->options, number)) signal_thread_watch(number);
    }
}

void process_hooks_remove_session(Session *session) {
    session_list_remove(session);
    observe_remove_interrupt(&session->halt);
    observe_remove_interrupt(&session->after_fork);
    observe_remove_module_watch(session->profiler->observation, &session->luv_watch);
}
