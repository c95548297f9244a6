// The command and the flags on Linux. See platform.h.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "cli/platform.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

_Static_assert(NSIG <= PLATFORM_SIGNAL_LIMIT, "tables that are indexed by signal are too small");

const char platform_stand_in_name[] = "liblua5.4.so.0";
const char platform_library_path_variable[] = "LD_LIBRARY_PATH";
const char *const platform_libedit_names[] = {"libedit.so.2", "libedit.so.0", "libedit.so", NULL};

const char *platform_get_trusted_variable(const char *name) {
    return secure_getenv(name);
}

bool platform_find_own_program(char path[PATH_MAX]) {
    return realpath("/proc/self/exe", path) != NULL;
}

// A build without the profiler has no use for it, and does not link the thread library.
#ifdef TYCHO_HAVE_PROFILER
bool platform_find_own_stack(uintptr_t *out_low, uintptr_t *out_high) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
    void *stack = NULL;
    size_t bytes = 0;
    bool is_known = pthread_attr_getstack(&attributes, &stack, &bytes) == 0;
    pthread_attr_destroy(&attributes);
    *out_low = (uintptr_t)stack;
    *out_high = (uintptr_t)stack + bytes;
    return is_known;
}
#endif
