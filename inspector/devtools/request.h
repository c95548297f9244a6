// Reads a request of the DevTools protocol, `{id, method, params}`, and its parameters.
//
// Thread: any, but only one at a time may parse, since cJSON writes to a global.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_REQUEST_H
#define TYCHO_INSPECTOR_DEVTOOLS_REQUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_MEMORY "not enough memory"

typedef enum {
    ERROR_NONE = 0,
    ERROR_PARSE = -32700,
    ERROR_INVALID_REQUEST = -32600,
    ERROR_NOT_FOUND = -32601,
    ERROR_INVALID_PARAMETERS = -32602,
    ERROR_FAILED = -32000,
} ErrorCode;

typedef struct Request {
    struct cJSON *message;
    const struct cJSON *parameters; // NULL if there are none
    const char *method;
    int32_t id;
    bool has_id;
    ErrorCode error;    // if it cannot be carried out; ERROR_FAILED if there was no memory to read it
    const char *reason; // for that, in static memory
} Request;

// Whatever comes of it, call request_release.
Request request_parse(const char *text, size_t length);
void request_release(Request *request);

// Each of these leaves `*out` alone if the parameter is absent, and returns false if it has another type.
bool request_get_text(const Request *request, const char *name, const char **out);
bool request_get_number(const Request *request, const char *name, double *out);
bool request_get_flag(const Request *request, const char *name, bool *out);

#endif
