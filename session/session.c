// The sessions of a process, and every way in which one can end. See session.h.
#include "session/session.h"

#include "base/clock.h"
#include "base/fork.h"
#include "base/os.h"
#include "base/thread.h"
#include "session/signal_thread.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/watched_call.h"

#include <errno.h>
#include <stdlib.h>

static const SessionRecorder *const recorders[] = {&session_cpu_recorder, &session_heap_recorder};

enum {
    RECORDER_COUNT = sizeof recorders / sizeof *recorders,
    HALT_PAUSES = 50, // that the signal thread gives the states to reach a safe point
};

// Guards the list and the sessions in it. It is taken before any lock of the profiler's.
static Mutex sessions_lock;
static _Atomic(Session *) first_session;
static uint32_t session_count;
static bool has_process_hooks;

// A signal handler walks the list without the lock, so a session that has left it is not freed while one runs.
static atomic_int walking_handler_count;

// Written once, before any state exists that could read it.
static Options default_options;

void session_pause(void) {
    os_thread_sleep(NANOSECONDS_PER_MILLISECOND);
}

// It needs no `destroy`, since session_close removes it first.
static const PartType part_type = {0};

static Session *find_session(lua_State *L) {
    const Profiler *profiler = profiler_find(L);
    return (Session *)profiler_find_part(profiler, &part_type);
}

// These three need the lock.

static void announce_ending(void *context, lua_State *L) {
    Profiler *profiler = context;
    Session *session = (Session *)profiler_find_part(profiler, &part_type);
    for (size_t index = 0; index < RECORDER_COUNT; index++) {
        if (recorders[index]->script_ending != NULL) recorders[index]->script_ending(session, L);
    }
}

static void end_script(Session *session, lua_State *L) {
    if (session->script_has_ended || session->has_finished) return;
    session->script_has_ended = true;
    observe_with_dropped_locals(L, announce_ending, profiler_find(L));
}

static void finish(Session *session, lua_State *L) {
    if (session->has_finished) return;
    session->has_finished = true;
    // Where both streams go to one place, a report belongs after the program's own output.
    bool prints_report = session->options.cpu.top_count > 0 || session->options.heap.top_count > 0;
    if (prints_report && L != NULL && ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    for (size_t index = 0; index < RECORDER_COUNT; index++) {
        if (recorders[index]->finish != NULL) recorders[index]->finish(session, L);
    }
}

void session_end_script(lua_State *L) {
    Session *session = find_session(L);
    if (session == NULL) return;
    mutex_lock(&sessions_lock);
    end_script(session, L);
    mutex_unlock(&sessions_lock);
}

static void on_script_return(void *context, lua_State *L) {
    (void)context;
    session_end_script(L);
}

void session_watch_script(lua_State *L) {
    Session *session = find_session(L);
    if (session == NULL || session->heap == NULL) return;
    session->watches_script = true;
    observe_watch_next_call(session->profiler->observation, on_script_return, NULL);
}

void session_note_failure(lua_State *L) {
    const Session *session = find_session(L);
    if (session != NULL && session->watches_script) session_end_script(L);
}

// ---- The end of the process ----

// Returns NULL unless this thread may use the state.
static lua_State *find_own_state(const Session *session) {
    if (!os_thread_is_current(session->thread)) return NULL;
    return observe_find_resting_thread(session->profiler->observation);
}

static void finish_at_exit(void) {
    mutex_lock(&sessions_lock);
    for (Session *session = first_session; session != NULL; session = session->next) {
        lua_State *L = find_own_state(session);
        if (L != NULL) end_script(session, L);
        finish(session, L);
    }
    mutex_unlock(&sessions_lock);
    signal_thread_finish_ending();
}

static void ask_states_to_halt(void) {
    atomic_fetch_add(&walking_handler_count, 1);
    for (Session *session = first_session; session != NULL; session = session->next) {
        observe_request_interrupt(&session->halt);
    }
    atomic_fetch_sub(&walking_handler_count, 1);
}

// The signal would have stopped the program here, so no more of it runs while the files are written.
static void halt(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    if (!signal_thread_is_ending()) return;
    session_end_script(L);
    while (signal_thread_is_ending()) session_pause();
}

static bool all_states_have_halted(void) {
    for (const Session *session = first_session; session != NULL; session = session->next) {
        if (!session->script_has_ended) return false;
    }
    return true;
}

static void finish_before_signal(void) {
    mutex_lock(&sessions_lock);
    for (int pause = 0; pause < HALT_PAUSES && !all_states_have_halted(); pause++) {
        mutex_unlock(&sessions_lock);
        session_pause();
        mutex_lock(&sessions_lock);
    }
    for (Session *session = first_session; session != NULL; session = session->next) finish(session, NULL);
    mutex_unlock(&sessions_lock);
    session_remove_socket_files();
}

static void pass_signal(int signal_number) {
    mutex_lock(&sessions_lock);
    for (Session *session = first_session; session != NULL; session = session->next) {
        for (size_t index = 0; index < RECORDER_COUNT && !session->has_finished; index++) {
            if (recorders[index]->signalled != NULL) recorders[index]->signalled(session, signal_number);
        }
    }
    mutex_unlock(&sessions_lock);
}

static const SignalListener signal_listener = {ask_states_to_halt, finish_before_signal, pass_signal};

// ---- fork ----

static void lock_sessions(void) {
    mutex_lock(&sessions_lock);
}

static void unlock_sessions(void) {
    mutex_unlock(&sessions_lock);
}

static void reset_in_child(void) {
    signal_thread_reset_in_child();
    atomic_store(&walking_handler_count, 0);
    for (Session *session = first_session; session != NULL; session = session->next) {
        session->is_inherited = true;
        observe_request_interrupt(&session->after_fork);
    }
}

static const ForkHandlers fork_handlers = {lock_sessions, reset_in_child, unlock_sessions};

static void restart_after_fork(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    mutex_lock(&sessions_lock);
    find_session(L)->thread = os_thread_current();
    TychoStatus status = signal_thread_start(&signal_listener);
    mutex_unlock(&sessions_lock);
    if (status != TYCHO_OK) session_complain("cannot watch for signals: %s", Tycho_StatusMessage(status));
}

// ---- Starting and closing ----

static TychoStatus hook_process(const Options *options) {
    if (!has_process_hooks) {
        has_process_hooks = true;
        atexit(finish_at_exit);
    }
    TychoStatus status = signal_thread_start(&signal_listener);
    if (status != TYCHO_OK) {
        session_complain("cannot watch for signals: %s", Tycho_StatusMessage(status));
        return status;
    }
    for (int number = 1; number < OS_SIGNAL_LIMIT; number++) {
        if (options_take_signal(options, number)) signal_thread_watch(number);
    }
    return TYCHO_OK;
}

// Needs the lock.
static void release(Session *session) {
    for (size_t index = 0; index < RECORDER_COUNT; index++) {
        if (recorders[index]->release != NULL) recorders[index]->release(session);
    }
    observe_remove_interrupt(&session->halt);
    observe_remove_interrupt(&session->after_fork);
    profiler_remove_part(session->profiler, &session->part);
    options_release(&session->options);
    free(session);
}

void session_close(lua_State *L) {
    Session *session = find_session(L);
    if (session == NULL) return;
    mutex_lock(&sessions_lock);
    finish(session, L);
    _Atomic(Session *) *link = &first_session;
    while (*link != session) link = &(*link)->next;
    *link = session->next;
    while (atomic_load(&walking_handler_count) > 0) os_thread_yield();
    release(session);
    mutex_unlock(&sessions_lock);
}

static TychoStatus complain_of_memory(void) {
    session_complain("cannot start the profiler: not enough memory");
    return TYCHO_ERROR_OUT_OF_MEMORY;
}

// The options' files have been prepared.
static TychoStatus start(lua_State *L, const Options *options) {
    Profiler *profiler = profiler_open(L);
    Session *session = profiler != NULL ? calloc(1, sizeof *session) : NULL;
    if (session == NULL || !options_copy(&session->options, options)) {
        free(session);
        return complain_of_memory();
    }
    session->profiler = profiler;
    session->thread = os_thread_current();
    session->start_time = clock_unix_nanoseconds();
    session->halt.run = halt;
    session->after_fork.run = restart_after_fork;
    observe_add_interrupt(profiler->observation, &session->halt);
    observe_add_interrupt(profiler->observation, &session->after_fork);
    profiler_add_part(profiler, &session->part, &part_type);

    fork_join(FORK_SESSIONS, &fork_handlers);
    mutex_lock(&sessions_lock);
    session->number = session_count;
    TychoStatus status = hook_process(options);
    for (size_t index = 0; index < RECORDER_COUNT && status == TYCHO_OK; index++) {
        if (recorders[index]->start != NULL) status = recorders[index]->start(session, L);
    }
    if (status == TYCHO_OK) {
        session_count++;
        session->next = first_session;
        first_session = session;
    } else {
        release(session);
    }
    mutex_unlock(&sessions_lock);
    return status == TYCHO_OK ? session_start_servers(session, L) : status;
}

bool session_set_default_options(Options *options) {
    if (session_prepare_files(options) != TYCHO_OK) return false;
    default_options = *options;
    *options = (Options){0};
    return true;
}

const Options *session_default_options(void) {
    return &default_options;
}

void session_start_by_default(lua_State *L) {
    int saved_errno = errno;
    if (options_ask_for_anything(&default_options)) start(L, &default_options);
    errno = saved_errno;
}

void session_read_environment(Options *options) {
    const char *text = os_get_trusted_variable(OPTIONS_VARIABLE);
    OptionsError error;
    if (text == NULL || options_read_text(options, text, &error)) return;
    session_complain(OPTIONS_VARIABLE " is ignored: %s", error.message);
    options_release(options);
}

TychoStatus Tycho_ApplyOptions(lua_State *L, const char *flags) {
    Options options = {0};
    OptionsError error;
    TychoStatus status = TYCHO_OK;
    if (flags != NULL && !(options_read_text(&options, flags, &error) && options_check(&options, &error))) {
        session_complain("%s", error.message);
        status = error.is_out_of_memory ? TYCHO_ERROR_OUT_OF_MEMORY : TYCHO_ERROR_INVALID_ARGUMENT;
    } else if (options_ask_for_anything(&options) && find_session(L) != NULL) {
        session_complain("this state has its profiler flags already");
        status = TYCHO_ERROR_ALREADY_PROFILING;
    } else {
        status = session_prepare_files(&options);
    }
    if (status == TYCHO_OK && options.preloads_modules) {
        status = Tycho_PreloadModules(L);
        if (status != TYCHO_OK) session_complain("cannot preload the modules: %s", Tycho_StatusMessage(status));
    }
    if (status == TYCHO_OK && options_ask_for_anything(&options)) status = start(L, &options);
    options_release(&options);
    return status;
}
