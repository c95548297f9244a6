// Frames and the handshake's key. See websocket.h.
#include "inspector/net/websocket.h"

#include "inspector/net/guards.h"
#include "inspector/net/sha1.h"
#include "profiler/output/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    FINAL_BIT = 0x80,
    RESERVED_BITS = 0x70,
    OPCODE_BITS = 0x0F,
    MASKED_BIT = 0x80,
    LENGTH_BITS = 0x7F,
    MAX_SHORT_LENGTH = 125,
    LENGTH_IN_TWO_BYTES = 126,
    LENGTH_IN_EIGHT_BYTES = 127,
    MASK_BYTES = 4,
};

static uint64_t read_big_endian(const char *bytes, size_t count) {
    uint64_t number = 0;
    for (size_t index = 0; index < count; index++) number = number << 8 | (uint8_t)bytes[index];
    return number;
}

static bool is_utf8(const char *bytes, size_t length) {
    for (size_t offset = 0, step; offset < length; offset += step) {
        step = text_character_length(bytes + offset, length - offset);
        if (step == 0) return false;
    }
    return true;
}

static WebSocketEvent close_with(uint16_t code) {
    return (WebSocketEvent){.kind = WEBSOCKET_CLOSE, .code = code};
}

// Returns 0 if a frame may begin with these two bytes.
static uint16_t check_start(const WebSocketReader *reader, uint8_t first, uint8_t second) {
    if ((first & RESERVED_BITS) || !(second & MASKED_BIT)) return CLOSE_PROTOCOL_ERROR;
    switch (first & OPCODE_BITS) {
    case FRAME_CONTINUATION: return reader->is_in_message ? 0 : CLOSE_PROTOCOL_ERROR;
    case FRAME_TEXT: return reader->is_in_message ? CLOSE_PROTOCOL_ERROR : 0;
    case FRAME_BINARY: return CLOSE_NOT_TEXT;
    case FRAME_CLOSE:
    case FRAME_PING:
    case FRAME_PONG:
        return (first & FINAL_BIT) && (second & LENGTH_BITS) <= MAX_SHORT_LENGTH ? 0 : CLOSE_PROTOCOL_ERROR;
    default: return CLOSE_PROTOCOL_ERROR;
    }
}

static WebSocketEvent read_close(const char *payload, size_t length) {
    if (length == 0) return close_with(CLOSE_NORMAL);
    uint16_t code = length >= 2 ? (uint16_t)read_big_endian(payload, 2) : 0;
    bool may_be_sent =
        (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code < 5000);
    if (!may_be_sent) return close_with(CLOSE_PROTOCOL_ERROR);
    return close_with(is_utf8(payload + 2, length - 2) ? code : CLOSE_INVALID_TEXT);
}

static WebSocketEvent read_text(WebSocketReader *reader, const char *payload, size_t length, bool is_final) {
    if (reader->is_in_message || !is_final) {
        if (sink_append_to_memory(&reader->fragments, payload, length) != 0) return close_with(CLOSE_NO_MEMORY);
        payload = reader->fragments.bytes;
        length = reader->fragments.length;
    }
    reader->is_in_message = !is_final;
    if (!is_final) return (WebSocketEvent){0};
    if (!is_utf8(payload, length)) return close_with(CLOSE_INVALID_TEXT);
    return (WebSocketEvent){.kind = WEBSOCKET_MESSAGE, .bytes = payload, .length = length};
}

WebSocketEvent websocket_read(WebSocketReader *reader, char *input, size_t length) {
    WebSocketEvent event = {0};
    if (!reader->is_in_message) websocket_release(reader);
    if (length < 2) return event;
    uint16_t fault = check_start(reader, (uint8_t)input[0], (uint8_t)input[1]);
    if (fault != 0) return close_with(fault);

    FrameOpcode opcode = (FrameOpcode)(input[0] & OPCODE_BITS);
    uint64_t payload_length = (uint64_t)(input[1] & LENGTH_BITS);
    size_t length_bytes = payload_length == LENGTH_IN_TWO_BYTES ? 2 : payload_length == LENGTH_IN_EIGHT_BYTES ? 8 : 0;
    if (length < 2 + length_bytes) return event;
    if (length_bytes > 0) payload_length = read_big_endian(input + 2, length_bytes);
    if (opcode <= FRAME_TEXT && payload_length > MAX_MESSAGE_BYTES - reader->fragments.length) {
        return close_with(CLOSE_TOO_BIG);
    }
    size_t header_length = 2 + length_bytes + MASK_BYTES;
    if (length < header_length + payload_length) return event;

    char *payload = input + header_length;
    const char *mask = payload - MASK_BYTES;
    for (size_t index = 0; index < payload_length; index++) payload[index] ^= mask[index % MASK_BYTES];
    if (opcode == FRAME_CLOSE) {
        event = read_close(payload, payload_length);
    } else if (opcode == FRAME_PING) {
        event = (WebSocketEvent){.kind = WEBSOCKET_PING, .bytes = payload, .length = payload_length};
    } else if (opcode != FRAME_PONG) {
        event = read_text(reader, payload, payload_length, (input[0] & FINAL_BIT) != 0);
    }
    event.consumed = header_length + payload_length;
    return event;
}

void websocket_release(WebSocketReader *reader) {
    free(reader->fragments.bytes);
    *reader = (WebSocketReader){0};
}

size_t websocket_write_header(char out[static WEBSOCKET_MAX_HEADER_BYTES], FrameOpcode opcode, size_t length) {
    size_t length_bytes = length <= MAX_SHORT_LENGTH ? 0 : length <= UINT16_MAX ? 2 : 8;
    out[0] = (char)(FINAL_BIT | opcode);
    out[1] = (char)(length_bytes == 0 ? length : length_bytes == 2 ? LENGTH_IN_TWO_BYTES : LENGTH_IN_EIGHT_BYTES);
    for (size_t index = 0; index < length_bytes; index++) {
        out[2 + index] = (char)((uint64_t)length >> 8 * (length_bytes - 1 - index));
    }
    return 2 + length_bytes;
}

bool websocket_answer_key(const char *key, char out[static WEBSOCKET_ACCEPT_BYTES]) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum { KEY_DIGITS = 22, ANSWER_DIGITS = 27, DIGIT_BITS = 6 };
    if (strspn(key, digits) != KEY_DIGITS || strcmp(key + KEY_DIGITS, "==") != 0) return false;

    char text[64];
    int length = snprintf(text, sizeof text, "%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    char digest[SHA1_BYTES + 1] = {0}; // the last digit reaches past the hash
    sha1_hash(text, (size_t)length, digest);
    for (size_t index = 0; index < ANSWER_DIGITS; index++) {
        size_t bit = index * DIGIT_BITS;
        out[index] = digits[read_big_endian(digest + bit / 8, 2) >> (16 - DIGIT_BITS - bit % 8) & 0x3F];
    }
    memcpy(out + ANSWER_DIGITS, "=", 2);
    return true;
}
