// Samples what the whole process takes from malloc, its relatives and operator new, while anyone subscribes.
//
// Lua's heaps and Tycho's own memory are left out. With no subscriber nothing is patched, and nothing is paid.
//
// Thread: any.
// Invariant: at an interval of I, a block of B bytes is a sample with the chance 1 - exp(-B / I), whatever came before.
#ifndef TYCHO_PROFILER_MALLOC_MALLOC_SAMPLER_H
#define TYCHO_PROFILER_MALLOC_MALLOC_SAMPLER_H

#include "profiler/unwind/machine_stack.h"

// Never 0. Unlike an address, it is not given to another block before on_free has been called for this one.
typedef uint64_t MallocBlockId;

typedef struct MallocSample {
    MallocBlockId block;
    size_t bytes;
    double max_interval_bytes; // it is a sample for exactly those whose interval is at most this
    const MachineStack *stack;
} MallocSample;

// Both are called inside malloc or free, on any of the host's threads and on several at once. A realloc is a free and
// then an allocation. They may use malloc, which is not sampled meanwhile, and need not keep errno. The host's signals
// are held back, unless an interval is under 1 KiB. A call may still come just after the last subscriber has left.
//
// Neither is called during a fork.
//
// The thread may hold any lock, the loader's too, so they must not call the loader. Any lock that they take must be one
// whose holders wait for nothing else, and allocate only by calling malloc, calloc, realloc or strdup themselves, or
// while paused.
typedef struct MallocListener {
    bool (*on_sample)(const MallocSample *sample); // returns whether on_free is to be called for the block
    void (*on_free)(MallocBlockId block);
} MallocListener;

typedef struct MallocSubscription {
    uint64_t interval_bytes;
    struct MallocSubscription *next;
} MallocSubscription;

// Has `listener` hear of samples at the smallest interval of any subscription. A process has one listener, in static
// memory. A forked child keeps the subscriptions. Call these two without any lock, since they wait for the loader's.
// Returns false, having done nothing, if malloc cannot be sampled on this system.
bool malloc_sampler_subscribe(MallocSubscription *subscription, uint64_t interval_bytes,
                              const MallocListener *listener);

// After the last one, the blocks that are still live are forgotten, with no call of on_free.
void malloc_sampler_unsubscribe(MallocSubscription *subscription);

// Between these two, what the calling thread allocates is not sampled. They nest. They are for Tycho's calls of other
// libraries, such as libdw; its own calls of malloc, and its own threads, are left out anyway.
void malloc_sampler_pause(void);
void malloc_sampler_resume(void);

#endif
