// Decodes a protocol buffer message in memory, one field at a time.
//
// Thread: one at a time.
// Invariant: it reads nothing outside the message. A message that is malformed seems to end there, and `*is_damaged`,
// which the messages inside it share, is set.
#ifndef TYCHO_CLI_REPORT_READERS_PROTOBUF_READER_H
#define TYCHO_CLI_REPORT_READERS_PROTOBUF_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Message {
    const uint8_t *next;
    const uint8_t *end;
    bool *is_damaged;
} Message;

typedef struct MessageField {
    uint64_t number;
    bool has_bytes;
    uint64_t value;  // of a varint, and else 0
    Message content; // a string, a message or packed numbers; for a varint, its own bytes, so that it reads as packed
} MessageField;

static inline bool message_fail(Message *message) {
    *message->is_damaged = true;
    message->next = message->end;
    return false;
}

// Returns false at the end.
static inline bool message_read_varint(Message *message, uint64_t *out_value) {
    *out_value = 0;
    if (message->next == message->end) return false;
    for (int shift = 0; shift < 64 && message->next < message->end; shift += 7) {
        uint8_t byte = *message->next++;
        *out_value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return true;
    }
    return message_fail(message);
}

// Returns false at the end.
static inline bool message_read_field(Message *message, MessageField *field) {
    enum { WIRE_VARINT = 0, WIRE_8_BYTES = 1, WIRE_BYTES = 2, WIRE_4_BYTES = 5 };
    uint64_t key = 0;
    if (!message_read_varint(message, &key)) return false;
    uint64_t wire = key & 7, length = wire == WIRE_8_BYTES ? 8 : wire == WIRE_4_BYTES ? 4 : 0;
    *field = (MessageField){.number = key >> 3, .has_bytes = wire == WIRE_BYTES, .content = *message};
    bool is_read = wire == WIRE_VARINT  ? message_read_varint(message, &field->value)
                   : wire == WIRE_BYTES ? message_read_varint(message, &length)
                                        : length > 0;
    if (!is_read || field->number == 0 || length > (size_t)(message->end - message->next)) return message_fail(message);
    if (wire != WIRE_VARINT) field->content.next = message->next;
    message->next += length;
    field->content.end = message->next;
    return true;
}

// Reads a message's varints into `values`, by field number, and zeroes those that it lacks.
static inline void message_read_numbers(Message message, uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = 0;
    for (MessageField field; message_read_field(&message, &field);) {
        if (field.number < count) values[field.number] = field.value;
    }
}

#endif
