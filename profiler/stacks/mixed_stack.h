// Puts a C stack and a Lua stack together, in the order in which their functions called each other.
//
// Thread: as each function says.
// Invariant: a machine frame enters a stack as an *address*, which is a frame with no name yet. machine_names.h names
// it.
#ifndef TYCHO_PROFILER_STACKS_MIXED_STACK_H
#define TYCHO_PROFILER_STACKS_MIXED_STACK_H

#include "profiler/stacks/stack_capture.h"
#include "profiler/unwind/machine_stack.h"

// As stack_capture, with the frames of `machine` among Lua's. The Lua stack must not have changed since that was read.
// It may call malloc, and takes the frame table's lock.
uint32_t mixed_stack_capture(CodeMap *code_map, lua_State *L, const MachineStack *machine, StackRequest request,
                             FrameId *frames, int32_t *lines);

// The same on any thread, for a C stack that has no Lua in it. The array needs room for `max_depth + 1`.
uint32_t mixed_stack_without_lua(FrameTable *table, const MachineStack *machine, uint32_t max_depth, FrameId *frames);

#endif
