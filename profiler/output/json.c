// Writes JSON. See json.h.
#include "profiler/output/json.h"

#include "profiler/output/text.h"

#include <string.h>

static Sink *begin_value(Json *json) {
    if (json->needs_comma) sink_byte(json->sink, ',');
    json->needs_comma = true;
    return json->sink;
}

static void open_with(Json *json, char bracket) {
    sink_byte(begin_value(json), bracket);
    json->needs_comma = false;
}

static void close_with(Json *json, char bracket) {
    sink_byte(json->sink, bracket);
    json->needs_comma = true;
}

void json_begin_object(Json *json) {
    open_with(json, '{');
}
void json_end_object(Json *json) {
    close_with(json, '}');
}
void json_begin_array(Json *json) {
    open_with(json, '[');
}
void json_end_array(Json *json) {
    close_with(json, ']');
}

Json *json_key(Json *json, const char *name) {
    json_string(json, name);
    sink_byte(json->sink, ':');
    json->needs_comma = false;
    return json;
}

static void escape_unit(Sink *sink, uint32_t unit) {
    sink_text(sink, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4) sink_byte(sink, "0123456789abcdef"[unit >> shift & 0xF]);
}

// Escapes the character that starts `bytes`, which is not ASCII, and returns how many bytes it took.
static size_t escape_character(Sink *sink, const char *bytes, size_t length) {
    size_t count = text_character_length(bytes, length);
    if (count == 0) {
        escape_unit(sink, 0xFFFD);
        return 1;
    }
    uint32_t code = (uint8_t)bytes[0] & (0x7FU >> count);
    for (size_t i = 1; i < count; i++) code = code << 6 | ((uint8_t)bytes[i] & 0x3F);
    if (code >= 0x10000) {
        escape_unit(sink, 0xD800 + ((code - 0x10000) >> 10));
        code = 0xDC00 + (code & 0x3FF);
    }
    escape_unit(sink, code);
    return count;
}

void json_escape(Sink *sink, const char *bytes, size_t length) {
    for (size_t at = 0; at < length;) {
        uint8_t byte = (uint8_t)bytes[at];
        if (byte >= 0x80) {
            at += escape_character(sink, bytes + at, length - at);
            continue;
        }
        if (byte == '"' || byte == '\\' || byte == '\n') {
            sink_byte(sink, '\\');
            sink_byte(sink, (char)(byte == '\n' ? 'n' : byte));
        } else if (byte < 0x20 || byte == 0x7F) {
            escape_unit(sink, byte);
        } else {
            sink_byte(sink, (char)byte);
        }
        at++;
    }
}

void json_bytes(Json *json, const char *bytes, size_t length) {
    sink_byte(begin_value(json), '"');
    json_escape(json->sink, bytes, length);
    sink_byte(json->sink, '"');
}

void json_string(Json *json, const char *text) {
    json_bytes(json, text, text == NULL ? 0 : strlen(text));
}
void json_integer(Json *json, int64_t number) {
    sink_integer(begin_value(json), number);
}
void json_unsigned(Json *json, uint64_t number) {
    sink_unsigned(begin_value(json), number);
}
void json_decimal(Json *json, double number, int decimals) {
    sink_decimal(begin_value(json), number, decimals);
}
void json_boolean(Json *json, bool value) {
    json_raw(json, value ? "true" : "false");
}
void json_raw(Json *json, const char *text) {
    sink_text(begin_value(json), text);
}
