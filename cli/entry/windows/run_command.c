// What tycho.exe calls in lua54.dll.
//
// Thread: the main thread.
#include "cli/command/command.h"
#include "cli/entry/stand_in.h"

int tycho_run_command(int argument_count, char **arguments) {
#ifdef TYCHO_HAVE_PROFILER
    stand_in_leave_options_to_command();
#endif
    return command_main(argument_count, arguments);
}
