// What the *_linux.c files share.
#ifndef TYCHO_BASE_OS_LINUX_H
#define TYCHO_BASE_OS_LINUX_H

#include "base/clock.h"

#include <sys/types.h>

// As the kernel packs it.
static inline pid_t thread_id_of(CpuClock clock) {
    return (pid_t)(~(unsigned)clock >> 3);
}

#endif
