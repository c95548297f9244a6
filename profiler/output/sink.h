// A buffered stream of bytes that ends in a file, in memory or in a callback. Every format is written to one.
//
// Thread: one at a time.
// Invariants:
//   - The first failure is remembered, and later writes are dropped. So writers check nothing: their caller checks
//     sink_flush, once. A long writer may look at `error` to stop early.
//   - Nothing depends on the locale.
#ifndef TYCHO_PROFILER_OUTPUT_SINK_H
#define TYCHO_PROFILER_OUTPUT_SINK_H

#include "base/descriptor.h"
#include "base/printf_format.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { SINK_BUFFER_BYTES = 16384 };

// Takes all of `bytes` and returns 0, or returns an errno value. A piece may end in the middle of a UTF-8 character.
typedef int (*SinkConsumer)(void *context, const char *bytes, size_t length);

typedef struct Sink {
    SinkConsumer consume;
    void *context;
    int error; // an errno value, or 0
    size_t used;
    char buffer[SINK_BUFFER_BYTES];
} Sink;

// Where a memory sink collects its bytes. Start it zeroed; after sink_flush, `bytes` is NULL or ends in a NUL that
// `length` does not count. The owner frees `bytes`.
typedef struct SinkMemory {
    char *bytes;
    size_t length;
    size_t capacity;
} SinkMemory;

// The consumer of a memory sink, whose `context` is the SinkMemory.
int sink_append_to_memory(void *context, const char *bytes, size_t length);

void sink_to_callback(Sink *sink, SinkConsumer consume, void *context);
void sink_to_memory(Sink *sink, SinkMemory *memory);

// Bypasses stdio and its locks, which a blocked VM thread or the parent of a fork may hold. Does not close it.
void sink_to_descriptor(Sink *sink, Descriptor *descriptor);

// Passes on what is buffered. Returns 0, or the errno value of the first failure.
int sink_flush(Sink *sink);

// Records a writer's own failure, such as ENOMEM.
void sink_fail(Sink *sink, int error);

void sink_write(Sink *sink, const char *bytes, size_t length);
void sink_text(Sink *sink, const char *text);
void sink_repeat(Sink *sink, char byte, size_t count);
void sink_unsigned(Sink *sink, uint64_t number);
void sink_integer(Sink *sink, int64_t number);

static inline void sink_byte(Sink *sink, char byte) {
    if (sink->used == SINK_BUFFER_BYTES) sink_flush(sink);
    sink->buffer[sink->used++] = byte;
}

// Writes `number` with exactly `decimals` digits, at most 9, after a point.
void sink_decimal(Sink *sink, double number, int decimals);

// Like printf. Floating-point conversions follow the host's locale, so use sink_decimal for those.
void sink_format(Sink *sink, const char *format, ...) PRINTF_FORMAT(2, 3);

#endif
