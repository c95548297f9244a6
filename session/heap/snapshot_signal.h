// Carries out --heapsnapshot-signal. The snapshot of a program that is blocked has to wait.
//
// Thread: the one that handles signals, except where a function says otherwise.
#ifndef TYCHO_SESSION_HEAP_SNAPSHOT_SIGNAL_H
#define TYCHO_SESSION_HEAP_SNAPSHOT_SIGNAL_H

#include "session/heap/heap_session.h"

void snapshot_signal_request(Session *session, HeapSession *heap);

// Says so if the VM thread does not take the request soon. One line serves for all the states of a process, or waiting
// for each would hold up the signal for the next.
void snapshot_signal_report_waiting(Session *session, const HeapSession *heap);

// On the VM thread: saves the snapshot that is requested, if any.
void snapshot_signal_save(HeapSession *heap, lua_State *L);

#endif
