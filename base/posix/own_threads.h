// What base/posix/thread.c shares with each system's own file.
#ifndef TYCHO_BASE_POSIX_OWN_THREADS_H
#define TYCHO_BASE_POSIX_OWN_THREADS_H

#include <stdatomic.h>

// Those that os_thread_start has started, from just after each begins until just before it ends.
extern atomic_uint own_thread_count;

#endif
