// The grammar of a request's head, as in RFC 9112. See http.h.
#include "inspector/net/http.h"

#include <stdint.h>
#include <string.h>

static char to_lower(char byte) {
    return byte >= 'A' && byte <= 'Z' ? (char)(byte - 'A' + 'a') : byte;
}

static bool is_same_word(const char *text, size_t length, const char *word) {
    if (strlen(word) != length) return false;
    for (size_t index = 0; index < length; index++) {
        if (to_lower(text[index]) != to_lower(word[index])) return false;
    }
    return true;
}

static size_t measure_token(const char *text) {
    return strspn(text, "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
}

// A client that speaks something else, such as TLS, is refused at its first control byte rather than left to wait.
static HttpStatus find_end_of_head(const char *bytes, size_t start, size_t length, size_t *out_length) {
    size_t line_start = start;
    for (size_t index = start; index < length && index < MAX_HEAD_BYTES; index++) {
        uint8_t byte = (uint8_t)bytes[index];
        bool follows_return = index > start && bytes[index - 1] == '\r';
        if (byte == '\n') {
            *out_length = index + 1;
            if (index - follows_return == line_start) return HTTP_OK;
            line_start = index + 1;
        } else if (follows_return || byte == 0x7F || (byte < ' ' && byte != '\t' && byte != '\r')) {
            return HTTP_BAD_REQUEST;
        }
    }
    return length < MAX_HEAD_BYTES ? HTTP_INCOMPLETE : HTTP_HEAD_TOO_LARGE;
}

// Ends the line at `*cursor` with a zero, and moves past it.
static char *take_line(char **cursor) {
    char *line = *cursor;
    *cursor += strcspn(line, "\n") + 1;
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}

static bool read_request_line(char *line, HttpRequest *request) {
    char *method_end = line + measure_token(line);
    if (method_end == line || method_end[0] != ' ' || method_end[1] != '/') return false;
    char *path = method_end + 1;
    char *target_end = path + strcspn(path, " \t");
    if (strcmp(target_end, " HTTP/1.1") != 0 && strcmp(target_end, " HTTP/1.0") != 0) return false;
    *method_end = *target_end = '\0';
    char *query = path + strcspn(path, "?");
    if (*query == '?') *query++ = '\0';
    request->method = line;
    request->path = path;
    request->query = query;
    return true;
}

static bool read_header(char *line, HttpRequest *request) {
    size_t name_length = measure_token(line);
    if (name_length == 0 || line[name_length] != ':') return false;
    char *value = line + name_length + 1;
    value += strspn(value, " \t");
    for (char *end = value + strlen(value); end > value && (end[-1] == ' ' || end[-1] == '\t');) *--end = '\0';

    // These two are lists, which may come in several parts.
    if (is_same_word(line, name_length, "Connection")) request->asks_for_upgrade |= http_list_has(value, "upgrade");
    if (is_same_word(line, name_length, "Upgrade")) request->offers_websocket |= http_list_has(value, "websocket");

    const struct {
        const char *name;
        const char **field;
    } headers[] = {
        {"Host", &request->host},
        {"Origin", &request->origin},
        {"Sec-WebSocket-Key", &request->websocket_key},
        {"Sec-WebSocket-Version", &request->websocket_version},
    };
    for (size_t index = 0; index < sizeof headers / sizeof *headers; index++) {
        if (!is_same_word(line, name_length, headers[index].name)) continue;
        // With two values, a guard and a proxy might each go by a different one.
        if (*headers[index].field != NULL) return false;
        *headers[index].field = value;
    }
    return true;
}

HttpStatus http_read_request(const char *bytes, size_t length, HttpRequest *request) {
    memset(request, 0, offsetof(HttpRequest, head));
    size_t start = 0; // past any blank lines
    while (start < length && start < MAX_HEAD_BYTES && (bytes[start] == '\r' || bytes[start] == '\n')) start++;
    request->is_head = length - start >= strlen("HEAD ") && memcmp(bytes + start, "HEAD ", strlen("HEAD ")) == 0;
    HttpStatus status = find_end_of_head(bytes, start, length, &request->length);
    if (status != HTTP_OK) return status;
    memcpy(request->head, bytes, request->length);
    request->head[request->length] = '\0';

    char *cursor = request->head + start;
    if (!read_request_line(take_line(&cursor), request)) return HTTP_BAD_REQUEST;
    for (char *line = take_line(&cursor); line[0] != '\0'; line = take_line(&cursor)) {
        if (!read_header(line, request)) return HTTP_BAD_REQUEST;
    }
    if (request->host != NULL && request->host[0] == '\0') request->host = NULL;
    return HTTP_OK;
}

bool http_list_has(const char *list, const char *word) {
    if (list == NULL) return false;
    for (list += strspn(list, ", \t"); *list != '\0'; list += strspn(list, ", \t")) {
        size_t length = strcspn(list, ", \t");
        if (is_same_word(list, length, word)) return true;
        list += length;
    }
    return false;
}

bool http_is_route(const HttpRequest *request, const char *route) {
    size_t length = strlen(request->path);
    return is_same_word(request->path, length - (request->path[length - 1] == '/'), route);
}

const char *http_find_parameter(const char *query, const char *name) {
    size_t length = strlen(name);
    while (*query != '\0') {
        if (strncmp(query, name, length) == 0 && query[length] == '=') return query + length + 1;
        query += strcspn(query, "&");
        query += *query == '&';
    }
    return NULL;
}

const char *http_describe_status(HttpStatus status) {
    switch (status) {
    case HTTP_OK: return "OK";
    case HTTP_INCOMPLETE:
    case HTTP_BAD_REQUEST: return "Bad Request";
    case HTTP_FORBIDDEN: return "Forbidden";
    case HTTP_NOT_FOUND: return "Not Found";
    case HTTP_METHOD_NOT_ALLOWED: return "Method Not Allowed";
    case HTTP_REQUEST_TIMEOUT: return "Request Timeout";
    case HTTP_UPGRADE_REQUIRED: return "Upgrade Required";
    case HTTP_TOO_MANY_REQUESTS: return "Too Many Requests";
    case HTTP_HEAD_TOO_LARGE: return "Request Header Fields Too Large";
    case HTTP_UNAVAILABLE: return "Service Unavailable";
    }
    return "Error";
}
