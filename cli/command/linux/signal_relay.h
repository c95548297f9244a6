// Passes the signals that `tycho --exec` receives on to its program, unless the program has received them too.
//
// The two share a process group, so that job control works as if the program ran alone. A signal does not say whether
// it was sent to the process or to its group. So a third process, the probe, waits in the group and is asked whether it
// got the signal too.
//
// Thread: the main thread, in a process that has started no other.
#ifndef TYCHO_CLI_COMMAND_LINUX_SIGNAL_RELAY_H
#define TYCHO_CLI_COMMAND_LINUX_SIGNAL_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct SignalRelay {
    sigset_t signals; // those that are relayed, and SIGCHLD
    pid_t program;
    pid_t probe;
    int probe_socket;
} SignalRelay;

// Like fork(). The child gets the caller's signal mask, while the parent blocks the signals from now on. `arguments` is
// main's argv.
pid_t signal_relay_fork(SignalRelay *out, char **arguments);

// Relays signals until the child ends, and returns its wait status.
int signal_relay_run(const SignalRelay *relay);

#endif
