// A state's frame tracers. Their functions are in tycho.h.
//
// Thread: the VM thread.
// Invariant: the VM sends trace events only while some tracer has a frame open.
#ifndef TYCHO_PROFILER_TRACE_TRACER_H
#define TYCHO_PROFILER_TRACE_TRACER_H

#include "profiler/stacks/frame_table.h"

// Keeps the running C function out of every open frame. For the Lua methods of a tracer, before they do anything else.
void tracer_discard_call(lua_State *L);

FrameTable *tracer_frame_table(const TychoTracer *tracer);

#endif
