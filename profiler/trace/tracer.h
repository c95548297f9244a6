// A state's frame tracers. Their functions are in tycho.h.
//
// Thread: the VM thread.
// Invariant: the VM sends trace events only while some tracer has a frame open.
#ifndef TYCHO_PROFILER_TRACE_TRACER_H
#define TYCHO_PROFILER_TRACE_TRACER_H

#include "profiler/stacks/frame_table.h"

// Keeps the running C function out of every open frame. For the Lua methods of a tracer, before they do anything else.
void tracer_discard_call(lua_State *L);

// Whether any of the state's tracers has a frame open.
bool tracer_is_in_frame(lua_State *L);

// As Tycho_BeginZone. With `is_for_caller`, the zone is in the function that called the running one. Returns a number
// that tells this zone from the others, or 0 between frames.
uint32_t tracer_begin_zone(lua_State *L, const char *name, bool is_for_caller);

// As Tycho_EndZone. Unless `serial` is 0, only the zone with that number matches.
bool tracer_end_zone(lua_State *L, const char *name, uint32_t serial);

FrameTable *tracer_frame_table(const TychoTracer *tracer);

#endif
