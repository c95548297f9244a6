// See snapshot_signal.h.
#include "session/heap/snapshot_signal.h"

#include "base/clock.h"
#include "session/file_names.h"
#include "session/messages.h"

#include <stdlib.h>

void snapshot_signal_request(Session *session, HeapSession *heap) {
    // Only this thread changes the counts.
    char *path = file_names_make_path(session, FILE_HEAP_SNAPSHOT, heap->snapshot_count);
    if (path != NULL && heap_session_lock_if_recording(session)) {
        if (heap->snapshot_path == NULL) {
            heap->snapshot_path = path;
            heap->snapshot_count++;
            path = NULL;
        }
        observe_request_interrupt(&heap->interrupt);
        mutex_unlock(&session->lock);
    }
    free(path);
}

void snapshot_signal_report_waiting(Session *session, const HeapSession *heap) {
    static _Atomic int64_t silent_until;
    if (clock_now_nanoseconds() < silent_until) return;
    mutex_lock(&session->lock);
    heap_session_await_vm(session, &heap->snapshot_path);
    bool waits = heap->snapshot_path != NULL && !session->is_closed && !heap->is_serving;
    mutex_unlock(&session->lock);
    if (!waits) return;
    session_complain("the heap snapshot waits until the program next runs Lua");
    silent_until = clock_now_nanoseconds() + NANOSECONDS_PER_SECOND;
}

void snapshot_signal_save(HeapSession *heap, lua_State *L) {
    mutex_lock(&heap->session->lock);
    char *path = heap->snapshot_path;
    heap->snapshot_path = NULL;
    mutex_unlock(&heap->session->lock);
    if (path != NULL) session_check_save(Tycho_SaveHeapSnapshot(L, path), path);
    free(path);
}
