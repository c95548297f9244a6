// Checks a message's outline, and has cJSON parse it. The reasons are worded as Node's. See request.h.
#include "inspector/devtools/request.h"

#include "inspector/devtools/cjson_library.h"
#include "inspector/net/guards.h"

#include <errno.h>
#include <string.h>

typedef struct Outline {
    bool is_too_deep;
    bool has_zero; // cJSON would cut a string short there, and the console would run half of its input
} Outline;

static Outline find_outline(const char *text, size_t length) {
    Outline outline = {.has_zero = memchr(text, '\0', length) != NULL};
    bool is_in_string = false;
    size_t depth = 0;
    for (size_t index = 0; index < length; index++) {
        char byte = text[index];
        if (byte == '"') {
            is_in_string = !is_in_string;
        } else if (is_in_string && byte == '\\') {
            index++;
            // It also reads as zero any \u that four hexadecimal digits do not follow.
            if (length - index < 5 || text[index] != 'u') continue;
            const char digits[] = {text[index + 1], text[index + 2], text[index + 3], text[index + 4], '\0'};
            outline.has_zero |= strspn(digits, "0123456789abcdefABCDEF") < 4 || strcmp(digits, "0000") == 0;
        } else if (!is_in_string && (byte == '[' || byte == '{')) {
            outline.is_too_deep |= ++depth > MAX_JSON_DEPTH;
        } else if (!is_in_string && (byte == ']' || byte == '}') && depth > 0) {
            depth--;
        }
    }
    return outline;
}

static cJSON *parse_whole(const char *text, size_t length) {
    const char *end = NULL;
    cJSON *message = cjson.ParseWithLengthOpts(text, length, &end, false);
    if (message == NULL) return NULL;
    while (end < text + length && (*end == ' ' || *end == '\t' || *end == '\r' || *end == '\n')) end++;
    if (end == text + length) return message;
    cjson.Delete(message);
    return NULL;
}

static bool has_type(const cJSON *value, int type) {
    return value != NULL && (value->type & 0xFF) == type;
}

static const cJSON *find_member(const cJSON *object, const char *name) {
    return has_type(object, cJSON_Object) ? cjson.GetObjectItemCaseSensitive(object, name) : NULL;
}

static Request refuse(Request request, ErrorCode error, const char *reason) {
    request.error = error;
    request.reason = reason;
    return request;
}

Request request_parse(const char *text, size_t length) {
    Request request = {0};
    Outline outline = find_outline(text, length);
    if (outline.is_too_deep) return refuse(request, ERROR_PARSE, "Message is nested too deeply");
    errno = 0; // cJSON itself does not tell why it failed
    request.message = parse_whole(text, length);
    if (request.message == NULL && errno == ENOMEM) return refuse(request, ERROR_FAILED, NO_MEMORY);
    if (request.message == NULL) return refuse(request, ERROR_PARSE, "Message must be a valid JSON");

    const cJSON *id = find_member(request.message, "id");
    request.has_id = has_type(id, cJSON_Number) && id->valuedouble == (double)id->valueint;
    if (!request.has_id) return refuse(request, ERROR_INVALID_REQUEST, "Message must have integer 'id' property");
    request.id = id->valueint;

    const cJSON *method = find_member(request.message, "method");
    if (!has_type(method, cJSON_String)) {
        return refuse(request, ERROR_INVALID_REQUEST, "Message must have string 'method' property");
    }
    request.method = method->valuestring;

    const cJSON *parameters = find_member(request.message, "params");
    if (has_type(parameters, cJSON_Object)) {
        request.parameters = parameters;
    } else if (parameters != NULL && !has_type(parameters, cJSON_NULL)) {
        return refuse(request, ERROR_INVALID_REQUEST, "Message may have object 'params' property");
    }
    return outline.has_zero ? refuse(request, ERROR_INVALID_PARAMETERS, "Message must not hold a zero byte") : request;
}

void request_release(Request *request) {
    cjson.Delete(request->message);
    *request = (Request){0};
}

bool request_get_text(const Request *request, const char *name, const char **out) {
    const cJSON *value = find_member(request->parameters, name);
    if (has_type(value, cJSON_String)) *out = value->valuestring;
    return value == NULL || has_type(value, cJSON_String);
}

bool request_get_number(const Request *request, const char *name, double *out) {
    const cJSON *value = find_member(request->parameters, name);
    if (has_type(value, cJSON_Number)) *out = value->valuedouble;
    return value == NULL || has_type(value, cJSON_Number);
}

bool request_get_flag(const Request *request, const char *name, bool *out) {
    const cJSON *value = find_member(request->parameters, name);
    bool is_flag = has_type(value, cJSON_True) || has_type(value, cJSON_False);
    if (is_flag) *out = has_type(value, cJSON_True);
    return value == NULL || is_flag;
}
