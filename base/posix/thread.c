// The part of thread.h that is the same on Linux and macOS.
#include "base/thread.h"

#include "base/os.h"
#include "base/posix/own_threads.h"
#include "base/posix/timespec.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(Mutex) && sizeof(pthread_cond_t) <= sizeof(Condition) &&
                   sizeof(pthread_once_t) <= sizeof(Once),
               "thread.h has too little room");

bool os_thread_set_cancellable(bool is_cancellable) {
    int before;
    pthread_setcancelstate(is_cancellable ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE, &before);
    return before == PTHREAD_CANCEL_ENABLE;
}

void os_thread_block_signals(SignalMask *out_outer) {
    _Static_assert(sizeof(sigset_t) <= sizeof(SignalMask), "thread.h has too little room");
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, (sigset_t *)out_outer);
}

void os_thread_restore_signals(const SignalMask *outer) {
    pthread_sigmask(SIG_SETMASK, (const sigset_t *)outer, NULL);
}

atomic_uint own_thread_count;

static void forget_own_threads(void) {
    own_thread_count = 0;
}

void os_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(NULL, NULL, forget_own_threads);
    pthread_atfork(before, in_parent, in_child);
}

// The VM alone starts no thread.
#ifdef TYCHO_HAVE_PROFILER

typedef struct ThreadStart {
    const char *name;
    void *(*run)(void *);
    void *argument;
    Mutex lock;
    Condition has_changed;
    bool has_begun;
} ThreadStart;

static _Thread_local bool is_own_thread;

bool os_thread_is_own(void) {
    return is_own_thread;
}

// Naming another thread would take a descriptor.
static void *begin_thread(void *argument) {
    ThreadStart *start = argument;
    void *(*run)(void *) = start->run;
    argument = start->argument;
    os_thread_set_name(start->name);
    is_own_thread = true;
    own_thread_count++;
    mutex_lock(&start->lock);
    start->has_begun = true;
    condition_wake_all(&start->has_changed);
    mutex_unlock(&start->lock);
    void *result = run(argument);
    own_thread_count--;
    return result;
}

// It waits for the thread to begin. Until then ASan allocates for it, and a child that the host forked would deadlock.
bool os_thread_start(OsThread *out, const char *name, void *(*run)(void *), void *argument) {
    ThreadStart start = {.name = name, .run = run, .argument = argument};
    condition_init(&start.has_changed);
    SignalMask outer;
    os_thread_block_signals(&outer);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, begin_thread, &start);
    os_thread_restore_signals(&outer);
    bool was_cancellable = os_thread_set_cancellable(false);
    mutex_lock(&start.lock);
    while (error == 0 && !start.has_begun) condition_wait(&start.has_changed, &start.lock);
    mutex_unlock(&start.lock);
    condition_destroy(&start.has_changed);
    os_thread_set_cancellable(was_cancellable);
    if (error == 0) out->handle = (uintptr_t)thread;
    return error == 0;
}

#endif

void os_thread_join(OsThread thread) {
    bool was_cancellable = os_thread_set_cancellable(false);
    pthread_join((pthread_t)thread.handle, NULL);
    os_thread_set_cancellable(was_cancellable);
}

void os_thread_detach(OsThread thread) {
    pthread_detach((pthread_t)thread.handle);
}

bool os_thread_is_current(OsThread thread) {
    return pthread_equal((pthread_t)thread.handle, pthread_self());
}

OsThread os_thread_current(void) {
    return (OsThread){(uintptr_t)pthread_self()};
}

void os_thread_sleep(int64_t nanoseconds) {
    struct timespec time = to_timespec(nanoseconds);
    nanosleep(&time, NULL);
}

void os_thread_raise_signal(int signal_number) {
    sigset_t signals, outer;
    sigemptyset(&signals);
    sigaddset(&signals, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &signals, &outer);
    raise(signal_number);
    pthread_sigmask(SIG_SETMASK, &outer, NULL);
}

void os_thread_yield(void) {
    sched_yield();
}

static pthread_key_t exit_key;
static bool has_exit_key;
static _Atomic(void (*)(void)) exit_callback;

static void call_exit_callback(void *unused) {
    (void)unused;
    atomic_load (&exit_callback)();
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, call_exit_callback) == 0;
}

bool os_thread_call_at_exit(void (*on_exit)(void)) {
    static Once once;
    exit_callback = on_exit;
    once_run(&once, create_exit_key);
    return has_exit_key && pthread_setspecific(exit_key, &exit_key) == 0;
}

bool os_thread_blocks_signal(int signal_number) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, signal_number) == 1;
}

void mutex_unlock(Mutex *mutex) {
    pthread_mutex_unlock((pthread_mutex_t *)mutex);
}

void condition_destroy(Condition *condition) {
    pthread_cond_destroy((pthread_cond_t *)condition);
}

void condition_wake_all(Condition *condition) {
    pthread_cond_broadcast((pthread_cond_t *)condition);
}

void condition_wait(Condition *condition, Mutex *mutex) {
    pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex);
}
