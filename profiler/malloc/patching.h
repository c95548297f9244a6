// Keeps the hooks in every library while they are wanted, as libraries are loaded and the process forks.
//
// A new library gets them before any symbol is next looked up, as `require` does to find luaopen_. For one that
// announces itself from a constructor, the thread that opened it also checks at its next allocations.
//
// Thread: any.
// Invariant: no fork happens while Tycho holds the loader's lock, which the child could then never take.
#ifndef TYCHO_PROFILER_MALLOC_PATCHING_H
#define TYCHO_PROFILER_MALLOC_PATCHING_H

#include <stdbool.h>

// Adds a user, and installs the hooks for the first. Returns false if there can be none. Call these two without any
// lock.
bool patching_begin(void);
void patching_end(void);

// For an allocation of a thread that has `load_checks` left.
void patching_check_for_load(void);

void patching_reset_in_child(void);

#endif
