// What Tycho keeps for a thread on Windows, from when it first needs any of it until the thread ends.
//
// Thread: any.
// Invariant: a record is never freed, but is used again. So a CpuClock, which names one, may outlive its thread.
#ifndef TYCHO_BASE_WINDOWS_THREAD_RECORD_H
#define TYCHO_BASE_WINDOWS_THREAD_RECORD_H

#include "base/thread.h"
#include "base/windows/win32.h"

typedef struct ThreadRecord {
    struct ThreadRecord *next_free;
    Mutex lock; // guards these two
    HANDLE thread;
    uint16_t generation;

    // The thread's own.
    void (*on_exit)(void);
    HANDLE timer; // a watcher has these two, to wake on time
    HANDLE wake_event;
} ThreadRecord;

// The calling thread's. The first returns NULL if it has none, and the second if there is no memory.
ThreadRecord *thread_record_find(void);
ThreadRecord *thread_record_open(void);

// Gives the calling thread's record its timer, if the system has such timers.
void thread_record_add_timer(ThreadRecord *record);

// How far the clocks move at a time, or 0 if they are exact.
int64_t cpu_clock_step_nanoseconds(void);

// Returns the clock's record, with its lock held; or NULL if the thread has ended.
ThreadRecord *thread_record_lock(CpuClock clock);

#endif
