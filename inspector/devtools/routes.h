// The routes of a DevTools server: the list of targets, what they understand, and each one's WebSocket.
//
// Thread: the server's, with the lock.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_ROUTES_H
#define TYCHO_INSPECTOR_DEVTOOLS_ROUTES_H

#include "inspector/devtools/protocol.h"
#include "inspector/net/connection.h"

// Returns false, without answering, if the request is for another route.
bool devtools_routes_answer(Connection *connection, const HttpRequest *request, DomainList domains);

#endif
