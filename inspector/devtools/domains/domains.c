// See domains.h.
#include "inspector/devtools/domains/domains.h"

const Domain *const all_domains[] = {&debugger_domain, &heap_profiler_domain, &profiler_domain, &runtime_domain, NULL};
