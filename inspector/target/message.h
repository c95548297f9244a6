// What the servers tell whoever runs the program.
//
// Thread: any, without the lock, since stderr may block.
#ifndef TYCHO_INSPECTOR_TARGET_MESSAGE_H
#define TYCHO_INSPECTOR_TARGET_MESSAGE_H

#include "base/printf_format.h"

#include "tycho.h"

// Prints a line on stderr.
PRINTF_FORMAT(1, 2) void inspector_print(const char *format, ...);

// Prints what kept a server from starting, and returns the status for it. `error` is left in errno. `address` may be
// NULL.
TychoStatus inspector_report_failure(const char *address, int error);

#endif
