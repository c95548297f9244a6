// Turns signals into calls on a thread of our own, where files can be written whatever the VM thread is doing.
//
// Thread: callers hold one lock of their own around these functions.
// Invariants:
//   - An ending signal is caught only where it would have killed the process, and in the end it does.
//   - A handler that the host had for a watched signal is still called.
#ifndef TYCHO_SESSION_SIGNAL_THREAD_H
#define TYCHO_SESSION_SIGNAL_THREAD_H

#include "tycho.h"

typedef struct SignalListener {
    void (*on_ending_in_handler)(void); // must be safe in a signal handler
    void (*on_ending)(void);            // on the thread; the process is killed when it returns
    void (*on_watched)(int signal_number);
} SignalListener;

// Starts the thread unless it runs, and catches SIGINT, SIGTERM, SIGHUP and SIGPIPE where their action is the default.
TychoStatus signal_thread_start(const SignalListener *listener);

void signal_thread_watch(int signal_number);

// These two need no lock.
bool signal_thread_is_ending(void);

// If an ending signal has come, lets it take its course now.
void signal_thread_finish_ending(void);

// Until the thread is started again, ending signals kill at once and watched ones wait.
void signal_thread_reset_in_child(void);

#endif
