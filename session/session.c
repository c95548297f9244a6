// Makes and frees sessions. See session.h.
#include "session/session.h"

#include "session/file_names.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/task.h"

#include <stdlib.h>

const Recorder *const session_recorders[RECORDER_COUNT] = {[RECORDER_CPU] = &cpu_flags_recorder,
                                                           [RECORDER_HEAP] = &heap_flags_recorder,
                                                           [RECORDER_WAIT] = &wait_flags_recorder,
                                                           [RECORDER_COVERAGE] = &coverage_flag_recorder};

// It needs no hooks, because a session leaves the profiler before that closes.
static const PartType part_type = {0};

TychoStatus session_create(lua_State *L, const Options *options, Session **out_session) {
    Profiler *profiler = profiler_open(L);
    Session *session = profiler != NULL ? calloc(1, sizeof *session) : NULL;
    if (session == NULL || !options_copy(&session->options, options)) {
        free(session);
        session_complain("cannot start the profiler: not enough memory");
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    session->profiler = profiler;
    atomic_store(&frame_table_state(profiler->frames)->has_flags, true);
    session->reference_count = 1;
    atomic_store(&session->thread, os_thread_current());
    session->start_unix_nanoseconds = clock_unix_nanoseconds();
    file_names_note_streams(session);
    profiler_retain(profiler);
    profiler_add_part(profiler, &session->part, &part_type);

    for (int kind = 0; kind < RECORDER_COUNT; kind++) {
        TychoStatus status = session_recorders[kind]->start(session, L);
        if (status == TYCHO_OK) continue;
        session_detach(session);
        return status;
    }
    *out_session = session;
    return TYCHO_OK;
}

Session *session_find(lua_State *L) {
    return (Session *)profiler_find_part(profiler_find(L), &part_type);
}

void session_detach(Session *session) {
    mutex_lock(&session->lock);
    session->is_closed = true;
    for (int kind = 0; kind < RECORDER_COUNT; kind++) session_recorders[kind]->detach(session);
    mutex_unlock(&session->lock);
    profiler_remove_part(session->profiler, &session->part);
    session_release(session);
}

void session_retain(Session *session) {
    atomic_fetch_add(&session->reference_count, 1);
}

void session_release(Session *session) {
    if (atomic_fetch_sub(&session->reference_count, 1) > 1) return;
    for (int kind = 0; kind < RECORDER_COUNT; kind++) session_recorders[kind]->destroy(session);
    profiler_release(session->profiler);
    options_release(&session->options);
    free(session);
}

void session_await_other_threads(const Session *session) {
    while (atomic_load(&session->reference_count) > 1 && tasks_are_progressing()) task_pause();
}

void session_handle_signal(Session *session, int signal_number) {
    for (int kind = 0; kind < RECORDER_COUNT; kind++) session_recorders[kind]->handle_signal(session, signal_number);
}
