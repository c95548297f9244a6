// The routes under /debug/pprof/.
//
// Thread: the server's, with the lock.
// Invariant: they reach nothing that can run code, and do not tell the targets' secret ids.
#ifndef TYCHO_INSPECTOR_PPROF_ROUTES_H
#define TYCHO_INSPECTOR_PPROF_ROUTES_H

#include "inspector/net/connection.h"

// Returns false, without answering, if the request is for another route.
bool pprof_routes_answer(Connection *connection, const HttpRequest *request);

#endif
