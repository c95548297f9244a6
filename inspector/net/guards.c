// Keeps web pages away from the servers. See guards.h.
#include "inspector/net/guards.h"

#include "base/sockets.h"
#include "inspector/net/http.h"

#include <string.h>

enum { MAX_NAME_BYTES = 255 };

static bool is_port_or_nothing(const char *text) {
    return text[0] == '\0' || (text[0] == ':' && text[1 + strspn(text + 1, "0123456789")] == '\0');
}

bool guards_allow_host(const char *host, const char *allowed_names) {
    bool is_bracketed = host[0] == '[';
    const char *start = host + is_bracketed;
    size_t length = strcspn(start, is_bracketed ? "]" : ":");
    if (length == 0 || length > MAX_NAME_BYTES || (is_bracketed && start[length] != ']')) return false;
    if (!is_port_or_nothing(start + length + is_bracketed)) return false;

    char name[MAX_NAME_BYTES + 1] = {0};
    memcpy(name, start, length);
    struct in6_addr address;
    if (is_bracketed) return inet_pton(AF_INET6, name, &address) == 1;
    return inet_pton(AF_INET, name, &address) == 1 || http_list_has("localhost, localhost., localhost6", name) ||
           http_list_has(allowed_names, name);
}

bool guards_allow_origin(const char *origin) {
    return origin == NULL || strcmp(origin, "devtools://devtools") == 0;
}
