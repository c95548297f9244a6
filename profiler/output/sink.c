// Buffers output and hands it to a sink's consumer. See sink.h.
#include "profiler/output/sink.h"

#include "profiler/output/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void sink_to_callback(Sink *sink, SinkConsumer consume, void *context) {
    sink->consume = consume;
    sink->context = context;
    sink->error = 0;
    sink->used = 0;
}

int sink_append_to_memory(void *context, const char *bytes, size_t length) {
    SinkMemory *memory = context;
    size_t needed = memory->length + length + 1;
    if (needed > memory->capacity) {
        size_t capacity = needed > 2 * memory->capacity ? needed : 2 * memory->capacity;
        char *grown = realloc(memory->bytes, capacity);
        if (grown == NULL) return ENOMEM;
        memory->bytes = grown;
        memory->capacity = capacity;
    }
    memcpy(memory->bytes + memory->length, bytes, length);
    memory->length += length;
    memory->bytes[memory->length] = '\0';
    return 0;
}

void sink_to_memory(Sink *sink, SinkMemory *memory) {
    sink_to_callback(sink, sink_append_to_memory, memory);
}

static int write_to_descriptor(void *context, const char *bytes, size_t length) {
    return descriptor_write(context, bytes, length, DESCRIPTOR_NO_TIMEOUT);
}

void sink_to_descriptor(Sink *sink, Descriptor *descriptor) {
    sink_to_callback(sink, write_to_descriptor, descriptor);
}

int sink_flush(Sink *sink) {
    if (sink->error == 0 && sink->used > 0) sink->error = sink->consume(sink->context, sink->buffer, sink->used);
    sink->used = 0;
    return sink->error;
}

void sink_fail(Sink *sink, int error) {
    if (sink->error == 0) sink->error = error;
}

void sink_write(Sink *sink, const char *bytes, size_t length) {
    while (length > 0) {
        if (sink->used == SINK_BUFFER_BYTES) sink_flush(sink);
        size_t room = SINK_BUFFER_BYTES - sink->used;
        size_t piece = length < room ? length : room;
        memcpy(sink->buffer + sink->used, bytes, piece);
        sink->used += piece;
        bytes += piece;
        length -= piece;
    }
}

void sink_text(Sink *sink, const char *text) {
    sink_write(sink, text, strlen(text));
}

void sink_repeat(Sink *sink, char byte, size_t count) {
    while (count-- > 0) sink_byte(sink, byte);
}

void sink_unsigned(Sink *sink, uint64_t number) {
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    while (count > 0) sink_byte(sink, digits[--count]);
}

void sink_integer(Sink *sink, int64_t number) {
    if (number < 0) sink_byte(sink, '-');
    sink_unsigned(sink, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

void sink_decimal(Sink *sink, double number, int decimals) {
    sink_text(sink, text_decimal(number, decimals).text);
}

void sink_format(Sink *sink, const char *format, ...) {
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it misses va_start in all but the first file of a run
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof small) {
        sink_write(sink, small, (size_t)length);
        return;
    }
    char *large = length < 0 ? NULL : malloc((size_t)length + 1);
    if (large == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    va_start(arguments, format);
    vsnprintf(large, (size_t)length + 1, format, arguments);
    va_end(arguments);
    sink_write(sink, large, (size_t)length);
    free(large);
}
