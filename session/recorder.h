// The hooks by which a session drives one family of flags.
//
// Thread: as each hook says. `L` is the running state on the VM thread. Where it is NULL, the hook is on another
// thread, and the VM thread may be running, or blocked for good.
// Invariant: no hook raises. One that runs under the session's lock prints nothing and calls none of the host's code.
#ifndef TYCHO_SESSION_RECORDER_H
#define TYCHO_SESSION_RECORDER_H

#include "session/session.h"

// Every hook but `start` does nothing if no flag asked for the recorder.
typedef struct Recorder {
    // Starts what the options ask for. On failure, says why. No other thread knows the session yet.
    TychoStatus (*start)(Session *session, lua_State *L);

    // One of the options' signals arrived, perhaps another recorder's. On another thread, one call at a time.
    void (*handle_signal)(Session *session, int signal_number);

    // The script's data is about to be freed. On the VM thread, at most once. May be NULL.
    void (*script_ending)(Session *session, lua_State *L);

    // Turns the recordings into profiles. Once, on any thread, under the lock. It frees no memory that the VM thread
    // allocated, since a signal handler may have interrupted that thread inside malloc.
    void (*stop)(Session *session, lua_State *L);

    // These write the profiles. After `stop`, on any threads, perhaps both at once, and perhaps after the state closed.
    void (*save_files)(const Session *session);
    void (*print_report)(const Session *session);

    // Before a fork, on any thread, under the lock. May be NULL.
    void (*prepare_fork)(Session *session);

    // In a forked child, under the lock.
    void (*reset_in_child)(Session *session);

    // Ends the recordings, even if `start` failed. On the VM thread, under the lock, as the state closes.
    void (*detach)(Session *session);

    // Frees the rest. On any thread.
    void (*destroy)(Session *session);
} Recorder;

extern const Recorder cpu_flags_recorder;
extern const Recorder heap_flags_recorder;
extern const Recorder wait_flags_recorder;
extern const Recorder coverage_flag_recorder;
extern const Recorder *const session_recorders[RECORDER_COUNT];

#endif
