// See shared_memory.h.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/shared_memory.h"

#include <sys/mman.h>

void *shared_memory_create(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory != MAP_FAILED ? memory : NULL;
}

void shared_memory_release(void *memory, size_t bytes) {
    if (memory != NULL) munmap(memory, bytes);
}
