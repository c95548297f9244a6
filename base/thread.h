// The system's threads, and the ways in which they wait for each other. Each system defines these.
//
// Thread: any.
// Invariant: a deadline is in nanoseconds on the monotonic clock of clock.h.
#ifndef TYCHO_BASE_THREAD_H
#define TYCHO_BASE_THREAD_H

#include "base/clock.h"

#include <stdbool.h>
#include <stdint.h>

// Declare a variable THREAD_LOCAL, and reach the calling thread's copy only through THREAD_OWN. MinGW's gcc keeps
// _Thread_local ones in malloc's memory: it aborts if there is none, and frees them before a DLL's exit handlers run.
#ifdef _WIN32
void *thread_local_find(void *variable);
#define THREAD_LOCAL __attribute__((section(".tls$TYCHO")))
#define THREAD_OWN(variable) (*(__typeof__(variable) *)thread_local_find(&(variable)))
#else
#define THREAD_LOCAL _Thread_local
#define THREAD_OWN(variable) (variable)
#endif

// Not a Lua thread, which is a coroutine.
typedef struct OsThread {
    uintptr_t handle;
} OsThread;

// Starts a thread with every signal blocked, so that the host's handlers stay on the host's threads. `name` has at
// most 15 bytes. Returns false if the system has no thread to give.
bool os_thread_start(OsThread *out, const char *name, void *(*run)(void *), void *argument);

// Never a cancellation point. On Windows, a thread that has yet to begin will then never run its function.
void os_thread_join(OsThread thread);

void os_thread_detach(OsThread thread);
bool os_thread_is_current(OsThread thread);
OsThread os_thread_current(void);
bool os_thread_is_own(void); // whether os_thread_start started the calling thread

// These three are about the calling thread.
void os_thread_sleep(int64_t nanoseconds); // a signal may end it early
void os_thread_yield(void);
long os_thread_count_sleeps(void); // how often it has given up the processor by choice; -1 if that is not known

// Has `on_exit` called when the calling thread ends, unless the process ends first. A process has one such function.
// Returns false if there is no memory.
bool os_thread_call_at_exit(void (*on_exit)(void));

// A thread that watches others, and what the system has granted to it.
typedef struct Watcher {
    bool reads_run_states;
    bool has_one_processor;
    bool can_starve;                // on that processor, it must wait until a short burst of work has ended
    int64_t clock_step_nanoseconds; // how far a CpuClock moves at a time, or 0 if it is exact

    // The system's own, for the thread that it looked at last.
    CpuClock thread;
    int files[4];
} Watcher;

// Makes the calling thread one that wakes on time. It may lose all its descriptors. Granting nothing will do.
Watcher watcher_begin(void);

typedef enum {
    RUN_STATE_UNKNOWN,
    RUN_STATE_ASLEEP,
    RUN_STATE_RUNNABLE,  // which is one of the next two, or running
    RUN_STATE_DISPLACED, // it was running until the watcher took its processor
    RUN_STATE_QUEUED,    // it was waiting for a processor already
} RunState;

// These two are for a watcher that `reads_run_states`. The first gives one of the first three states. The second is
// slower, and gives one of the last three, for a runnable thread that is not running.
RunState watcher_read_run_state(Watcher *watcher, CpuClock thread);
RunState watcher_explain_wait(Watcher *watcher, CpuClock thread);

typedef struct BlockedRegisters {
    uintptr_t instruction_pointer;
    uintptr_t stack_pointer;
} BlockedRegisters;

// Likewise. Returns false if the thread is not blocked, or if the system does not say.
bool watcher_read_registers(Watcher *watcher, CpuClock thread, BlockedRegisters *out);

// Sets whether pthread_cancel may end the calling thread, and returns the setting before.
bool os_thread_set_cancellable(bool is_cancellable);

// Keeps the host's signal handlers off the calling thread, from the first of these until the second.
typedef struct SignalMask {
    uint64_t words[16];
} SignalMask;

void os_thread_block_signals(SignalMask *out_outer);
void os_thread_restore_signals(const SignalMask *outer);

// Delivers a signal to the calling thread, even if the thread has blocked it.
void os_thread_raise_signal(int signal_number);

// Whether the calling thread has blocked the signal. Safe in a signal handler.
bool os_thread_blocks_signal(int signal_number);

// Names the calling thread, in at most 15 bytes. It may do nothing.
void os_thread_set_name(const char *name);

// For a thread of Tycho's: whether only Tycho's are left, which must then end so that the process does. False if that
// is not known.
bool os_host_threads_have_ended(void);

// Room for the system's own object, which keeps the system's headers out of ours.
typedef struct OsStorage {
    uint64_t words[8];
} OsStorage;

// A zeroed one is unlocked, and none needs to be destroyed. docs/architecture.md gives the order of all locks.
typedef struct Mutex {
    OsStorage storage;
} Mutex;

void mutex_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);

// Returns false once the deadline has passed. For code that runs in exit(), which a signal handler may call on a thread
// that holds the lock.
bool mutex_lock_until(Mutex *mutex, int64_t deadline);

// A forked child initializes it again, since it lacks the threads that were waiting.
typedef struct Condition {
    OsStorage storage;
} Condition;

void condition_init(Condition *condition);
void condition_destroy(Condition *condition);
void condition_wake_all(Condition *condition);

// These let go of the mutex meanwhile, and may return early. The second returns false once the deadline has passed.
void condition_wait(Condition *condition, Mutex *mutex);
bool condition_wait_until(Condition *condition, Mutex *mutex, int64_t deadline);

// It starts at zero. A signal handler may post.
typedef struct Semaphore {
    OsStorage storage;
} Semaphore;

void semaphore_init(Semaphore *semaphore);
void semaphore_post(Semaphore *semaphore);
void semaphore_wait_until(Semaphore *semaphore, int64_t deadline); // it may return early
void semaphore_take(Semaphore *semaphore);                         // only Windows has this, for its handler of Ctrl-C

// Start it zeroed.
typedef struct Once {
    uint64_t storage[2];
} Once;

// Calls `function` the first time. Other callers wait until it has returned.
void once_run(Once *once, void (*function)(void));

#endif
