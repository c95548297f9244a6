// What the clients that debug one state share: its breakpoints, and its pause.
//
// A request only notes what the client wants, so it is answered even while the program is blocked in C. The VM thread
// acts on that before its next instruction.
//
// Thread: any that holds the lock, except where a function or a field says otherwise.
// Invariant: each Debugger.enable begins a session. What belongs to a session that has ended has no effect.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_DEBUGGING_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_DEBUGGING_H

#include "inspector/devtools/client.h"
#include "inspector/devtools/debugger/breakpoints.h"
#include "inspector/devtools/debugger/scopes.h"

typedef struct Debugging {
    DevToolsPart part;
    DevTools *devtools;
    uint64_t last_session;
    Breakpoints breakpoints;
    bool is_paused;
    bool is_resuming; // a client has ended the pause, and has asked for `step`
    DebugStep step;

    // The VM thread's own.
    Debugger *debugger; // NULL until a client has enabled it
    bool is_active;     // some client has
    bool is_testing;    // the conditions of breakpoints
    bool has_put_off_update;
    StoppedFrames frames;
} Debugging;

// Returns NULL if no client has ever enabled the debugger.
static inline Debugging *debugging_of(const Target *target) {
    return devtools_of(target) != NULL ? (Debugging *)devtools_of(target)->debugging : NULL;
}

static inline bool client_is_debugging(const Client *client) {
    return client->debug.session != 0;
}

// Returns false if there is no memory.
bool debugging_begin_session(Client *client);
void debugging_end_session(Client *client);

// With 0, returns any client that is debugging. Returns NULL if there is none.
Client *debugging_find_client(const Debugging *debugging, uint64_t session);

// On the VM thread, which lets go of the lock meanwhile: acts on what the clients have asked for.
void debugging_update(Debugging *debugging, lua_State *L);

// Finishes and releases an event that names scripts. It is sent once they have been announced, which only the server's
// thread may do.
void debugging_queue_event(Client *client, Message *message);
void debugging_send_events(Client *client);

void debugging_write_location(Json *json, ScriptId script, int line);

// Returns 0, having failed the call, unless the parameter names a script.
ScriptId debugging_read_script(Call *call, const char *name);

#endif
