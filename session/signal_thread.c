// See signal_thread.h.
#include "session/signal_thread.h"

#include "base/host_process.h"
#include "session/signal_handlers.h"
#include "session/task.h"

#include <stddef.h>

// How often the thread looks for what wakes nobody: a signal's action being reset, and the host's last thread ending.
enum { CHECK_INTERVAL_NANOSECONDS = 250 * NANOSECONDS_PER_MILLISECOND };

static Mutex lock; // guards starting the thread, and changes to the signals' actions
static const SignalListener *listener;
static Semaphore wake;
static atomic_bool has_thread;
static atomic_bool is_handling_arrivals;

static _Atomic(OsThread) exiting_thread;
static atomic_bool is_exit_waiting;
static atomic_bool has_polled; // shows the exiting thread that the signal thread is not blocked

static void notify(void) {
    if (signal_handlers_is_ending()) listener->ending_signal_caught();
    semaphore_post(&wake);
}

static void handle_arrivals(void) {
    for (int number; (number = signal_handlers_take_arrival()) != 0;) listener->watched_signal_arrived(number);
    atomic_store(&is_handling_arrivals, false);
    semaphore_post(&wake);
}

void signal_thread_await_tasks(void) {
    for (;; task_pause()) {
        atomic_store(&has_polled, true);
        // The exiting thread may be in a signal handler, which has interrupted one of its tasks.
        if (atomic_load(&is_exit_waiting)) tasks_abandon(atomic_load(&exiting_thread));
        if (!tasks_are_progressing()) return;
    }
}

void signal_thread_catch_again(void) {
    mutex_lock(&lock);
    signal_handlers_reinstall();
    mutex_unlock(&lock);
}

static void *serve(void *unused) {
    while (!os_host_threads_have_ended()) {
        semaphore_wait_until(&wake, clock_now_nanoseconds() + CHECK_INTERVAL_NANOSECONDS);
        if (signal_handlers_have_arrivals() && !atomic_exchange(&is_handling_arrivals, true)) {
            task_spawn(handle_arrivals);
        }
        if (signal_handlers_is_ending()) {
            listener->finish_for_signal();
            signal_handlers_deliver_ending();
        } else if (atomic_load(&is_exit_waiting)) {
            listener->finish_for_exit(atomic_load(&exiting_thread));
            if (!signal_handlers_is_ending()) atomic_store(&is_exit_waiting, false);
        } else {
            signal_thread_catch_again();
        }
    }
    // A process ends with its last thread, and this one must not keep it alive.
    listener->finish_for_exit(os_thread_current());
    atomic_store(&has_thread, false);
    return unused;
}

bool signal_thread_start(const SignalListener *new_listener) {
    mutex_lock(&lock);
    if (listener == NULL) {
        semaphore_init(&wake);
        listener = new_listener;
    }
    OsThread thread;
    if (!atomic_load(&has_thread) && os_thread_start(&thread, "tycho-signals", serve, NULL)) {
        os_thread_detach(thread);
        atomic_store(&has_thread, true);
    }
    bool is_running = atomic_load(&has_thread);
    if (is_running) signal_handlers_install(notify);
    mutex_unlock(&lock);
    return is_running;
}

void signal_thread_watch(int signal_number) {
    mutex_lock(&lock);
    signal_handlers_watch(signal_number);
    mutex_unlock(&lock);
}

bool signal_thread_finish_for_exit(void) {
    enum { FIRST_PAUSE_NANOSECONDS = 32000 };
    if (!atomic_load(&has_thread) || os_has_killed_other_threads()) return false;
    atomic_store(&exiting_thread, os_thread_current());
    atomic_store(&is_exit_waiting, true);
    semaphore_post(&wake);
    StallTimer timer = {0};
    // It usually has nothing to do, and a whole pause would add to every short run.
    for (int64_t pause = FIRST_PAUSE_NANOSECONDS;
         atomic_load(&is_exit_waiting) && !stall_timer_poll(&timer, atomic_exchange(&has_polled, false));) {
        os_thread_sleep(pause);
        if (pause < NANOSECONDS_PER_MILLISECOND) pause *= 2;
    }
    return true;
}

void signal_thread_lock(void) {
    mutex_lock(&lock);
}

void signal_thread_reset_in_child(void) {
    atomic_store(&has_thread, false);
    atomic_store(&is_handling_arrivals, false);
    atomic_store(&is_exit_waiting, false);
    signal_handlers_reset_in_child();
    if (listener != NULL) semaphore_init(&wake);
}

void signal_thread_unlock(void) {
    mutex_unlock(&lock);
}
