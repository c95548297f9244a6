// The id by which Linux knows a thread.
#ifndef TYCHO_BASE_LINUX_THREAD_ID_H
#define TYCHO_BASE_LINUX_THREAD_ID_H

#include "base/clock.h"

#include <sys/types.h>

// As the kernel packs it.
static inline pid_t thread_id_of(CpuClock clock) {
    return (pid_t)(~(unsigned)clock >> 3);
}

#endif
