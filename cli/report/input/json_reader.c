#include "cli/report/input/json_reader.h"

#include "base/grow.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_NUMBER_BYTES = 400, MAX_SAFE_DIGITS = 18, FIRST_TEXT_CAPACITY = 256, REPLACEMENT_CHARACTER = 0xFFFD };

static bool fail_expecting(JsonReader *json, const char *what) {
    Input *input = json->input;
    if (input_peek(input) == INPUT_END) {
        return input_fail(input, "the file is cut short: its JSON ends after %" PRIu64 " bytes", input_offset(input));
    }
    return input_fail(input, "damaged: expected %s at byte %" PRIu64, what, input_offset(input) + 1);
}

static bool is_digit(int byte) {
    return (unsigned)(byte - '0') < 10;
}

static int peek_past_spaces(JsonReader *json) {
    for (;; json->input->next++) {
        int byte = input_peek(json->input);
        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') return byte;
    }
}

static bool take(JsonReader *json, char byte, const char *what) {
    if (peek_past_spaces(json) != byte) return fail_expecting(json, what);
    json->input->next++;
    return true;
}

// Brings `count` bytes into the buffer, if the file has as many left.
static void look_ahead(Input *input, size_t count) {
    if ((size_t)(input->end - input->next) < count) input_refill(input);
}

static bool take_text(Input *input, const char *text) {
    size_t length = strlen(text);
    look_ahead(input, length);
    if (strncmp((const char *)input->next, text, length) != 0) return false;
    input->next += length;
    return true;
}

bool json_reader_open(JsonReader *json, Input *input) {
    *json = (JsonReader){.input = input, .text = calloc(FIRST_TEXT_CAPACITY, 1), .capacity = FIRST_TEXT_CAPACITY};
    if (json->text == NULL) return input_fail_no_memory(input);
    take_text(input, "\xEF\xBB\xBF");
    return true;
}

void json_reader_close(JsonReader *json) {
    free(json->text);
    json->text = NULL;
}

JsonValueType json_read_type(JsonReader *json) {
    int byte = peek_past_spaces(json);
    if (byte == '{') return JSON_VALUE_OBJECT;
    if (byte == '[') return JSON_VALUE_ARRAY;
    if (byte == '"') return JSON_VALUE_STRING;
    if (byte == '-' || is_digit(byte)) return JSON_VALUE_NUMBER;
    if (byte == 't' || byte == 'f' || byte == 'n') return JSON_VALUE_WORD;
    fail_expecting(json, "a value");
    return JSON_VALUE_NONE;
}

bool json_read_object(JsonReader *json) {
    json->is_at_start = true;
    return take(json, '{', "an object");
}

bool json_read_array(JsonReader *json) {
    json->is_at_start = true;
    return take(json, '[', "an array");
}

static bool move_to_member(JsonReader *json, char closer, const char *what) {
    bool is_first = json->is_at_start;
    json->is_at_start = false;
    if (peek_past_spaces(json) == closer) {
        json->input->next++;
        return false;
    }
    return is_first ? !input_has_failed(json->input) : take(json, ',', what);
}

bool json_read_key(JsonReader *json) {
    return move_to_member(json, '}', "',' or '}'") && json_read_string(json) && take(json, ':', "':'");
}

bool json_read_item(JsonReader *json) {
    return move_to_member(json, ']', "',' or ']'");
}

static bool append(JsonReader *json, const uint8_t *bytes, size_t length) {
    if (json->length + length >= json->capacity) {
        size_t capacity = 2 * (json->length + length) + 1;
        char *text = realloc(json->text, capacity);
        if (text == NULL) return input_fail_no_memory(json->input);
        json->text = text;
        json->capacity = capacity;
    }
    memcpy(json->text + json->length, bytes, length);
    json->length += length;
    json->text[json->length] = '\0';
    return true;
}

static bool append_character(JsonReader *json, uint32_t code) {
    static const uint8_t first_byte_marks[] = {0, 0, 0xC0, 0xE0, 0xF0};
    uint8_t bytes[4];
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6) bytes[i] = (uint8_t)(0x80 | (code & 0x3F));
    bytes[0] = (uint8_t)(first_byte_marks[length] | code);
    return append(json, bytes, length);
}

// The value of the "\uXXXX" that `bytes` starts with, or -1. It stops at the buffer's zero.
static int32_t decode_unit(const uint8_t *bytes) {
    if (bytes[0] != '\\' || bytes[1] != 'u') return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int letter = (bytes[i] | 0x20) - 'a';
        if (!is_digit(bytes[i]) && (letter < 0 || letter > 5)) return -1;
        unit = unit * 16 + (is_digit(bytes[i]) ? bytes[i] - '0' : letter + 10);
    }
    return unit;
}

static bool read_escape(JsonReader *json) {
    enum { UNIT_BYTES = 6 };
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    Input *input = json->input;
    look_ahead(input, (size_t)2 * UNIT_BYTES);
    if (input_has_failed(input)) return false;
    const char *letter = memchr(letters, input->next[1], sizeof letters - 1);
    if (letter != NULL) {
        input->next += 2;
        return append_character(json, (uint32_t)meanings[letter - letters]);
    }
    int32_t code = decode_unit(input->next);
    if (code < 0) {
        if (input->end - input->next < UNIT_BYTES) input->next = input->end;
        return fail_expecting(json, "a valid escape");
    }
    input->next += UNIT_BYTES;
    int32_t low = (code & 0xFC00) == 0xD800 ? decode_unit(input->next) : 0;
    if ((low & 0xFC00) == 0xDC00) {
        input->next += UNIT_BYTES;
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    return append_character(json, code >= 0xD800 && code <= 0xDFFF ? REPLACEMENT_CHARACTER : (uint32_t)code);
}

bool json_read_string(JsonReader *json) {
    Input *input = json->input;
    if (!take(json, '"', "a string")) return false;
    json->length = 0;
    for (;;) {
        const uint8_t *start = input->next, *at = start;
        while (*at >= ' ' && *at != '"' && *at != '\\') at++;
        input->next = at;
        if (!append(json, start, (size_t)(at - start))) return false;
        int byte = input_peek(input);
        if (byte < ' ') return fail_expecting(json, "the end of a string");
        if (byte == '"') break;
        if (byte == '\\' && !read_escape(json)) return false;
    }
    input->next++;
    return true;
}

static const uint8_t *skip_digits(const uint8_t *at) {
    while (is_digit(*at)) at++;
    return at;
}

// Finds the end of the number that comes next, which is then whole in the buffer; or fails and returns NULL.
static const uint8_t *find_number(JsonReader *json) {
    Input *input = json->input;
    peek_past_spaces(json);
    look_ahead(input, MAX_NUMBER_BYTES + 2);
    const uint8_t *digits = input->next + (*input->next == '-'), *at = skip_digits(digits);
    if (at > digits && *at == '.') at = skip_digits(digits = at + 1);
    if (at > digits && (*at | 0x20) == 'e') at = skip_digits(digits = at + 1 + (at[1] == '+' || at[1] == '-'));
    if (at > digits && at - input->next <= MAX_NUMBER_BYTES && !input_has_failed(input)) return at;
    if (at == digits && at == input->end) input->next = at;
    fail_expecting(json, "a number");
    return NULL;
}

static double convert_number(const uint8_t *start, const uint8_t *end) {
    char text[MAX_NUMBER_BYTES + 1];
    memcpy(text, start, (size_t)(end - start));
    text[end - start] = '\0';
    return strtod(text, NULL); // the command never leaves the "C" locale
}

bool json_read_number(JsonReader *json, double *out_number) {
    *out_number = 0;
    const uint8_t *end = find_number(json);
    if (end == NULL) return false;
    double number = convert_number(json->input->next, end);
    if (!isfinite(number)) return fail_expecting(json, "a smaller number");
    json->input->next = end;
    *out_number = number;
    return true;
}

bool json_read_integer(JsonReader *json, int64_t *out_integer) {
    *out_integer = 0;
    const uint8_t *end = find_number(json);
    if (end == NULL) return false;
    const uint8_t *start = json->input->next, *at = start + (*start == '-');
    int64_t integer = 0;
    for (; is_digit(*at) && integer <= (INT64_MAX - (*at - '0')) / 10; at++) integer = integer * 10 + (*at - '0');
    if (at == end) {
        *out_integer = *start == '-' ? -integer : integer;
    } else {
        double number = convert_number(start, end);
        if (!(fabs(number) < 0x1p63) || number != floor(number)) return fail_expecting(json, "an integer of 64 bits");
        *out_integer = (int64_t)number;
    }
    json->input->next = end;
    return true;
}

// Reads items that are written as writers do write them, and that end within the buffer.
static size_t read_plain_naturals(Input *input, uint64_t *numbers, size_t capacity) {
    const uint8_t *next = input->next;
    size_t count = 0;
    for (; count < capacity; count++) {
        const uint8_t *at = next + (*next == '\n');
        if (*at++ != ',') break;
        at += *at == '\n';
        const uint8_t *digits = at;
        uint64_t number = 0;
        for (; is_digit(*at); at++) number = number * 10 + (uint64_t)(*at - '0');
        if ((size_t)(at - digits) - 1 >= MAX_SAFE_DIGITS || (*at != ',' && *at != '\n')) break;
        numbers[count] = number;
        next = at;
    }
    input->next = next;
    return count;
}

size_t json_read_naturals(JsonReader *json, uint64_t *numbers, size_t capacity) {
    size_t count = 0;
    for (;;) {
        if (!json->is_at_start) count += read_plain_naturals(json->input, numbers + count, capacity - count);
        if (count == capacity || !json_read_item(json)) return count;
        int64_t integer = 0;
        if (peek_past_spaces(json) == '-') fail_expecting(json, "a number that is not negative");
        if (!json_read_integer(json, &integer)) return count;
        numbers[count++] = (uint64_t)integer;
    }
}

bool json_read_boolean(JsonReader *json, bool *out_is_true) {
    Input *input = json->input;
    peek_past_spaces(json);
    *out_is_true = take_text(input, "true");
    return *out_is_true || take_text(input, "false") || take_text(input, "null") ||
           fail_expecting(json, "true, false or null");
}

static void skip_scalar(JsonReader *json, JsonValueType type) {
    bool is_true = false;
    if (type == JSON_VALUE_STRING) json_read_string(json);
    if (type == JSON_VALUE_WORD) json_read_boolean(json, &is_true);
    const uint8_t *end = type == JSON_VALUE_NUMBER ? find_number(json) : NULL;
    if (end != NULL) json->input->next = end;
}

bool json_read_skip(JsonReader *json) {
    bool *is_object = NULL; // for each level that is open
    uint32_t depth = 0, capacity = 0;
    do {
        JsonValueType type = json_read_type(json);
        if (type == JSON_VALUE_OBJECT || type == JSON_VALUE_ARRAY) {
            bool *grown = grow_array(is_object, depth, &capacity, sizeof *is_object);
            if (grown == NULL) {
                input_fail_no_memory(json->input);
                break;
            }
            is_object = grown;
            is_object[depth++] = type == JSON_VALUE_OBJECT;
            json->input->next++;
            json->is_at_start = true;
        } else {
            skip_scalar(json, type);
        }
        while (depth > 0 && !(is_object[depth - 1] ? json_read_key(json) : json_read_item(json))) depth--;
    } while (depth > 0);
    free(is_object);
    return !input_has_failed(json->input);
}

bool json_read_end(JsonReader *json) {
    if (peek_past_spaces(json) != INPUT_END) return fail_expecting(json, "the end of the file");
    return !input_has_failed(json->input);
}
