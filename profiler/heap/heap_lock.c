// See heap_lock.h.
#include "profiler/heap/heap_lock.h"

#include "profiler/malloc/malloc_sampler.h"

Mutex native_heap_lock;

void heap_lock_take(HeapLock *lock) {
    if (lock->blocks_signals) os_thread_block_signals(&lock->outer);
    if (lock->profiler_lock != NULL) mutex_lock(lock->profiler_lock);
    if (!lock->takes_native) return;
    malloc_sampler_pause();
    mutex_lock(&native_heap_lock);
}

void heap_lock_release(const HeapLock *lock) {
    if (lock->takes_native) {
        mutex_unlock(&native_heap_lock);
        malloc_sampler_resume();
    }
    if (lock->profiler_lock != NULL) mutex_unlock(lock->profiler_lock);
    if (lock->blocks_signals) os_thread_restore_signals(&lock->outer);
}
