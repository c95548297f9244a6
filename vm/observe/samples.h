// Samples: a lighter interrupt, which is answered sooner and in more places, and may only read the stack.
//
// Thread: the VM thread, except where a function says otherwise.
#ifndef TYCHO_VM_OBSERVE_SAMPLES_H
#define TYCHO_VM_OBSERVE_SAMPLES_H

#include "vm/observe/observation.h"

typedef struct SamplePoint {
    lua_State *thread;  // the running one
    lua_CFunction leaf; // a built-in function that ran just now without a frame of its own, or NULL
    bool is_collecting; // the time since the request went to the collector
    bool is_in_trap;    // the interpreter took it, between two instructions
} SamplePoint;

typedef void (*SampleCallback)(void *context, const SamplePoint *point);

void observe_set_sample_callback(Observation *observation, SampleCallback callback, void *context);

// The same for the heap recorder. Each of the two is also called for the other's requests.
void observe_set_poll_callback(Observation *observation, SampleCallback callback, void *context);

// Safe on any thread and in a signal handler.
void observe_request_sample(Observation *observation);

// Whether the state is in the stress mode that samples at every instruction.
bool observe_wants_every_sample(lua_State *L);

// The C function that the VM entered last, or NULL if there is none in the present call. Safe on any thread.
lua_CFunction observe_entered_function(const Observation *observation);

// ---- Which state a thread runs ----

// The caller's own record of a state.
typedef struct TrackedState TrackedState;

// From now on, and for good, every state of the process reports on itself, whether or not it is observed.
//   - `on_run`: the calling thread is about to work on the state. That is told at least when the host calls into the
//     state, and at the first poll after observe_request_run_report. `*tracked` starts as NULL.
//   - `on_destroy`: the last report of a state whose `*tracked` was set.
// Neither may raise, or use the state. Call it once.
void observe_all_states(void (*on_run)(lua_State *main_thread, TrackedState **tracked),
                        void (*on_destroy)(TrackedState *tracked));

// Calls `on_run` now, and returns what it has left in `*tracked`.
TrackedState *observe_report_run(lua_State *L);

// These two are safe on any thread and in a signal handler. The first is also a request for a sample.
void observe_request_run_report(lua_State *main_thread);
bool observe_is_in_call(const lua_State *main_thread); // one that began before observe_all_states may not count

#endif
