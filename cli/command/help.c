// The texts of -v, --help and the usage summary. Any thread.
#include "cli/command/help.h"

#include "lua.h"

#include "base/os.h"
#include "cli/command/exec.h"
#include "cli/command/profiling.h"

void help_print_version(void) {
    puts(LUA_COPYRIGHT);
    fflush(stdout);
}

void help_print_usage(FILE *output, const char *command_name) {
    fprintf(output, "usage: %s [options] [script [args]]\n", command_name);
    if (exec_is_available) fprintf(output, "       %s [profiler flags] --exec program [args]\n", command_name);
    fputs("Options:\n"
          "  -e stat           run the statement 'stat'\n"
          "  -l mod            require 'mod' into the global 'mod'\n"
          "  -l g=mod          require 'mod' into the global 'g'\n"
          "  -i                read statements from the keyboard after the script\n"
          "  -v, --version     show the version\n"
          "  -E                ignore environment variables\n"
          "  -W                turn warnings on\n"
          "  --                end the options\n"
          "  -                 end the options and run standard input\n"
          "  --print-bytecode  show the bytecode of the script and of -e, and run nothing\n",
          output);
    if (exec_is_available)
        fputs("  --exec            run a program with Tycho in place of lua5.4 and liblua5.4\n", output);
    fputs("  --help            show all options, the profiler's included\n", output);
}

void help_print_unknown_option(const char *command_name, const char *option) {
    fprintf(stderr, "%s: unrecognized option '%s'\n", command_name, option);
    help_print_usage(stderr, command_name);
}

void help_print_all(const char *command_name) {
    help_print_usage(stdout, command_name);
    profiling_print_help(stdout);
    fputs("Environment:\n"
          "  LUA_INIT          a statement, or @file, to run first\n"
          "  LUA_PATH          where require looks for Lua modules\n"
          "  LUA_CPATH         where require looks for C modules\n"
          "                    (each gives way to its form ending in _5_4)\n",
          stdout);
    printf("  TYCHO_OPTIONS     profiler flags, for this command and for hosts on Tycho's %s\n", os_stand_in_name);
}
