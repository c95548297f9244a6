// Rations the time that scrapes take from a VM thread: a slice, and then a rest. All the states of a thread and all
// kinds of scrape share its slices, or their pauses would add up.
//
// Thread: the VM thread; each has slices of its own.
#ifndef TYCHO_INSPECTOR_PPROF_SLICES_H
#define TYCHO_INSPECTOR_PPROF_SLICES_H

#include "lua.h"

#include <stdbool.h>
#include <stdint.h>

// Returns false if the work must be put off. Otherwise gives its deadline in nanoseconds, and slices_end must follow.
bool slices_begin(lua_State *L, int64_t *out_deadline);
void slices_end(lua_State *L);

// When to ask this thread again, in the servers' time.
int64_t slices_find_next(void);

#endif
