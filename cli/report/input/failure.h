// Why the command cannot go on, kept until it prints its one line.
//
// Thread: one at a time.
// Invariant: the first cause is kept, since later ones follow from it.
#ifndef TYCHO_CLI_REPORT_INPUT_FAILURE_H
#define TYCHO_CLI_REPORT_INPUT_FAILURE_H

#include "base/printf_format.h"

#include <stdarg.h>
#include <stdbool.h>

// Start it zeroed.
typedef struct Failure {
    bool is_set;
    char text[8192];
} Failure;

// These return false, so that a caller can fail in one statement. The text starts with "`path`: " unless that is NULL.
// It may quote a file's bytes: failure_print makes them safe.
PRINTF_FORMAT(3, 4) bool failure_set(Failure *failure, const char *path, const char *format, ...);
PRINTF_FORMAT(3, 0) bool failure_set_list(Failure *failure, const char *path, const char *format, va_list arguments);
bool failure_set_no_memory(Failure *failure);

// Prints "tycho-report: " and the text on stderr, as one line.
void failure_print(const Failure *failure);

// Prints such a line for what does not stop the command.
PRINTF_FORMAT(2, 3) void failure_warn(const char *path, const char *format, ...);

#endif
