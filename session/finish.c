// See finish.h.
#include "session/finish.h"

#include "base/standard_streams.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/task.h"
#include "vm/observe/watched_call.h"

// Each step is a bit of `claimed_steps`. Saving and reporting have one for each recorder.
enum {
    STEP_STOP = 1,
    STEP_SAVE = STEP_STOP << 1,
    STEP_REPORT = STEP_SAVE << RECORDER_COUNT,
    ALL_STEPS = (STEP_REPORT << RECORDER_COUNT) - 1,
    FILE_STEPS = STEP_REPORT - 1,
};

static bool claim(Session *session, unsigned step) {
    return (atomic_fetch_or(&session->claimed_steps, step) & step) == 0;
}

static void tell_recorders(void *context, lua_State *L) {
    for (int kind = 0; kind < RECORDER_COUNT; kind++) {
        if (session_recorders[kind]->script_ending != NULL) session_recorders[kind]->script_ending(context, L);
    }
}

void finish_script(Session *session, lua_State *L) {
    Task task;
    task_begin(&task);
    if (!atomic_exchange(&session->script_has_ended, true) && !session->has_stopped) {
        profiler_set_paused(session->profiler, true);
        observe_with_dropped_locals(L, tell_recorders, session);
        profiler_set_paused(session->profiler, false);
    }
    task_end(&task);
}

static void stop_recorders(Session *session, lua_State *L) {
    mutex_lock(&session->lock);
    if (!session->is_closed) {
        for (int kind = 0; kind < RECORDER_COUNT; kind++) session_recorders[kind]->stop(session, L);
        session->has_stopped = true;
    }
    mutex_unlock(&session->lock);
}

void finish_files(Session *session, lua_State *L) {
    if (claim(session, STEP_STOP)) stop_recorders(session, L);
    for (int kind = 0; kind < RECORDER_COUNT && session->has_stopped; kind++) {
        if (!claim(session, STEP_SAVE << kind)) continue;
        atomic_store(&session->saving_threads[kind], os_thread_current());
        session_recorders[kind]->save_files(session);
        atomic_store(&session->saving_threads[kind], (OsThread){0});
    }
}

static bool prints_reports(const Session *session) {
    return session->options.cpu.top_count > 0 || session->options.heap.top_count > 0 ||
           session->options.wait.top_count > 0;
}

void finish_reports(Session *session, lua_State *L) {
    if (!finish_has_reports_left(session)) return;
    if (L != NULL) standard_output_flush_if_shared();
    for (int kind = 0; kind < RECORDER_COUNT; kind++) {
        if (claim(session, STEP_REPORT << kind)) session_recorders[kind]->print_report(session);
    }
}

void finish_session(Session *session, lua_State *L) {
    Task task;
    task_begin(&task);
    finish_files(session, L);
    finish_reports(session, L);
    task_end(&task);
}

bool finish_has_files_left(const Session *session) {
    unsigned steps = session->has_stopped ? FILE_STEPS : STEP_STOP;
    return (session->claimed_steps & steps) != steps;
}

bool finish_has_reports_left(const Session *session) {
    return prints_reports(session) && session->has_stopped && (session->claimed_steps | FILE_STEPS) != ALL_STEPS;
}

void finish_take_over(Session *session, OsThread thread) {
    for (int kind = 0; kind < RECORDER_COUNT; kind++) {
        OsThread saver = atomic_load(&session->saving_threads[kind]);
        if (saver.handle == thread.handle) atomic_fetch_and(&session->claimed_steps, ~(unsigned)(STEP_SAVE << kind));
    }
}

void finish_reset_in_child(Session *session) {
    session->claimed_steps = session->has_stopped ? ALL_STEPS : 0;
    for (int kind = 0; kind < RECORDER_COUNT; kind++) atomic_store(&session->saving_threads[kind], (OsThread){0});
}
