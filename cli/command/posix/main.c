// Where the `tycho` command starts.
#include "cli/command/command.h"

int main(int argument_count, char **arguments) {
    return command_main(argument_count, arguments);
}
