// Carries out --coverage. See session/recorder.h.
#include "profiler/coverage/coverage_file.h"
#include "profiler/coverage/shares.h"
#include "session/file_names.h"
#include "session/messages.h"
#include "session/recorder.h"
#include "session/task.h"

#include <stdlib.h>

typedef struct CoverageSession {
    Coverage *coverage;
    CoverageReading reading; // zeroed until the session stops, and afterwards if there was no memory
    CoverageShares shares;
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
    CoverageSession *own = session->coverage;
    if (own != NULL && coverage_read(own->coverage, &own->reading)) shares_claim(&own->shares, &own->reading);
}

static void save_files(const Session *session) {
    static const CoverageListener listener = {session_complain, task_note_write};
    if (session->coverage == NULL) return;
    CoverageShares *shares = &session->coverage->shares;
    const CoverageReading *reading = &session->coverage->reading;
    if (reading->coverage == NULL || shares->is_out_of_memory) {
        session_complain("cannot write coverage: not enough memory");
        return;
    }
    if (reading->is_incomplete) session_complain("coverage lacks some functions: not enough memory or descriptors");
    if (!file_names_check_stream(session, RECORDER_COVERAGE) ||
        coverage_file_add(session->options.coverage, reading, &listener) != 0)
        shares_give_back(shares);
}

static void print_nothing(const Session *session) {
    (void)session;
}

static bool is_counting(const Session *session) {
    return session->coverage != NULL && !session->has_stopped && !session->is_closed;
}

static void prepare_fork(Session *session) {
    if (is_counting(session)) shares_prepare_fork(&session->coverage->shares);
}

static void reset_in_child(Session *session) {
    if (is_counting(session)) shares_inherit(&session->coverage->shares, session->coverage->coverage);
}

static void detach(Session *session) {
    if (session->coverage != NULL && session->coverage->coverage != NULL)
        coverage_close(session->coverage->coverage, COVER_FILES);
}

static void destroy(Session *session) {
    if (session->coverage == NULL) return;
    coverage_release_reading(&session->coverage->reading);
    shares_release(&session->coverage->shares);
    free(session->coverage);
}

const Recorder coverage_flag_recorder = {
    .start = start,
    .handle_signal = ignore_signal,
    .stop = stop,
    .save_files = save_files,
    .print_report = print_nothing,
    .prepare_fork = prepare_fork,
    .reset_in_child = reset_in_child,
    .detach = detach,
    .destroy = destroy,
};
