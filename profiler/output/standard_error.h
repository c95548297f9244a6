// Writes what Tycho prints by itself, such as messages and reports at exit, without stdio and its locks.
//
// Thread: any. Writing neither allocates nor takes a lock.
// Invariant: a daemon may close descriptor 2 and get that number for a data file. So it is written only while it leads
// to the file that was remembered, or to one that is plainly meant for messages: a terminal, the same file as stdout,
// a pipe's writing end, or a log that is open only for appending.
#ifndef TYCHO_PROFILER_OUTPUT_STANDARD_ERROR_H
#define TYCHO_PROFILER_OUTPUT_STANDARD_ERROR_H

#include <stdbool.h>
#include <stddef.h>

// Remembers where descriptor 2 leads. Only the first call counts, and until then any file is accepted.
void standard_error_remember(void);

// Returns 0 or an errno value. `timeout_milliseconds` is as for descriptor_write.
int standard_error_write(const char *bytes, size_t length, int timeout_milliseconds);

// The same as a TychoWriter, without a timeout. `data` is not used.
bool standard_error_writer(void *data, const char *bytes, size_t length);

#endif
