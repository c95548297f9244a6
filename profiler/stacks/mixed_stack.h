// Puts a C stack and a Lua stack together, in the order in which their functions called each other.
//
// Each Lua frame that was called from C knows the place on the C stack where that happened. The C frames between two
// such places were called by the last Lua frame between them.
//
// Thread: as each function says.
// Invariants:
//   - A machine frame enters a stack as an *address*, which is a frame with no name yet. machine_names.h names it.
//   - Wherever frames of either kind are not known, there is a FRAME_TRUNCATED.
#ifndef TYCHO_PROFILER_STACKS_MIXED_STACK_H
#define TYCHO_PROFILER_STACKS_MIXED_STACK_H

#include "profiler/stacks/stack_capture.h"
#include "profiler/unwind/machine_stack.h"

// As stack_capture, with the frames of `machine` among Lua's. The Lua stack must not have changed since that was read.
// It may call malloc, and takes the frame table's lock. The request's `skip` must be 0.
uint32_t mixed_stack_capture(CodeMap *code_map, lua_State *L, const MachineStack *machine, StackRequest request,
                             FrameId *frames, int32_t *lines);

// The same on any thread, for a C stack that has no Lua in it. The array needs room for `max_depth + 1`.
uint32_t mixed_stack_without_lua(FrameTable *table, const MachineStack *machine, uint32_t max_depth, FrameId *frames);

// ---- In steps, for a C stack that waits for its Lua stack. On any thread. ----

enum {
    MAX_ADDRESS_FRAMES = MAX_MACHINE_FRAMES + 1,
    MAX_MERGED_FRAMES = 2 * MAX_ADDRESS_FRAMES + 3, // beyond the Lua stack's own
    ADDRESS_CALLS_TYCHO = NO_STACK_POSITION << 1,
};

// A MachineStack as frame ids, innermost first. If it was cut, the last is FRAME_TRUNCATED.
typedef struct AddressStack {
    uint32_t count;
    FrameId frames[MAX_ADDRESS_FRAMES];
    int32_t marks[MAX_ADDRESS_FRAMES]; // a StackPosition, and perhaps ADDRESS_CALLS_TYCHO
} AddressStack;

void address_stack_read(FrameTable *table, const MachineStack *machine, AddressStack *out);

// As stack_capture_with_positions gives it.
typedef struct LuaStack {
    const FrameTable *table;
    uint32_t count;
    const FrameId *frames;
    const int32_t *lines;
    const StackPosition *positions;
    bool is_collecting; // FRAME_COLLECTOR is to be added, above any C code that the collector has called
} LuaStack;

// Writes the frames outermost first, and returns how many. The arrays need room for `lua->count + MAX_MERGED_FRAMES`.
uint32_t mixed_stack_merge(const LuaStack *lua, const AddressStack *machine, FrameId *frames, int32_t *lines);

#endif
