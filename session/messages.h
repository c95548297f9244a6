// What sessions print on stderr.
//
// Thread: any, without a lock, since stderr may block.
#ifndef TYCHO_SESSION_MESSAGES_H
#define TYCHO_SESSION_MESSAGES_H

#include "base/printf_format.h"

#include "tycho.h"

// Prints "tycho: ", the message and a newline.
PRINTF_FORMAT(1, 2) void session_complain(const char *format, ...);

// Complains, with the path and errno's text, unless `status` is TYCHO_OK.
void session_check_save(TychoStatus status, const char *path);

// The TychoWriter for reports, and the check of its result. `data` is not used.
bool session_write_report(void *data, const char *bytes, size_t length);
void session_check_report(TychoStatus status);

#endif
