// See host_process.h.
#include "base/host_process.h"

#include <stdlib.h>

char **os_utf8_arguments(int argc, char **argv) {
    (void)argc;
    return argv;
}

void os_call_at_exit(void (*handler)(void)) {
    atexit(handler);
}

bool os_has_killed_other_threads(void) {
    return false;
}
