// Turns quantities and the user's bytes into text that is safe to show, whatever the host's locale.
//
// Thread: any.
#ifndef TYCHO_PROFILER_OUTPUT_TEXT_H
#define TYCHO_PROFILER_OUTPUT_TEXT_H

#include "base/printf_format.h"
#include "profiler/output/sink.h"

#include <stdarg.h>

// U+FFFD, which stands for each byte that cannot be shown.
#define TEXT_REPLACEMENT "\xEF\xBF\xBD"

// A formatted quantity, returned by value so that several can go to one sink_format.
typedef struct Quantity {
    char text[40];
} Quantity;

Quantity text_decimal(double number, int decimals); // "12.50"; 0 for what is not a number
Quantity text_percent(double part, double whole);   // "12.5%"
Quantity text_bytes(double bytes);                  // "512 B", "1.5 MiB"
Quantity text_duration(double nanoseconds);         // "850 ns", "12.3 us", "4.56 ms", "1.20 s"

// The length of the valid UTF-8 character that `bytes` starts with, or 0. `length` is not 0.
size_t text_character_length(const char *bytes, size_t length);

// As text_character_length, but also 0 for control characters and for the two that XML forbids.
size_t text_printable_length(const char *bytes, size_t length);

// Writes `text` so that it stays on one line and cannot send escape sequences to a terminal: a tab becomes a space, and
// other control characters and invalid bytes become U+FFFD.
void text_write_printable(Sink *sink, const char *text, size_t length);

// Likewise for a C string, of which at most `limit` characters are written, the last three as "..." if it is longer.
// Returns how many characters were written.
size_t text_write_limited(Sink *sink, const char *text, size_t limit);

// Writes two spaces for each level. Past 64 levels it writes the depth instead, so that recursion cannot make a report
// grow with the square of its depth.
void text_write_indent(Sink *sink, uint32_t depth);

// How many characters text_write_printable makes of a C string.
size_t text_count_characters(const char *text);

// Prints one line on stderr, in one write and without stdio, whose lock a blocked thread may hold.
PRINTF_FORMAT(2, 0) void text_print_line(const char *prefix, const char *format, va_list arguments);

// Returns false unless `text` is all digits, and gives a number of at most `limit`.
bool text_read_decimal(const char *text, uint64_t limit, uint64_t *out);

#endif
