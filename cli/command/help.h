// The texts of -v, --help and the usage summary. Any thread.
#ifndef TYCHO_CLI_COMMAND_HELP_H
#define TYCHO_CLI_COMMAND_HELP_H

#include <stdio.h>

void help_print_version(void);
void help_print_usage(FILE *output, const char *command_name);
void help_print_unknown_option(const char *command_name, const char *option);
void help_print_all(const char *command_name);

#endif
