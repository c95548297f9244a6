// Sends a client the bars of its allocation timeline, for the HeapProfiler domain.
//
// The server's thread keeps the time, and the VM thread closes each interval at its next safe point. While that thread
// is away it allocates nothing, so no interval is missed.
//
// Thread: as protocol.h says for each kind of function.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DOMAINS_HEAP_TRACKING_H
#define TYCHO_INSPECTOR_DEVTOOLS_DOMAINS_HEAP_TRACKING_H

#include "inspector/devtools/client.h"
#include "profiler/heap/timeline/timeline.h"

// With the VM.
void heap_tracking_start(Call *call);

// With the VM: sends the last totals. Returns the timeline for the caller to destroy, or NULL if the client has none.
Timeline *heap_tracking_finish(Call *call);

// With the lock: has the VM thread end the client's timeline, if it has one.
void heap_tracking_cancel(Client *client);

// For the domain's functions of these names.
int64_t heap_tracking_send_pending(Client *client);
void heap_tracking_serve(Client *client);
void heap_tracking_destroy(Client *client);

#endif
