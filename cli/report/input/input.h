// A file that is read once from start to end, a buffer at a time. zlib unpacks it if it is gzipped.
//
// Thread: one at a time.
// Invariants:
//   - The unread bytes of the buffer run from `next` to `end`, and `*end` is 0, so a scan needs no other bound.
//   - After a failure the input seems to have ended.
#ifndef TYCHO_CLI_REPORT_INPUT_INPUT_H
#define TYCHO_CLI_REPORT_INPUT_INPUT_H

#include "base/printf_format.h"
#include "cli/report/input/failure.h"
#include "profiler/output/sink.h"

#include <stddef.h>
#include <stdint.h>

enum { INPUT_BUFFER_BYTES = 1 << 17, INPUT_END = -1 };

typedef struct Input {
    const char *name; // for messages
    Failure *failure;
    const uint8_t *next;
    const uint8_t *end;
    bool shows_progress; // as it reads; true at first

    uint8_t *buffer;
    uint64_t buffer_offset; // where in the unpacked bytes the buffer starts
    uint64_t stored_bytes;  // the file's size, or 0 if that is unknown
    struct gzFile_s *file;  // NULL for bytes in memory
    const uint8_t *memory;
    size_t memory_left;
} Input;

// These fill the first buffer, so that a caller can look at how the file starts. They return false after setting
// `failure`. Either way, call input_close. A `path` of "-" means stdin. The arguments must outlive the input.
bool input_open(Input *input, const char *path, Failure *failure);
bool input_open_memory(Input *input, const char *name, const uint8_t *bytes, size_t length, Failure *failure);
void input_close(Input *input);

// Reads on, keeping the unread bytes, which may move. Returns false if no more came.
bool input_refill(Input *input);

// Appends all that is left to `bytes`, which may be up to 2 GiB. Returns false after failing the input.
bool input_take_rest(Input *input, SinkMemory *bytes);

// The next byte, which stays unread; or INPUT_END.
static inline int input_peek(Input *input) {
    return input->next < input->end || input_refill(input) ? *input->next : INPUT_END;
}

// How many bytes have been read.
static inline uint64_t input_offset(const Input *input) {
    return input->buffer_offset + (uint64_t)(input->next - input->buffer);
}

static inline bool input_has_failed(const Input *input) {
    return input->failure->is_set;
}

// These set the failure, with the input's name before it, and return false.
PRINTF_FORMAT(2, 3) bool input_fail(Input *input, const char *format, ...);
bool input_fail_no_memory(Input *input);

#endif
