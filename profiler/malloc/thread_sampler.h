// Decides which of a thread's allocations are samples, and tells the listener of them and of their ends.
//
// Thread: each has its own ThreadSampler.
// Invariant: the countdown runs over every allocation that a hook sees. One that is not the program's is dropped only
// if it turns out to be a sample, which keeps the hooks short and does not change the chances of the others.
#ifndef TYCHO_PROFILER_MALLOC_THREAD_SAMPLER_H
#define TYCHO_PROFILER_MALLOC_THREAD_SAMPLER_H

#include "base/portable.h"
#include "profiler/malloc/malloc_sampler.h"

#include <stdatomic.h>

typedef struct ThreadSampler {
    uint64_t total_bytes;
    uint64_t next_sample;    // the allocation that takes the total past this is one
    uint64_t interval_bytes; // with which that was drawn; 0 if it must be drawn again
    uint64_t dropped_at;     // the total after the last sample that was dropped because of who had asked for it
    uint64_t random_state;
    uint32_t pause_depth;
    uint32_t load_checks; // how many more allocations are to look for the library that this thread has opened
    bool is_busy; // in the sampler or its listener, or in fork with their locks; the hooks then only pass calls on
} ThreadSampler;

extern _Thread_local ThreadSampler thread_sampler __attribute__((visibility("hidden")));

// While nobody subscribes, it is NO_SAMPLING.
extern _Atomic uint64_t sampling_interval_bytes __attribute__((visibility("hidden")));
#define NO_SAMPLING UINT64_MAX

void thread_sampler_set_listener(const MallocListener *listener);

ALWAYS_INLINE bool thread_sampler_is_stale(const ThreadSampler *thread) {
    return thread->interval_bytes != atomic_load_explicit(&sampling_interval_bytes, memory_order_relaxed);
}

// Counts a block before it is allocated, if it is sure not to be a sample. Otherwise returns false.
ALWAYS_INLINE bool thread_sampler_pass(ThreadSampler *thread, size_t bytes) {
    if (UNLIKELY(bytes > thread->next_sample - thread->total_bytes || thread_sampler_is_stale(thread))) return false;
    thread->total_bytes += bytes;
    return true;
}

// The rare part of thread_sampler_count.
void thread_sampler_check(void *block, size_t bytes, uintptr_t caller);

// Counts a new block. `caller` is the return address of the call that asked for it, or 0 if that was the program's.
ALWAYS_INLINE void thread_sampler_count(ThreadSampler *thread, void *block, size_t bytes, uintptr_t caller) {
    thread->total_bytes += bytes;
    if (UNLIKELY(thread->total_bytes > thread->next_sample || thread_sampler_is_stale(thread))) {
        thread_sampler_check(block, bytes, caller);
    }
}

// For a block that an inner call has counted. If that was a tail call, its caller seemed to be Tycho's hook.
void thread_sampler_check_again(void *block, size_t bytes, uintptr_t caller);

// Call it before the block is freed, since another thread may be given its address at once.
COLD void thread_sampler_note_free(void *block);

// The same in two steps, for a resize, which may fail. The first gives 0 for a block that is not watched. After any
// other result, call one of the next two.
COLD MallocBlockId thread_sampler_take(void *block);
COLD void thread_sampler_report_free(MallocBlockId id);
COLD void thread_sampler_put_back(void *block, MallocBlockId id);

// Tells the listener of the frees that a fork has held up.
void thread_sampler_report_deferred(void);

#endif
