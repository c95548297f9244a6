// One request to a pprof route, which gathers a profile from each of the server's states and merges them.
//
// Thread: any that holds the lock, except where a function says otherwise.
// Invariant: a scrape holds nothing of a state that has left its server.
#ifndef TYCHO_INSPECTOR_PPROF_SCRAPE_H
#define TYCHO_INSPECTOR_PPROF_SCRAPE_H

#include "inspector/net/connection.h"
#include "inspector/target/target.h"

typedef enum { SCRAPE_CPU, SCRAPE_LIVE_HEAP, SCRAPE_ALLOCATED_HEAP } ScrapeKind;

// Gives the connection a scrape, or refuses the request. `seconds` is for SCRAPE_CPU.
void scrape_start(Connection *connection, ScrapeKind kind, uint32_t seconds);

// Responds if it is time, which destroys the scrape. Otherwise returns when that will be.
int64_t scrape_advance(Scrape *scrape);

void scrape_destroy(Scrape *scrape);

// A state has come to the server, or is leaving it. If it is the last, each scrape responds with what it has.
void scrape_add_target(Server *server, Target *target);
void scrape_remove_target(Server *server, const Target *target);

// On the VM thread: reads the heap for the scrapes that wait for it, letting go of the lock meanwhile.
void scrape_serve(Target *target, lua_State *L);

#endif
