// Runs a console's input, and ends it early when its time is up, a client asks for that, or its own client leaves.
//
// Thread: any that holds the lock, except where a function says otherwise.
// Invariants:
//   - Evaluations nest, since one's code has safe points too. Only the innermost runs, so only it can be ended.
//   - The program's own code is never ended, and its debug hooks are left alone.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_EVALUATION_H
#define TYCHO_INSPECTOR_DEVTOOLS_EVALUATION_H

#include "inspector/devtools/protocol.h"

typedef struct DevTools DevTools;

typedef struct EvaluationOptions {
    int64_t deadline; // or NEVER
    int argument_count;
    bool may_pause; // at breakpoints
} EvaluationOptions;

// On the VM thread, without the lock: calls a function as lua_pcall does, and returns the status. Its results or its
// error are then on top of the stack. If it is ended early, the call fails. Can raise.
int evaluation_run(Call *call, EvaluationOptions options, int *out_count);

// Returns the client of the innermost evaluation, if there is one and it may pause.
Client *evaluation_find_pausable_client(const DevTools *devtools);

// Ends those that are running: the client's, or with NULL every client's.
void evaluation_end(DevTools *devtools, const Client *client);

// Ends the client's if its time is up. Otherwise returns when that will be.
int64_t evaluation_check_deadline(Client *client);

// At a safe point of `L`: makes its next instruction raise, if it is part of an evaluation that has been ended.
void evaluation_enforce(const DevTools *devtools, lua_State *L);

#endif
