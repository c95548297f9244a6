// The list of a process's profilers. fork() holds their locks, and in the child resets their parts.
//
// Thread: any, without a profiler's lock.
#ifndef TYCHO_PROFILER_STATE_FORK_LIST_H
#define TYCHO_PROFILER_STATE_FORK_LIST_H

#include "profiler/state/profiler.h"

void fork_list_add(Profiler *profiler);
void fork_list_remove(Profiler *profiler);

#endif
