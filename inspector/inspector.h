// What the layer above needs of the DevTools and pprof servers, beyond tycho.h.
//
// Thread: the VM thread, except where a function says otherwise.
#ifndef TYCHO_INSPECTOR_INSPECTOR_H
#define TYCHO_INSPECTOR_INSPECTOR_H

#include "tycho.h"

#include "inspector/net/address.h"

// Returns NULL, or in static memory what is wrong with `text` as the address of such a server. Any thread.
const char *inspector_read_address(const char *text, bool is_for_pprof, Address *out);

// As Tycho_StartInspector or Tycho_StartPprofServer, but the server stays when its last state closes. A host that
// makes one state after another thus keeps its address.
TychoStatus inspector_start_lasting(lua_State *L, bool is_for_pprof, const TychoInspectorOptions *options);

// For lifecycle_state_closing: if the state waited for a client which is still recording, serves until it leaves.
void inspector_await_clients(lua_State *L);

// Sends what the servers have, and removes their socket files. For when a signal is about to end the process; exit()
// does it unasked. Any thread.
void inspector_end_servers(void);

#endif
