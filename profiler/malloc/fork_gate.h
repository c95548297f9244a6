// Keeps fork apart from the work of the hooks, during which a thread holds the listener's lock or the loader's.
//
// A hook cannot simply wait for a fork to end. Its thread may hold a lock of the host's, which the host's own fork
// handler is waiting for. So it waits only briefly, and its caller has a way to do without.
//
// Thread: any.
// Invariant: nobody is inside when the process is copied.
#ifndef TYCHO_PROFILER_MALLOC_FORK_GATE_H
#define TYCHO_PROFILER_MALLOC_FORK_GATE_H

#include <stdbool.h>

// Returns false if a fork has kept the gate closed for too long. It may change errno.
bool fork_gate_enter(void);
void fork_gate_leave(void);

// For the thread that forks. The first waits for those inside to leave.
void fork_gate_close(void);
void fork_gate_reset_in_child(void);
void fork_gate_open(void);

#endif
