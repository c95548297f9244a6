// The corners of the C library that differ between systems, for the standard library of Lua. On each system they behave
// as Lua 5.4 does there, except that no argument ends the process, as a bad one does in Microsoft's runtime.
//
// Thread: any. Names of files and commands are in the C library's own encoding. Failures set errno.
#ifndef TYCHO_BASE_C_LIBRARY_H
#define TYCHO_BASE_C_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

// These have what is called for each byte or number:
//   locale_decimal_mark      as a string
//   stream_lock              and stream_unlock
//   stream_get_locked        getc, for a stream that is locked
//   stream_seek              and stream_tell, with 64 bits
//   STREAMS_HAVE_TEXT_MODE   whether a mode without "b" changes the bytes
//   MODE_NOT_INHERITED       ends a mode, to keep the file from child processes
//   POINTERS_PRINT_WITH_0X   whether %p gives "0x" and no leading zeros
//   SET_JUMP                 and LONG_JUMP, which leave the signal mask alone
#ifdef _WIN32
#include "base/windows/c_library_inline.h"
#else
#include "base/posix/c_library_inline.h"
#endif

// Whether strcoll orders as strcmp does. It may always say no.
bool locale_orders_by_bytes(void);

// setlocale.
const char *locale_choose(int category, const char *name);

// ---- Files ----

// fopen, for a mode that may repeat its "b".
FILE *stream_open(const char *path, const char *mode);

bool stream_set_buffering(FILE *file, int mode, size_t bytes);

enum { TEMPORARY_NAME_CAPACITY = 320 };

// A path that no other file has. On POSIX systems the file is made, and on Windows it is not.
bool temporary_name_make(char out[TEMPORARY_NAME_CAPACITY]);

// How many files the process may have open, and how many of those select() accepts. Each is at most INT_MAX.
typedef struct FileLimits {
    uint64_t open_count;
    uint64_t select_count;
} FileLimits;

FileLimits file_limits_read(void);
bool file_number_is_open(int number);

// ---- The process and its commands ----

const char *environment_read(const char *name);

bool command_accepts_pipe_mode(const char *mode);

typedef struct CommandEnding {
    bool was_killed;
    int code; // the exit status, or the signal
} CommandEnding;

// For what system and pclose return.
CommandEnding command_read_status(int status);

// ---- Dates ----

bool date_split(time_t seconds, bool is_universal, struct tm *out);

enum { MAX_DATE_CONVERSION_LENGTH = 3 };

// The length of the strftime conversion that `text` starts with, '%' included, or 0 if it is not one.
size_t date_measure_conversion(const char *text);

// strftime, for one such conversion.
size_t date_format(char *out, size_t capacity, const char *conversion, const struct tm *date);

#endif
