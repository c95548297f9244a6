// The thread that acts on signals, and on exit(), whatever the VM thread is doing.
//
// Thread: any.
// Invariant: the signal thread itself writes no file and calls none of the host's code. It starts tasks for that, so it
// is always free to end the process.
#ifndef TYCHO_SESSION_SIGNAL_THREAD_H
#define TYCHO_SESSION_SIGNAL_THREAD_H

#include "base/thread.h"

typedef struct SignalListener {
    // An ending signal has arrived. In its handler.
    void (*ending_signal_caught)(void);

    // Then on the signal thread. The signal kills the process when this returns.
    void (*finish_for_signal)(void);

    // On the signal thread, when `exiting_thread` is in exit(), or when the host has no thread left.
    void (*finish_for_exit)(OsThread exiting_thread);

    // In a task, one call at a time.
    void (*watched_signal_arrived)(int signal_number);
} SignalListener;

// Starts the thread unless it runs, and catches the ending signals. Returns false if the system has no thread to give.
bool signal_thread_start(const SignalListener *listener);

void signal_thread_watch(int signal_number);

// Catches again, at once, the signals that have been given their default action.
void signal_thread_catch_again(void);

// For the listener, on the signal thread: waits until every task has ended or stalled.
void signal_thread_await_tasks(void);

// For an exit handler: has the thread call `finish_for_exit`, and waits unless the thread stalls. Returns false if
// there is no thread. It takes no lock and does not allocate, so it is safe in a signal handler.
bool signal_thread_finish_for_exit(void);

// For fork(). Until the child starts the thread again, ending signals kill it at once and watched ones wait.
void signal_thread_lock(void);
void signal_thread_reset_in_child(void);
void signal_thread_unlock(void);

#endif
