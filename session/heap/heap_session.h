// What the heap's flags keep for a session, and the steps that they share.
//
// Only the VM thread can mark the heap to tell what is live, so a signal leaves it a request, which wakes luv's loop. A
// program that is blocked elsewhere may not reach a safe point for hours.
//
// Thread: any, unless a function takes `L`. Those are for the VM thread.
#ifndef TYCHO_SESSION_HEAP_HEAP_SESSION_H
#define TYCHO_SESSION_HEAP_HEAP_SESSION_H

#include "profiler/heap/recorder.h"
#include "session/session.h"

// Under the session's lock. Only the VM thread starts and ends recordings, so it may use them without.
typedef struct HeapSession {
    Interrupt interrupt; // first, so that it can be cast to the HeapSession
    Session *session;
    ModuleWatch luv_watch;
    HeapRecording *whole_run;
    HeapRecording *since_signal; // it lags behind `is_switched_on` until the next safe point

    // Requests to the VM thread.
    char *profile_path; // to save `since_signal` to
    char *snapshot_path;
    uint32_t snapshot_count;
    atomic_bool is_serving;  // the VM thread is at work on these
    bool is_saving_unmarked; // to `profile_path`, so the VM thread must leave that request for later

    // These are read-only once the session has stopped.
    bool is_switched_on;
    uint32_t profile_count;
    TychoHeapProfile *whole_run_profile;
    TychoHeapProfile *since_signal_profile;
} HeapSession;

// These say why they failed.
TychoStatus heap_session_check_start(TychoStatus status);
TychoStatus heap_session_begin_recording(const Session *session, lua_State *L, HeapAudience audience,
                                         HeapRecording **out);

// Returns NULL if there is no memory. A `recording` of NULL has not begun, and gives an empty profile.
TychoHeapProfile *heap_session_read_unmarked(const Session *session, HeapRecording *recording);

// Returns whether there is a profile, and complains if not.
bool heap_session_check_profile(const TychoHeapProfile *profile);

// DevTools would show an unmarked profile without a warning.
void heap_session_warn_if_unmarked(const TychoHeapProfile *profile, const char *path, const char *reason);

// The recording that is switched on, or NULL if the VM has not run since it was.
HeapRecording *heap_session_find_present_recording(const HeapSession *heap);

// Takes the session's lock and returns true, unless it is too late for signals.
bool heap_session_lock_if_recording(Session *session);

// With the session's lock, which it lets go of meanwhile: gives the VM thread some time to take a request.
void heap_session_await_vm(Session *session, char *const *request);

#endif
