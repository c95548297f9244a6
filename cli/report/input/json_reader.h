// Reads JSON one value at a time, as its caller asks for them.
//
// cJSON, which the DevTools server uses, cannot serve here. It builds the whole tree, where a snapshot has hundreds of
// megabytes of numbers; it stops at 1,000 levels, where a .heapprofile nests eight times as deep; and it cuts strings
// at \u0000.
//
// Thread: one at a time.
// Invariant: what is not JSON, or not the type asked for, fails the input with its place. From then on every function
// returns false or 0, so loops end by themselves, and a caller may check input_has_failed once at the end.
//
//     json_read_object(&json);
//     while (json_read_key(&json)) {
//         if (json_text_is(&json, "name")) json_read_string(&json); else json_read_skip(&json);
//     }
#ifndef TYCHO_CLI_REPORT_INPUT_JSON_READER_H
#define TYCHO_CLI_REPORT_INPUT_JSON_READER_H

#include "cli/report/input/input.h"

#include <string.h>

typedef enum {
    JSON_VALUE_NONE, // after a failure
    JSON_VALUE_OBJECT,
    JSON_VALUE_ARRAY,
    JSON_VALUE_STRING,
    JSON_VALUE_NUMBER,
    JSON_VALUE_WORD // true, false or null
} JsonValueType;

typedef struct JsonReader {
    Input *input;
    // The latest key or string, with a zero after it. It may hold zeros and invalid UTF-8. A lone surrogate is U+FFFD.
    char *text;
    size_t length;

    size_t capacity;
    bool is_at_start; // of an object or an array
} JsonReader;

// Skips a byte order mark. Call json_reader_close even after a failure; it leaves the input open.
bool json_reader_open(JsonReader *json, Input *input);
void json_reader_close(JsonReader *json);

// The type of the next value, which stays unread.
JsonValueType json_read_type(JsonReader *json);

// Enters an object. Then json_read_key moves to each key's value, which must be read or skipped; it returns false when
// it has left the object.
bool json_read_object(JsonReader *json);
bool json_read_key(JsonReader *json);

// Likewise for an array and its items.
bool json_read_array(JsonReader *json);
bool json_read_item(JsonReader *json);

// The fast way through an array of integers from 0 to INT64_MAX, in place of json_read_item: reads up to `capacity`
// of them. If it returns fewer, it has left the array or failed.
size_t json_read_naturals(JsonReader *json, uint64_t *numbers, size_t capacity);

bool json_read_string(JsonReader *json);
bool json_read_number(JsonReader *json, double *out_number);    // it is finite
bool json_read_integer(JsonReader *json, int64_t *out_integer); // 1e3 and 1000.0 will do; 1.5 will not
bool json_read_boolean(JsonReader *json, bool *out_is_true);    // null is false
bool json_read_skip(JsonReader *json);

// Checks that nothing but spaces is left.
bool json_read_end(JsonReader *json);

static inline bool json_text_is(const JsonReader *json, const char *text) {
    return json->length == strlen(text) && memcmp(json->text, text, json->length) == 0;
}

#endif
