// Remembers rows of unwind tables, since finding one takes a search and a program.
//
// Thread: any, also in a signal handler. Nobody waits: a slot that is being written counts as empty.
// Invariant: a key names a place in one build of a library, and no address. So unloading leaves nothing stale.
#ifndef TYCHO_PROFILER_UNWIND_ROW_CACHE_H
#define TYCHO_PROFILER_UNWIND_ROW_CACHE_H

#include "profiler/unwind/machine_stack.h"
#include "profiler/unwind/unwind_table.h"

// The library is not 0.
bool row_cache_find(CodeAddress address, Row *out);
void row_cache_add(CodeAddress address, const Row *row); // it may do nothing

#endif
