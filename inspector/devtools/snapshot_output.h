// Gets a heap snapshot to a client without making the program wait for that client.
//
// Chunks go straight out for as long as the client keeps up. The rest goes to a spool, which the server's thread sends
// once the program runs again. If the spool cannot take it, memory does, up to a limit; then the program waits.
//
// Thread: as each function says.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_SNAPSHOT_OUTPUT_H
#define TYCHO_INSPECTOR_DEVTOOLS_SNAPSHOT_OUTPUT_H

#include "inspector/devtools/client.h"
#include "profiler/heap/snapshot.h"

// On the VM thread, without the lock: takes the snapshot. `extension` may be NULL. Returns 0 or an errno value.
int snapshot_output_write(Client *client, lua_State *L, const SnapshotExtension *extension);

// On the server's thread: sends from the spool while there is room. It lets go of the lock meanwhile.
void snapshot_output_send_pending(Client *client);

// With the lock: drops what has not been sent.
void snapshot_output_discard(Client *client);

#endif
