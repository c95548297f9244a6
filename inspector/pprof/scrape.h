// One request to a pprof route, which gathers a profile from each of the server's states and merges them.
//
// Thread: any that holds the lock, except where a function says otherwise.
// Invariant: a scrape holds nothing of a state that has left its server.
#ifndef TYCHO_INSPECTOR_PPROF_SCRAPE_H
#define TYCHO_INSPECTOR_PPROF_SCRAPE_H

#include "inspector/net/connection.h"
#include "inspector/target/target.h"

typedef enum { SCRAPE_CPU, SCRAPE_LIVE_HEAP, SCRAPE_ALLOCATED_HEAP } ScrapeKind;

// On the VM thread, without the lock, before the target joins any server: starts the heap recording that the routes
// read, unless it runs. Returns false if there is no memory.
bool scrape_prepare(Target *target, lua_State *L);

// Gives the connection a scrape, or refuses the request. `seconds` is for SCRAPE_CPU.
void scrape_start(Connection *connection, ScrapeKind kind, uint32_t seconds);

#endif
