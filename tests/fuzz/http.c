// Any bytes are refused, incomplete, or a request whose texts are single lines. Where they are cut changes nothing.
#include "inspector/net/http.h"
#include "inspector/net/websocket.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_request(const HttpRequest *request) {
    const char *texts[] = {request->method, request->path,          request->query,
                           request->host,   request->websocket_key, request->origin};
    for (size_t index = 0; index < sizeof texts / sizeof *texts; index++) {
        if (texts[index] != NULL && strpbrk(texts[index], "\r\n") != NULL) abort();
    }
    if (request->path[0] != '/') abort();
    // An allowed host is written into addresses, so it must be no more than a name and a port.
    if (request->host != NULL && guards_allow_host(request->host, "a.example, b") && strpbrk(request->host, "/@\" ")) {
        abort();
    }
    char answer[WEBSOCKET_ACCEPT_BYTES];
    if (request->websocket_key != NULL && websocket_answer_key(request->websocket_key, answer) &&
        strlen(answer) != 28) {
        abort();
    }
    const char *seconds = http_find_parameter(request->query, "seconds");
    if (seconds != NULL && seconds[-1] != '=') abort();
    if (http_list_has(request->websocket_version, "")) abort();
    if (request->is_head != (strcmp(request->method, "HEAD") == 0)) abort();
    if (http_is_route(request, "/json") && strlen(request->path) > strlen("/json/")) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static HttpRequest request, shorter;
    const char *bytes = (const char *)data;
    HttpStatus status = http_read_request(bytes, size, &request);
    HttpStatus earlier = http_read_request(bytes, size / 2, &shorter);
    if (earlier != HTTP_INCOMPLETE && earlier != status) abort();
    if (status == HTTP_INCOMPLETE && size >= MAX_HEAD_BYTES) abort();
    if (status != HTTP_OK) return 0;
    if (request.length > size || http_read_request(bytes, request.length - 1, &shorter) != HTTP_INCOMPLETE) abort();
    check_request(&request);
    return 0;
}
