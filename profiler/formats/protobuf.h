// Encodes the two kinds of protocol buffer field that pprof uses: numbers and runs of bytes.
//
// Thread: the sink's.
#ifndef TYCHO_PROFILER_FORMATS_PROTOBUF_H
#define TYCHO_PROFILER_FORMATS_PROTOBUF_H

#include "profiler/output/sink.h"

// A field's number is below 16, so its key is one byte.
typedef struct NumberField {
    uint32_t field;
    uint64_t value;
} NumberField;

static inline size_t protobuf_varint_size(uint64_t value) {
    size_t size = 1;
    for (; value >= 0x80; value >>= 7) size++;
    return size;
}

static inline void protobuf_write_varint(Sink *sink, uint64_t value) {
    for (; value >= 0x80; value >>= 7) sink_byte(sink, (char)(value | 0x80));
    sink_byte(sink, (char)value);
}

static inline void protobuf_write_number(Sink *sink, uint32_t field, uint64_t value) {
    sink_byte(sink, (char)(field << 3));
    protobuf_write_varint(sink, value);
}

// Opens a field of `length` bytes, which the caller then writes: a string, a message or packed numbers.
static inline void protobuf_begin_bytes(Sink *sink, uint32_t field, size_t length) {
    sink_byte(sink, (char)(field << 3 | 2));
    protobuf_write_varint(sink, length);
}

// The size of such a field, with its key and length.
static inline size_t protobuf_bytes_size(size_t length) {
    return 1 + protobuf_varint_size(length) + length;
}

static inline size_t protobuf_packed_size(const uint64_t *values, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += protobuf_varint_size(values[i]);
    return size;
}

static inline void protobuf_write_packed(Sink *sink, uint32_t field, const uint64_t *values, size_t count) {
    protobuf_begin_bytes(sink, field, protobuf_packed_size(values, count));
    for (size_t i = 0; i < count; i++) protobuf_write_varint(sink, values[i]);
}

// These take a list of fields that ends with a zeroed one.
static inline size_t protobuf_numbers_size(const NumberField *fields) {
    size_t size = 0;
    for (; fields->field != 0; fields++) size += 1 + protobuf_varint_size(fields->value);
    return size;
}

static inline void protobuf_write_numbers(Sink *sink, const NumberField *fields) {
    for (; fields->field != 0; fields++) protobuf_write_number(sink, fields->field, fields->value);
}

static inline void protobuf_write_message(Sink *sink, uint32_t field, const NumberField *fields) {
    protobuf_begin_bytes(sink, field, protobuf_numbers_size(fields));
    protobuf_write_numbers(sink, fields);
}

#endif
