// For a stand-in that also holds the command.
#ifndef TYCHO_CLI_ENTRY_STAND_IN_H
#define TYCHO_CLI_ENTRY_STAND_IN_H

// New states will follow the command's flags, and TYCHO_OPTIONS only as the command says. Call it before the first.
void stand_in_leave_options_to_command(void);

#endif
