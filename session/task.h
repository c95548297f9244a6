// Lets one thread wait for the work of others without waiting forever. A task is such work: marking a heap, or writing
// a file or a report. It may block for good on a pipe, in the host's source callback, or on a lock whose holder a
// signal handler has interrupted. So nobody waits for a task that has stalled.
//
// Thread: any. The lock inside is held only briefly, and no other is taken under it.
#ifndef TYCHO_SESSION_TASK_H
#define TYCHO_SESSION_TASK_H

#include "base/clock.h"
#include "base/thread.h"

#include <stdatomic.h>

// A task has stalled once it has written nothing and hardly computed for this long. It may recover.
#define TASK_STALL_NANOSECONDS (INT64_C(2) * NANOSECONDS_PER_SECOND)

// Tells how long something has made no progress, for a thread that polls it. Start it zeroed.
typedef struct StallTimer {
    int64_t last_poll_nanoseconds;
    int64_t idle_nanoseconds;
} StallTimer;

// Returns whether it has stalled.
bool stall_timer_poll(StallTimer *timer, bool has_progressed);

// Sleeps between two polls.
void task_pause(void);

// The fields are for task.c.
typedef struct Task Task;
struct Task {
    Task *next;
    Task *outer; // the one that its thread was in before
    OsThread thread;
    CpuClock clock;
    bool was_cancellable;
    bool has_begun;
    bool is_abandoned;
    atomic_bool has_written;
    int64_t cpu_nanoseconds; // when it last made progress
    StallTimer timer;
};

// These three are about the calling thread, which cannot be cancelled during a task.
void task_begin(Task *task);
void task_end(Task *task);
void task_note_write(void);

// Runs `run` as a task on a new thread, or on this one if the system has none to give.
void task_spawn(void (*run)(void));

// Whether the calling thread is inside a task.
bool task_is_running_here(void);

// The tasks of this thread will never go on, since it has called exit() from inside them.
void tasks_abandon(OsThread thread);

// Whether another thread has a task that has not stalled. Call it between pauses.
bool tasks_are_progressing(void);

// For fork(). The child forgets the tasks of the threads that it lacks.
void tasks_lock(void);
void tasks_reset_in_child(void);
void tasks_unlock(void);

#endif
