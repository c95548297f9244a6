// Decides what an HTTP request gets: the list of targets, a WebSocket, a pprof profile, or a refusal.
//
// Thread: the server's, with the lock.
// Invariant: a pprof server reaches nothing that can run code, and does not tell the targets' secret ids.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_ROUTES_H
#define TYCHO_INSPECTOR_DEVTOOLS_ROUTES_H

#include "inspector/net/connection.h"

#define FRONT_END_URL "devtools://devtools/bundled/js_app.html?ws="

void routes_answer(Connection *connection, const HttpRequest *request);

#endif
