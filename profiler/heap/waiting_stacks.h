// Samples of malloc that wait for their Lua frames.
//
// Malloc is no place to read a Lua stack: the state may be running on another thread by now, or its profiler may be the
// caller. So such a sample goes to a site of its own with its C frames only, and moves at the VM's next poll. The Lua
// stack cannot change before that.
//
// Thread: any that holds the lock for malloc's samples.
#ifndef TYCHO_PROFILER_HEAP_WAITING_STACKS_H
#define TYCHO_PROFILER_HEAP_WAITING_STACKS_H

#include "base/thread.h"
#include "profiler/heap/ledger.h"
#include "profiler/unwind/machine_stack.h"

typedef struct WaitingStack {
    uint32_t site;
    uint32_t final_site; // `site` until that is known
    uint64_t hash;       // of the tag and the C stack
    HeapTag tag;
    OsThread thread;
    char *machine; // as much of a MachineStack as it uses
    size_t machine_bytes;
    size_t machine_capacity;
} WaitingStack;

// An empty one is all zeros.
typedef struct WaitingStacks {
    WaitingStack *stacks;
    uint32_t count;
    uint32_t used_count; // of the stacks that own a `machine`; those past `count` keep theirs for the next sample
    uint32_t capacity;
    AddressMap indexes; // by site
    uint32_t *slots;    // of the samples
    uint32_t slot_count;
    uint32_t slot_capacity;
} WaitingStacks;

// Lists a site that is apart, unless it is listed, and makes room for one more sample. Returns false if there is none.
bool waiting_stacks_add(WaitingStacks *waiting, uint32_t site, uint64_t hash, HeapTag tag, const MachineStack *machine);
void waiting_stacks_add_sample(WaitingStacks *waiting, HeapLedger *ledger, uint32_t slot);

void waiting_stacks_copy_machine(const WaitingStack *stack, MachineStack *out);

// Moves the counts and the samples to their final sites, and empties the lists. Short ones keep their memory, since
// most polls find one sample.
void waiting_stacks_finish(WaitingStacks *waiting, HeapLedger *ledger);

// For a ledger that is cleared or closed.
void waiting_stacks_clear(WaitingStacks *waiting);

#endif
