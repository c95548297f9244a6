// Streams JSON to a sink, putting in the commas.
//
// Thread: the sink's.
// Invariants:
//   - The output is ASCII, so it may be cut into pieces anywhere. Each invalid UTF-8 byte becomes U+FFFD.
//   - There is no white space, and nothing depends on the locale.
//   - The caller keeps brackets balanced; nesting has no limit.
#ifndef TYCHO_PROFILER_OUTPUT_JSON_H
#define TYCHO_PROFILER_OUTPUT_JSON_H

#include "profiler/output/sink.h"

// Start one as `Json json = {.sink = sink};`.
typedef struct Json {
    Sink *sink;
    bool needs_comma;
} Json;

void json_begin_object(Json *json);
void json_end_object(Json *json);
void json_begin_array(Json *json);
void json_end_array(Json *json);

// Writes a member's name, and returns `json` for its value: `json_integer(json_key(json, "id"), 7)`.
Json *json_key(Json *json, const char *name);

void json_string(Json *json, const char *text); // NULL is ""
void json_bytes(Json *json, const char *bytes, size_t length);
void json_integer(Json *json, int64_t number);
void json_unsigned(Json *json, uint64_t number);
void json_decimal(Json *json, double number, int decimals);
void json_boolean(Json *json, bool value);

// Writes `text`, which is a JSON value already. With "", it writes only the comma, so that the caller can write the
// value straight to the sink.
void json_raw(Json *json, const char *text);

// Writes the inside of a string, without quotes, for one that comes in pieces.
void json_escape(Sink *sink, const char *bytes, size_t length);

#endif
