// Shortcuts into the C library's files, for the io library. Each system defines these, and may simply call
// the standard functions.
//
// Thread: any.
#ifndef TYCHO_BASE_FAST_STDIO_H
#define TYCHO_BASE_FAST_STDIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

// flockfile, unless the process has one thread. Returns whether it locked.
bool stdio_lock(FILE *file);

// Moves what the locked `file` has buffered to `out`, up to and including a line break. Returns the length, which may
// always be 0.
size_t stdio_take_buffered_line(FILE *file, char *out, size_t capacity);

// These do as fwrite, clearerr and ferror do, more quickly where they can.
bool stdio_write(FILE *file, const char *bytes, size_t length);
void stdio_clear_flags(FILE *file);
bool stdio_has_error(FILE *file);

#endif
