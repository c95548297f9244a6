// One request for a CPU profile, which records each of the server's states while it is open.
//
// Thread: any that holds the lock.
// Invariant: a scrape holds nothing of a state that has left its server.
#ifndef TYCHO_INSPECTOR_PPROF_CPU_SCRAPE_H
#define TYCHO_INSPECTOR_PPROF_CPU_SCRAPE_H

#include "inspector/net/connection.h"
#include "inspector/target/target.h"

typedef enum { CPU_SCRAPE_BY_FLAG, CPU_SCRAPE_PLAIN, CPU_SCRAPE_NATIVE } CpuScrapeFrames;

// Gives the connection a scrape, or refuses the request.
void cpu_scrape_answer(Connection *connection, uint32_t seconds, CpuScrapeFrames frames);

// The target has come to a server, or is leaving it.
void cpu_scrapes_add_target(Server *server, Target *target);
void cpu_scrapes_remove_target(Server *server, Target *target);

#endif
