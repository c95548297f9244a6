// Memory that a process shares with those that it forks. Each system has this.
//
// Thread: any.
#ifndef TYCHO_BASE_SHARED_MEMORY_H
#define TYCHO_BASE_SHARED_MEMORY_H

#include <stddef.h>

// It starts as zeros, and only the pages that are used take memory. Returns NULL if there is none.
void *shared_memory_create(size_t bytes);

// The other processes keep theirs. `memory` may be NULL.
void shared_memory_release(void *memory, size_t bytes);

#endif
