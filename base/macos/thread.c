// The part of thread.h that base/posix/thread.c leaves to macOS.
#include "base/thread.h"

#include "base/posix/own_threads.h"
#include "base/posix/timespec.h"

#include <libproc.h>
#include <mach/mach.h>
#include <pthread.h>
#include <pthread/qos.h>
#include <unistd.h>

// ---- Threads ----

long os_thread_count_sleeps(void) {
    return -1;
}

void os_thread_set_name(const char *name) {
    pthread_setname_np(name);
}

bool os_host_threads_have_ended(void) {
    struct proc_taskinfo process;
    unsigned own_count = own_thread_count;
    return proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &process, sizeof process) == (int)sizeof process &&
           (unsigned)process.pti_threadnum == own_count && own_thread_count == own_count;
}

// The system puts timers off, to gather them, and least for this class of thread. The CPU time of a thread that is on
// another processor is brought up to date only when it enters the kernel, which may be at the end of its time slice.
Watcher watcher_begin(void) {
    enum { SLICE_NANOSECONDS = 10 * NANOSECONDS_PER_MILLISECOND };
    pthread_set_qos_class_self_np(QOS_CLASS_USER_INTERACTIVE, 0);
    return (Watcher){.has_one_processor = sysconf(_SC_NPROCESSORS_ONLN) == 1,
                     .clock_step_nanoseconds = SLICE_NANOSECONDS};
}

RunState watcher_read_run_state(Watcher *watcher, CpuClock thread) {
    (void)watcher, (void)thread;
    return RUN_STATE_UNKNOWN;
}

RunState watcher_explain_wait(Watcher *watcher, CpuClock thread) {
    (void)watcher, (void)thread;
    return RUN_STATE_RUNNABLE;
}

bool watcher_read_registers(Watcher *watcher, CpuClock thread, BlockedRegisters *out) {
    (void)watcher, (void)thread, (void)out;
    return false;
}

// ---- Locks and waits ----

// A mutex or a once that is initialized statically is a signature followed by zeros. The library then replaces the
// signature, but never by zero. So this turns a zeroed one into that, whichever threads try at once.
static void sign(long *signature, long initial) {
    long zero = 0;
    if (__atomic_load_n(signature, __ATOMIC_ACQUIRE) == 0)
        __atomic_compare_exchange_n(signature, &zero, initial, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static pthread_mutex_t *prepare_mutex(Mutex *mutex) {
    static const pthread_mutex_t initial = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_t *prepared = (pthread_mutex_t *)mutex;
    sign(&prepared->__sig, initial.__sig);
    return prepared;
}

void mutex_lock(Mutex *mutex) {
    pthread_mutex_lock(prepare_mutex(mutex));
}

// There is no pthread_mutex_timedlock.
bool mutex_lock_until(Mutex *mutex, int64_t deadline) {
    while (pthread_mutex_trylock(prepare_mutex(mutex)) != 0) {
        if (clock_now_nanoseconds() >= deadline) return false;
        os_thread_sleep(NANOSECONDS_PER_MILLISECOND / 2);
    }
    return true;
}

void once_run(Once *once, void (*function)(void)) {
    static const pthread_once_t initial = PTHREAD_ONCE_INIT;
    pthread_once_t *prepared = (pthread_once_t *)once;
    sign(&prepared->__sig, initial.__sig);
    pthread_once(prepared, function);
}

void condition_init(Condition *condition) {
    pthread_cond_init((pthread_cond_t *)condition, NULL);
}

// At least a nanosecond, since a wait for no time would not let go of the mutex.
static struct timespec time_until(int64_t deadline) {
    int64_t left = deadline - clock_now_nanoseconds();
    return to_timespec(left > 0 ? left : 1);
}

// A condition's own deadlines are on the calendar's clock, which can jump.
bool condition_wait_until(Condition *condition, Mutex *mutex, int64_t deadline) {
    struct timespec left = time_until(deadline);
    return pthread_cond_timedwait_relative_np((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, &left) == 0 &&
           clock_now_nanoseconds() < deadline;
}

// sem_init always fails here. A Mach semaphore takes no descriptor, and a signal handler may post it. It is never
// given back, since a process makes only one, and a forked child does not inherit it.
static semaphore_t *port_of(Semaphore *semaphore) {
    return (semaphore_t *)semaphore;
}

void semaphore_init(Semaphore *semaphore) {
    if (semaphore_create(mach_task_self(), port_of(semaphore), SYNC_POLICY_FIFO, 0) != KERN_SUCCESS)
        *port_of(semaphore) = SEMAPHORE_NULL;
}

void semaphore_post(Semaphore *semaphore) {
    semaphore_signal(*port_of(semaphore));
}

void semaphore_wait_until(Semaphore *semaphore, int64_t deadline) {
    struct timespec left = time_until(deadline);
    mach_timespec_t timeout = {(unsigned)left.tv_sec, (clock_res_t)left.tv_nsec};
    // Without a semaphore, the caller finds its work at the deadline.
    if (semaphore_timedwait(*port_of(semaphore), timeout) == KERN_INVALID_ARGUMENT) nanosleep(&left, NULL);
}
