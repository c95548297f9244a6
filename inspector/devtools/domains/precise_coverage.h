// The Profiler domain's methods for coverage, with Node's replies and errors.
//
// Thread: as protocol.h says for each kind of function.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DOMAINS_PRECISE_COVERAGE_H
#define TYCHO_INSPECTOR_DEVTOOLS_DOMAINS_PRECISE_COVERAGE_H

#include "inspector/devtools/client.h"

// The first is with the VM, and the others are without it.
void precise_coverage_start(Call *call);
void precise_coverage_take(Call *call);
void precise_coverage_stop(Call *call);

// For the domain's `serve` and `destroy`.
void precise_coverage_serve(Client *client, lua_State *L);
void precise_coverage_destroy(Client *client);

#endif
