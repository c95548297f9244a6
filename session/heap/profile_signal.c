// See profile_signal.h.
#include "session/heap/profile_signal.h"

#include "session/file_names.h"
#include "session/messages.h"

#include <stdlib.h>

static void save_and_delete(TychoHeapProfile *profile, const char *path) {
    if (heap_session_check_profile(profile)) session_check_save(Tycho_SaveHeapProfile(profile, path), path);
    Tycho_DeleteHeapProfile(profile);
}

void profile_signal_update_recording(HeapSession *heap, lua_State *L) {
    Session *session = heap->session;
    mutex_lock(&session->lock);
    if (heap->is_saving_unmarked) {
        mutex_unlock(&session->lock);
        return;
    }
    char *path = heap->profile_path;
    heap->profile_path = NULL;
    HeapRecording *ended = path != NULL || !heap->is_switched_on ? heap->since_signal : NULL;
    if (ended != NULL) heap->since_signal = NULL;
    bool begins_another = heap->is_switched_on && heap->since_signal == NULL;
    mutex_unlock(&session->lock);

    if (path != NULL) {
        TychoHeapProfile *marked = heap_recorder_read(L, ended);
        save_and_delete(marked != NULL ? marked : heap_session_read_unmarked(session, ended), path);
        free(path);
    }
    if (ended != NULL) heap_recorder_stop(session->profiler, ended);

    HeapRecording *begun = NULL;
    if (!begins_another || heap_session_begin_recording(session, L, HEAP_FOR_SIGNAL, &begun) != TYCHO_OK) return;
    mutex_lock(&session->lock);
    heap->since_signal = begun;
    mutex_unlock(&session->lock);
}

// Unless the VM thread takes the request for a profile in time, saves that unmarked.
static void save_unless_vm_does(Session *session, HeapSession *heap) {
    mutex_lock(&session->lock);
    heap_session_await_vm(session, &heap->profile_path);
    const char *path = session->is_closed ? NULL : heap->profile_path;
    TychoHeapProfile *profile = path != NULL ? heap_session_read_unmarked(session, heap->since_signal) : NULL;
    heap->is_saving_unmarked = path != NULL;
    mutex_unlock(&session->lock);
    if (path == NULL) return;

    if (heap_session_check_profile(profile)) session_check_save(Tycho_SaveHeapProfile(profile, path), path);
    heap_session_warn_if_unmarked(profile, path,
                                  "the program is blocked, and will write it again when it next runs Lua");
    Tycho_DeleteHeapProfile(profile);
    mutex_lock(&session->lock);
    heap->is_saving_unmarked = false;
    if (!session->is_closed) observe_request_interrupt(&heap->interrupt);
    mutex_unlock(&session->lock);
}

static void switch_off(Session *session, HeapSession *heap) {
    char *path = file_names_make_path(session, FILE_HEAP_PROFILE, heap->profile_count);
    if (!heap_session_lock_if_recording(session)) {
        free(path);
        return;
    }
    heap->is_switched_on = false;
    heap->profile_count++;
    bool is_for_vm = path != NULL && heap_session_find_present_recording(heap) != NULL;
    if (is_for_vm) heap->profile_path = path;
    observe_request_interrupt(&heap->interrupt);
    mutex_unlock(&session->lock);
    if (is_for_vm) {
        save_unless_vm_does(session, heap);
    } else if (path != NULL) {
        save_and_delete(heap_session_read_unmarked(session, NULL), path);
        free(path);
    }
}

void profile_signal_switch(Session *session, HeapSession *heap) {
    if (heap->is_switched_on) {
        switch_off(session, heap);
    } else if (heap_session_lock_if_recording(session)) {
        heap->is_switched_on = true;
        observe_request_interrupt(&heap->interrupt);
        mutex_unlock(&session->lock);
    }
}
