// See exec.h. Only Linux lets the environment replace a library for every program.
#include "cli/command/exec.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"
#include "base/system.h"

const bool exec_is_available = false;

int exec_run(const Invocation *invocation) {
    fprintf(stderr, "%s: '--exec' is not available on " SYSTEM_NAME "; give the program Tycho's %s and TYCHO_OPTIONS\n",
            invocation->command_name, os_stand_in_name);
    return EXIT_FAILURE;
}
