// What the profiler asks of the system beyond C11 and POSIX. A port supplies these; each says what will do where the
// system has nothing better.
//
// Thread: any.
#ifndef TYCHO_PROFILER_PLATFORM_H
#define TYCHO_PROFILER_PLATFORM_H

#include "lua.h"

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

// For debuggers and `top`. `name` has at most 15 bytes. It may do nothing.
void platform_name_thread(pthread_t thread, const char *name);

// Asks that the calling thread's timed waits end as punctually as they can. It may do nothing.
void platform_sharpen_waits(void);

// How often the calling thread has given up the processor of its own accord, or -1 if that is not known.
long platform_count_sleeps(void);

// Whether the thread with this CPU clock runs, or only waits for a processor. False if that is not known.
bool platform_thread_is_runnable(clockid_t cpu_clock);

// The exported symbol at exactly this address, or NULL.
const char *platform_find_symbol(lua_CFunction function);

#endif
