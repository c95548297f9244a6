// Counts the stacks that reach each marked line, and prints the hottest once a second and at the end.
//
// Thread: shots are taken on the VM thread, and printed by a thread of the state's own. The profiler's lock guards the
// counts, and is not held while writing to stderr, so a full pipe never stalls the program.
// Invariant: a stalled stderr delays lua_close and exit() by a few seconds at most, and loses the report.
#ifndef TYCHO_PROFILER_SHOTS_STACK_SHOTS_H
#define TYCHO_PROFILER_SHOTS_STACK_SHOTS_H

#include "tycho.h"

// Like Tycho_TakeStackShot, for a C function that Lua called: the site is the line that called it, and frame 1 is the
// function that the line is in.
TychoStatus stack_shots_take_for_caller(lua_State *L, const TychoStackShotOptions *options);

#endif
