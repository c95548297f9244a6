// Reports calls, returns, coroutine switches and collections as they happen.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_OBSERVE_TRACE_EVENTS_H
#define TYCHO_VM_OBSERVE_TRACE_EVENTS_H

#include "vm/events/observed_event.h"
#include "vm/observe/observation.h"

// It may only read the stack.
typedef void (*TraceCallback)(void *context, lua_State *L, ObservedEvent event);

// Reports every call and return from now on. NULL stops that, and its cost.
void observe_set_trace_callback(Observation *observation, TraceCallback callback, void *context);

#endif
