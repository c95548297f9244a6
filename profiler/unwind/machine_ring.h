// Carries C stacks out of the signal handler that read them.
//
// Thread: a handler on the VM thread pushes. Whoever holds the profiler's lock pops.
// Invariant: it counts the slots that have ever been pushed, so a count marks a moment between two stacks.
#ifndef TYCHO_PROFILER_UNWIND_MACHINE_RING_H
#define TYCHO_PROFILER_UNWIND_MACHINE_RING_H

#include "profiler/unwind/machine_stack.h"

typedef struct MachineRing MachineRing;

// Returns NULL if there is no memory. Free it with free().
MachineRing *machine_ring_create(void);

// `microseconds` is the CPU time that the stack stands for. Returns false, having done nothing, if there is no room.
bool machine_ring_push(MachineRing *ring, const MachineStack *stack, uint32_t microseconds);

// These two are for any thread.
uint64_t machine_ring_count_pushed(const MachineRing *ring);
bool machine_ring_is_half_full(const MachineRing *ring);

// Returns the next stack of those from before the count `end`, or NULL. It lasts until the next call.
const MachineStack *machine_ring_pop(MachineRing *ring, uint64_t end, uint32_t *out_microseconds);

#endif
