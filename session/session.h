// A session carries out the profiler's flags for one state. It has recorders for CPU, heap, waits and coverage,
// and sees that they write their files however the state or the process ends.
//
// Thread: the VM thread, except where a function says otherwise.
// Invariants:
//   - `lock` is never held while the host's code runs, or while a file or stderr is written.
//   - Another thread holds a reference while it uses a session. That keeps the finished profiles, even after the state
//     has closed. It may reach the state and its recordings only under the lock, and while `is_closed` is false.
#ifndef TYCHO_SESSION_SESSION_H
#define TYCHO_SESSION_SESSION_H

#include "base/descriptor.h"
#include "base/thread.h"
#include "profiler/state/profiler.h"
#include "session/options.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/modules.h"

typedef enum { RECORDER_CPU, RECORDER_HEAP, RECORDER_WAIT, RECORDER_COVERAGE, RECORDER_COUNT } RecorderKind;

typedef struct Session Session;
struct Session {
    ProfilerPart part;

    // These do not change once the session is in the list.
    Profiler *profiler;
    Options options;                    // the folders that it writes to are absolute, and never NULL
    struct CpuSession *cpu;             // NULL if no flag asks for it
    struct HeapSession *heap;           // likewise
    struct WaitSession *wait;           // likewise
    struct CoverageSession *coverage;   // likewise
    Descriptor streams[RECORDER_COUNT]; // for file_names.c
    int64_t start_unix_nanoseconds;
    uint32_t number;   // among the process's sessions, from 0
    bool is_inherited; // by a forked child

    _Atomic(Session *) next; // for session_list.c
    atomic_uint reference_count;
    _Atomic(OsThread) thread; // the one that made it
    Interrupt halt;           // for endings.c
    Interrupt after_fork;     // for process_hooks.c
    ModuleWatch luv_watch;    // likewise
    bool watches_script;
    atomic_bool script_has_ended;

    // For finish.c.
    atomic_uint claimed_steps;
    _Atomic(OsThread) saving_threads[RECORDER_COUNT]; // zeroed except during a save

    Mutex lock;              // guards these two, and what the recorders share between threads
    atomic_bool has_stopped; // the recordings have become profiles
    bool is_closed;
};

// Makes a session that is in no list, and starts its recorders. The options' folders have been prepared. On failure,
// says why.
TychoStatus session_create(lua_State *L, const Options *options, Session **out_session);

// Returns NULL if the state has none.
Session *session_find(lua_State *L);

// Takes a session that is in no list off its state, and releases the state's reference.
void session_detach(Session *session);

// On any thread. The last release frees the session.
void session_retain(Session *session);
void session_release(Session *session);

// Waits until only the state refers to the session, or until the other threads' tasks have stalled.
void session_await_other_threads(const Session *session);

// On a thread of our own: a signal that some flag names has arrived.
void session_handle_signal(Session *session, int signal_number);

#endif
