// Answers /debug/pprof/goroutine and /debug/pprof/block, for all the states on a server.
//
// Thread: any that holds the lock.
#ifndef TYCHO_INSPECTOR_PPROF_WAIT_SCRAPE_H
#define TYCHO_INSPECTOR_PPROF_WAIT_SCRAPE_H

#include "inspector/pprof/go_text.h"
#include "inspector/target/target.h"

typedef struct WaitQuery {
    ViewKind kind;    // VIEW_COROUTINES or VIEW_WAIT
    uint32_t seconds; // to record waits for; or 0, for all since they were first asked for
    GoTextLevel level;
} WaitQuery;

void wait_scrape_start(Connection *connection, WaitQuery query);

// On the VM thread. It may let go of the lock meanwhile.
void wait_scrapes_remove_target(Server *server, Target *target);

#endif
