// Carries out --coverage. See session/recorder.h.
#include "profiler/coverage/coverage_file.h"
#include "session/file_names.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/task.h"

#include <stdlib.h>

typedef struct CoverageSession {
    Coverage *coverage;
    CoverageReading reading; // zeroed until the session stops, and afterwards if there was no memory
} CoverageSession;

static TychoStatus start(Session *session, lua_State *L) {
    (void)L;
    if (session->options.coverage == NULL) return TYCHO_OK;
    session->coverage = calloc(1, sizeof *session->coverage);
    if (session->coverage != NULL) session->coverage->coverage = coverage_open(session->profiler, COVER_FILES);
    if (session->coverage != NULL && session->coverage->coverage != NULL) return TYCHO_OK;
    session_complain("cannot start coverage: not enough memory");
    return TYCHO_ERROR_OUT_OF_MEMORY;
}

static void ignore_signal(Session *session, int signal_number) {
    (void)session, (void)signal_number;
}

static void stop(Session *session, lua_State *L) {
    (void)L;
    if (session->coverage != NULL) coverage_read(session->coverage->coverage, &session->coverage->reading);
}

static void save_files(const Session *session) {
    static const CoverageListener listener = {session_complain, task_note_write};
    if (session->coverage == NULL || !file_names_check_stream(session, RECORDER_COVERAGE)) return;
    const CoverageReading *reading = &session->coverage->reading;
    if (reading->coverage == NULL) {
        session_complain("cannot write coverage: not enough memory");
        return;
    }
    if (reading->is_incomplete) session_complain("coverage lacks some functions: not enough memory or descriptors");
    coverage_file_add(session->options.coverage, reading, &listener);
}

static void print_nothing(const Session *session) {
    (void)session;
}

// The profiler resets the counts.
static void keep_in_child(Session *session) {
    (void)session;
}

static void detach(Session *session) {
    if (session->coverage != NULL && session->coverage->coverage != NULL)
        coverage_close(session->coverage->coverage, COVER_FILES);
}

static void destroy(Session *session) {
    if (session->coverage != NULL) coverage_release_reading(&session->coverage->reading);
    free(session->coverage);
}

const Recorder coverage_flag_recorder = {
    .start = start,
    .handle_signal = ignore_signal,
    .stop = stop,
    .save_files = save_files,
    .print_report = print_nothing,
    .reset_in_child = keep_in_child,
    .detach = detach,
    .destroy = destroy,
};
