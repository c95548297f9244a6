// The domains of the DevTools protocol that Tycho serves. Each file here has one.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DOMAINS_DOMAINS_H
#define TYCHO_INSPECTOR_DEVTOOLS_DOMAINS_DOMAINS_H

#include "inspector/devtools/protocol.h"

extern const Domain debugger_domain, heap_profiler_domain, profiler_domain, runtime_domain;
extern const Domain *const all_domains[];

#endif
