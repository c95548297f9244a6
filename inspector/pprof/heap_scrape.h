// One request for a heap profile, which gathers one from each of the server's states and merges them.
//
// Thread: any that holds the lock.
// Invariant: a scrape holds nothing of a state that has left its server.
#ifndef TYCHO_INSPECTOR_PPROF_HEAP_SCRAPE_H
#define TYCHO_INSPECTOR_PPROF_HEAP_SCRAPE_H

#include "inspector/net/connection.h"
#include "inspector/target/target.h"
#include "profiler/formats/view.h"

// Gives the connection a scrape, or refuses the request. `kind` is what pprof will show first. `query` is the
// request's.
void heap_scrape_answer(Connection *connection, ViewKind kind, const char *query);

// The target is leaving a server. This waits, without the lock, for a scrape that is writing its profile.
void heap_scrapes_remove_target(Server *server, Target *target);

#endif
