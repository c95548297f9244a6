// What stands in for malloc, its relatives, operator new and operator delete. Each hook calls the function that it
// replaces, with the same arguments, so any allocator and any checker of pairs will do.
//
// Thread: any.
// Invariant: a hook works whether or not anyone subscribes, since the program may have kept a copy of its address.
#ifndef TYCHO_PROFILER_MALLOC_HOOKS_H
#define TYCHO_PROFILER_MALLOC_HOOKS_H

#include "base/imports.h"

// These three are for a task of imports_run_locked. The first finds the functions to replace, once, and returns false
// if there is no malloc among them. The other two also begin and end the watch on the VM's calls of its lua_Alloc.
bool hooks_prepare(void);
bool hooks_install(void); // as imports_patch
void hooks_remove(void);

// Whether the free of a block that this code allocates is likely to be seen. If not, a sample would look like a leak.
bool hooks_see_frees_of(uintptr_t caller);

#endif
