// The ticks of a native recording that have their C stack, and wait for their Lua stack. Those of one kind with the
// same C stack make a group, so a host that runs no Lua for hours needs no more memory than its profile does.
//
// Thread: whoever holds the profiler's lock.
#ifndef TYCHO_PROFILER_CPU_MACHINE_GROUPS_H
#define TYCHO_PROFILER_CPU_MACHINE_GROUPS_H

#include "base/address_map.h"
#include "profiler/cpu/tick_ring.h"
#include "profiler/cpu/waiting_ticks.h"
#include "profiler/stacks/mixed_stack.h"
#include "profiler/stacks/stack_table.h"

typedef struct MachineGroup {
    StackId stack;
    TickKind kind;
    WaitingTicks ticks;
} MachineGroup;

typedef struct MachineGroups {
    MachineGroup *groups;
    uint32_t count;
    uint32_t capacity;
    AddressMap indexes; // by stack and kind
    StackTable *stacks; // of addresses, innermost first, with their marks for lines; may be NULL

    // Not cleared. The last two hold what machine_groups_merge has written.
    AddressStack addresses;
    FrameId frames[MAX_SAMPLED_FRAMES + MAX_MERGED_FRAMES];
    int32_t lines[MAX_SAMPLED_FRAMES + MAX_MERGED_FRAMES];
} MachineGroups;

// Returns NULL if there is no memory.
MachineGroups *machine_groups_create(void);
void machine_groups_destroy(MachineGroups *groups); // NULL is allowed
void machine_groups_clear(MachineGroups *groups);

// Finds or adds one. Returns NULL if there is no room.
MachineGroup *machine_groups_find(MachineGroups *groups, FrameTable *frames, const MachineStack *stack, TickKind kind);

// Merges a group's stack with Lua's, and returns the number of frames. If `group` is NULL, the C stack is not known.
uint32_t machine_groups_merge(MachineGroups *groups, const FrameTable *frames, const MachineGroup *group,
                              const Record *lua);

#endif
