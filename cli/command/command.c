// See command.h.
#include "cli/command/command.h"

#include <stdlib.h>

#include "cli/command/exec.h"
#include "cli/command/help.h"
#include "cli/command/interpreter.h"
#include "cli/command/invocation.h"

static int command_run(const Invocation *invocation) {
    if (invocation->wants_help) {
        help_print_all(invocation->command_name);
        return EXIT_SUCCESS;
    }
    return invocation->exec_words ? exec_run(invocation) : interpreter_run(invocation);
}

int command_main(int argument_count, char **arguments) {
    Invocation invocation;
    int status = invocation_parse(&invocation, argument_count, arguments) ? command_run(&invocation) : EXIT_FAILURE;
    invocation_release(&invocation);
    return status;
}
