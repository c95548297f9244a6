// Reads the head of an HTTP/1.x request. No route takes a body, and a connection carries one request.
//
// Thread: any; there is no shared state.
// Invariant: nothing depends on the host's locale.
#ifndef TYCHO_INSPECTOR_NET_HTTP_H
#define TYCHO_INSPECTOR_NET_HTTP_H

#include "inspector/net/guards.h"

#include <stddef.h>

typedef enum {
    HTTP_INCOMPLETE = 0,
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_UPGRADE_REQUIRED = 426,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_HEAD_TOO_LARGE = 431,
    HTTP_UNAVAILABLE = 503,
} HttpStatus;

// The texts point into `head`. Those of headers are NULL if the header is absent.
typedef struct HttpRequest {
    size_t length; // of the head, with its blank line
    const char *method;
    const char *path;
    const char *query; // after the '?', or ""
    const char *host;
    const char *origin;
    const char *websocket_key;
    const char *websocket_version;
    bool asks_for_upgrade; // in a Connection header
    bool offers_websocket; // in an Upgrade header
    bool is_head;          // set as soon as the method has come, even if the rest is wrong
    char head[MAX_HEAD_BYTES + 1];
} HttpRequest;

// Returns HTTP_OK, HTTP_INCOMPLETE if more bytes may yet make a request, or the status to refuse it with.
HttpStatus http_read_request(const char *bytes, size_t length, HttpRequest *request);

// Whether the comma-separated `list`, which may be NULL, holds `word` in either case.
bool http_list_has(const char *list, const char *word);

// Whether the request's path is `route`, in either case, with or without a slash at its end.
bool http_is_route(const HttpRequest *request, const char *route);

// Returns the value of the query's parameter `name`, which runs to the next '&'; or NULL.
const char *http_find_parameter(const char *query, const char *name);

const char *http_describe_status(HttpStatus status);

#endif
