// See heap_session.h.
#include "session/heap/heap_session.h"

#include "profiler/formats/view.h"
#include "profiler/heap/heap_profile.h"
#include "session/messages.h"
#include "session/task.h"

#include <stdlib.h>

enum { PAUSES_FOR_THE_VM = 200 };

static TychoHeapOptions choose_options(const Session *session) {
    return (TychoHeapOptions){.size = sizeof(TychoHeapOptions),
                              .interval_bytes = session->options.heap.interval,
                              .shows_allocated = session->options.heap_counts_allocated,
                              .shows_peak = session->options.heap_shows_peak,
                              .is_native = session->options.heap_is_native};
}

TychoStatus heap_session_check_start(TychoStatus status) {
    if (status != TYCHO_OK) session_complain("cannot start the heap profiler: %s", Tycho_StatusMessage(status));
    return status;
}

TychoStatus heap_session_begin_recording(const Session *session, lua_State *L, HeapAudience audience,
                                         HeapRecording **out) {
    TychoHeapOptions options = choose_options(session);
    return heap_session_check_start(heap_recorder_start_for(L, audience, &options, out));
}

TychoHeapProfile *heap_session_read_unmarked(const Session *session, HeapRecording *recording) {
    if (recording != NULL) return heap_recorder_read_unmarked(session->profiler, recording);
    TychoHeapOptions options = choose_options(session);
    HeapRecording *empty = NULL;
    if (heap_recording_create(NULL, &options, &empty) != TYCHO_OK) return NULL;
    TychoHeapProfile *profile = heap_profile_create(empty, session->profiler->frames, true);
    heap_recording_destroy(empty);
    return profile;
}

bool heap_session_check_profile(const TychoHeapProfile *profile) {
    if (profile == NULL) session_complain("cannot finish the heap profile: not enough memory");
    return profile != NULL;
}

void heap_session_warn_if_unmarked(const TychoHeapProfile *profile, const char *path, const char *reason) {
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    if (summary == NULL || !summary->may_include_garbage || summary->shows_allocated) return;
    SinkMemory note = {0};
    Sink sink;
    sink_to_memory(&sink, &note);
    view_write_unmarked_note(&sink, summary);
    session_complain("'%s': %s: %s", path, sink_flush(&sink) == 0 ? note.bytes : "it may count garbage", reason);
    free(note.bytes);
}

HeapRecording *heap_session_find_present_recording(const HeapSession *heap) {
    return heap->profile_path == NULL ? heap->since_signal : NULL;
}

bool heap_session_lock_if_recording(Session *session) {
    mutex_lock(&session->lock);
    if (!session->has_stopped && !session->is_closed) return true;
    mutex_unlock(&session->lock);
    return false;
}

void heap_session_await_vm(Session *session, char *const *request) {
    for (int pause = 0; pause < PAUSES_FOR_THE_VM && *request != NULL; pause++) {
        mutex_unlock(&session->lock);
        task_pause();
        mutex_lock(&session->lock);
    }
}
