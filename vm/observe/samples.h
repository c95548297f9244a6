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
} SamplePoint;

typedef void (*SampleCallback)(void *context, const SamplePoint *point);

void observe_set_sample_callback(Observation *observation, SampleCallback callback, void *context);

// Safe on any thread and in a signal handler.
void observe_request_sample(Observation *observation);

// Forgets a request that has not been answered yet.
void observe_cancel_sample(Observation *observation);

// Whether the state is in the stress mode that samples at every instruction.
bool observe_wants_every_sample(lua_State *L);

// The C function that the VM entered last, or NULL if control is with the host. Safe on any thread.
lua_CFunction observe_entered_function(const Observation *observation);

#endif
