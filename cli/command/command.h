// The `tycho` command: a replacement for lua5.4 that also takes the profiler's flags.
//
// Thread: the main thread.
#ifndef TYCHO_CLI_COMMAND_COMMAND_H
#define TYCHO_CLI_COMMAND_COMMAND_H

// Takes and returns what main does.
int command_main(int argument_count, char **arguments);

#endif
