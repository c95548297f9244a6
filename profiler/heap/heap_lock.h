// Takes the locks that guard a heap recording: its profiler's, and then the process's one for what is sampled of
// malloc.
//
// Thread: any.
// Invariant: malloc and free take the second, whatever their thread holds. So its holder waits for no other lock, and
// its own allocations are not sampled.
#ifndef TYCHO_PROFILER_HEAP_HEAP_LOCK_H
#define TYCHO_PROFILER_HEAP_HEAP_LOCK_H

#include "base/thread.h"

extern Mutex native_heap_lock;

// A signal handler that called exit() under a lock would leave the recordings unreadable. Holding signals back takes
// two system calls, which is too much only where nearly every allocation is sampled.
static inline bool heap_lock_affords_signals(uint64_t interval_bytes) {
    enum { MIN_INTERVAL_BYTES = 1024 };
    return interval_bytes >= MIN_INTERVAL_BYTES;
}

// Fill in the first three.
typedef struct HeapLock {
    Mutex *profiler_lock; // or NULL
    bool takes_native;
    bool blocks_signals;
    SignalMask outer;
} HeapLock;

void heap_lock_take(HeapLock *lock);
void heap_lock_release(const HeapLock *lock);

#endif
