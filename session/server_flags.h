// Carries out --inspect and --pprof. In a build without the servers these do nothing.
//
// Thread: the VM thread, except where a function says otherwise. Call them without a lock.
#ifndef TYCHO_SESSION_SERVER_FLAGS_H
#define TYCHO_SESSION_SERVER_FLAGS_H

#include "session/session.h"

// On failure, says why, and the session goes on.
TychoStatus server_flags_start(const Session *session, lua_State *L);

// For lifecycle_state_closing. The state need not have a session.
void server_flags_await_clients(lua_State *L);

// On any thread, before a signal ends the process.
void server_flags_end_servers(void);

#endif
