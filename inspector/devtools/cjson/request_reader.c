// Checks a message's outline, and has cJSON parse it. The reasons are worded as Node's. See request_reader.h.
#include "inspector/devtools/request_reader.h"
#include "inspector/net/guards.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE_BYTES = 6 }; // of \uXXXX

static PrivateLibraryContext host;

// The host's malloc sets the errno of the host's C library.
static void *allocate(size_t bytes) {
    void *memory = host.allocate(bytes);
    if (memory == NULL) errno = ENOMEM;
    return memory;
}

// ---- What cJSON would get wrong ----

typedef struct Outline {
    bool is_too_deep;
    bool has_zero;           // cJSON would cut a string short there, and the console would run half of its input
    bool has_lone_surrogate; // cJSON would refuse the whole message, and the reply would have no id
} Outline;

// Returns the UTF-16 unit of the \u escape at `index`, or -1 if there is none. cJSON reads one without its four
// hexadecimal digits as zero.
static long read_unit(const char *text, size_t length, size_t index) {
    if (length - index < ESCAPE_BYTES || text[index] != '\\' || text[index + 1] != 'u') return -1;
    const char digits[] = {text[index + 2], text[index + 3], text[index + 4], text[index + 5], '\0'};
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : 0;
}

// Replaces each lone surrogate in `mended`, which is NULL or a copy of the text.
static Outline find_outline(const char *text, size_t length, char *mended) {
    enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_MASK = ~0x3FF };
    Outline outline = {.has_zero = memchr(text, '\0', length) != NULL};
    bool is_in_string = false;
    size_t depth = 0;
    for (size_t index = 0; index < length; index++) {
        char byte = text[index];
        if (byte == '"') {
            is_in_string = !is_in_string;
        } else if (is_in_string && byte == '\\') {
            long unit = read_unit(text, length, index);
            outline.has_zero |= unit == 0;
            if ((unit & SURROGATE_MASK) == HIGH_SURROGATE &&
                (read_unit(text, length, index + ESCAPE_BYTES) & SURROGATE_MASK) == LOW_SURROGATE) {
                index += ESCAPE_BYTES;
            } else if ((unit & SURROGATE_MASK) == HIGH_SURROGATE || (unit & SURROGATE_MASK) == LOW_SURROGATE) {
                outline.has_lone_surrogate = true;
                if (mended != NULL) memcpy(mended + index, "\\uFFFD", ESCAPE_BYTES);
            }
            index++;
        } else if (!is_in_string && (byte == '[' || byte == '{')) {
            outline.is_too_deep |= ++depth > MAX_JSON_DEPTH;
        } else if (!is_in_string && (byte == ']' || byte == '}') && depth > 0) {
            depth--;
        }
    }
    return outline;
}

// ---- Parsing ----

static cJSON *parse_whole(const char *text, size_t length) {
    const char *end = NULL;
    cJSON *message = cJSON_ParseWithLengthOpts(text, length, &end, false);
    if (message == NULL) return NULL;
    while (end < text + length && (*end == ' ' || *end == '\t' || *end == '\r' || *end == '\n')) end++;
    if (end == text + length) return message;
    cJSON_Delete(message);
    return NULL;
}

static cJSON *parse_mended(const char *text, size_t length) {
    char *mended = allocate(length);
    if (mended == NULL) return NULL;
    find_outline(text, length, memcpy(mended, text, length));
    cJSON *message = parse_whole(mended, length);
    host.free(mended);
    return message;
}

static const cJSON *find_member(const cJSON *object, const char *name) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

static Request refuse(Request request, ErrorCode error, const char *reason) {
    request.error = error;
    request.reason = reason;
    return request;
}

static Request parse(const char *text, size_t length) {
    Request request = {0};
    Outline outline = find_outline(text, length, NULL);
    if (outline.is_too_deep) return refuse(request, ERROR_PARSE, "Message is nested too deeply");
    errno = 0; // cJSON itself does not tell why it failed
    request.message = outline.has_lone_surrogate ? parse_mended(text, length) : parse_whole(text, length);
    if (request.message == NULL && errno == ENOMEM) return refuse(request, ERROR_FAILED, NO_MEMORY);
    if (request.message == NULL) return refuse(request, ERROR_PARSE, "Message must be a valid JSON");

    const cJSON *id = find_member(request.message, "id");
    request.has_id = cJSON_IsNumber(id) && id->valuedouble == (double)id->valueint;
    if (!request.has_id) return refuse(request, ERROR_INVALID_REQUEST, "Message must have integer 'id' property");
    request.id = id->valueint;

    const cJSON *method = find_member(request.message, "method");
    if (!cJSON_IsString(method)) {
        return refuse(request, ERROR_INVALID_REQUEST, "Message must have string 'method' property");
    }
    request.method = method->valuestring;

    const cJSON *parameters = find_member(request.message, "params");
    if (cJSON_IsObject(parameters)) {
        request.parameters = parameters;
    } else if (parameters != NULL && !cJSON_IsNull(parameters)) {
        return refuse(request, ERROR_INVALID_REQUEST, "Message may have object 'params' property");
    }
    return outline.has_zero ? refuse(request, ERROR_INVALID_PARAMETERS, "Message must not hold a zero byte") : request;
}

static void release(Request *request) {
    cJSON_Delete(request->message);
    *request = (Request){0};
}

static const cJSON *follow_path(const cJSON *value, const char *path) {
    for (;; path++) {
        char step[64];
        size_t length = strcspn(path, ".");
        snprintf(step, sizeof step, "%.*s", (int)length, path);
        bool is_item = cJSON_IsArray(value) && step[0] >= '0' && step[0] <= '9';
        value = is_item ? cJSON_GetArrayItem(value, (int)strtol(step, NULL, 10)) : find_member(value, step);
        path += length;
        if (*path == '\0') return value;
    }
}

static Parameter find_parameter(const Request *request, const char *name) {
    const cJSON *value = follow_path(request->parameters, name);
    if (cJSON_IsString(value)) return (Parameter){PARAMETER_TEXT, .text = value->valuestring};
    if (cJSON_IsNumber(value)) return (Parameter){PARAMETER_NUMBER, .number = value->valuedouble};
    if (cJSON_IsBool(value)) return (Parameter){PARAMETER_FLAG, .flag = cJSON_IsTrue(value)};
    if (cJSON_IsNull(value)) return (Parameter){.type = PARAMETER_NULL};
    return (Parameter){.type = value == NULL ? PARAMETER_ABSENT : PARAMETER_OTHER};
}

const void *tycho_open_request_library_2(const PrivateLibraryContext *context) {
    static const RequestReader reader = {parse, release, find_parameter};
    host = *context;
    if (host.is_isolated) cJSON_InitHooks(&(cJSON_Hooks){allocate, host.free});
    return &reader;
}
