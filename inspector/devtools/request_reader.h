// Reads a request of the DevTools protocol, `{id, method, params}`, with cJSON. It is built into a private library of
// its own, which only the DevTools server loads. See base/private_library.h.
//
// Thread: any, but only one at a time may parse, since cJSON writes to a global.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_REQUEST_READER_H
#define TYCHO_INSPECTOR_DEVTOOLS_REQUEST_READER_H

#include "base/private_library.h"

#include <stdint.h>

#define NO_MEMORY "not enough memory"

typedef enum {
    ERROR_NONE = 0,
    ERROR_PARSE = -32700,
    ERROR_INVALID_REQUEST = -32600,
    ERROR_NO_SUCH_METHOD = -32601,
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

typedef enum {
    PARAMETER_ABSENT,
    PARAMETER_NULL,
    PARAMETER_TEXT,
    PARAMETER_NUMBER,
    PARAMETER_FLAG,
    PARAMETER_OTHER
} ParameterType;

// Only the field of its type is set.
typedef struct Parameter {
    ParameterType type;
    const char *text; // valid as long as the request
    double number;
    bool flag;
} Parameter;

typedef struct RequestReader {
    // Whatever comes of it, release it. Half a surrogate pair, which UTF-8 cannot hold, is read as U+FFFD.
    Request (*parse)(const char *text, size_t length);
    void (*release)(Request *request);
    // The name may be a path, such as "location.lineNumber" or "arguments.0.value".
    Parameter (*find_parameter)(const Request *request, const char *name);
} RequestReader;

// The number changes with the types above.
#define REQUEST_LIBRARY_ENTRY "tycho_open_request_library_2"
PRIVATE_LIBRARY_EXPORT PrivateLibraryEntry tycho_open_request_library_2;

#endif
