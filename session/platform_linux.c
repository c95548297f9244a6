// The command and the flags on Linux. See platform.h.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "session/platform.h"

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
