// Lets `tycho --exec` learn that some process under it made a Lua state on Tycho.
//
// The command listens on a FIFO and names it in the environment. A process reports by opening and closing it.
// Nothing is written, so a stale or wrong variable can harm no file and raise no SIGPIPE.
//
// Thread: any.
#ifndef TYCHO_SESSION_EXEC_USAGE_H
#define TYCHO_SESSION_EXEC_USAGE_H

#include <stdint.h>

#define EXEC_USAGE_VARIABLE "TYCHO_EXEC_USAGE_FIFO"

// Keeps errno.
void exec_usage_report(void);

// When `tycho --exec` began, by the calendar. Returns 0 if this process is not under it.
int64_t exec_usage_find_start_time(void);

#endif
