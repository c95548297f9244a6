// Reads and writes addresses. See address.h.
#include "inspector/net/address.h"

#include "base/system.h"
#include "profiler/output/save.h"

#include <stdlib.h>
#include <string.h>

#define PATH_PREFIX "unix:"

static const char *parse_path(const char *path, Address *out) {
    char expanded[SAVE_PATH_BYTES];
    if (!SYSTEM_IS_POSIX) return "there are no socket files on " SYSTEM_NAME;
    if (path[0] == '\0') return "the path is missing";
    if (!save_expand_path(path, expanded) || strlen(expanded) >= sizeof out->local.sun_path) {
        return "the path is too long for a socket";
    }
    out->local.sun_family = AF_UNIX;
    memcpy(out->local.sun_path, expanded, strlen(expanded));
    return NULL;
}

static bool is_number(const char *text) {
    return text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
}

static bool parse_host(const char *text, size_t length, uint16_t port, Address *out) {
    char host[INET6_ADDRSTRLEN + 2] = {0};
    if (length >= sizeof host) return false;
    memcpy(host, text, length);
    if (host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        out->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        return inet_pton(AF_INET6, host + 1, &out->ipv6.sin6_addr) == 1;
    }
    out->ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    bool is_default = length == 0 || strcmp(host, "localhost") == 0;
    return inet_pton(AF_INET, is_default ? "127.0.0.1" : host, &out->ipv4.sin_addr) == 1;
}

const char *address_parse(const char *text, uint16_t default_port, Address *out) {
    memset(out, 0, sizeof *out);
    if (strncmp(text, PATH_PREFIX, strlen(PATH_PREFIX)) == 0) return parse_path(text + strlen(PATH_PREFIX), out);

    const char *colon = strrchr(text, ':');
    const char *port_text = is_number(text) ? text : colon != NULL && strchr(colon, ']') == NULL ? colon + 1 : NULL;
    size_t host_length = port_text == NULL ? strlen(text) : port_text == text ? 0 : (size_t)(colon - text);
    unsigned long port = port_text != NULL ? strtoul(port_text, NULL, 10) : default_port;
    if (port > UINT16_MAX || (port_text != NULL && !is_number(port_text))) return "the port must be from 0 to 65535";
    return parse_host(text, host_length, (uint16_t)port, out) ? NULL : "the host must be an IP address or localhost";
}

AddressText address_format(const Address *address) {
    AddressText out;
    char host[INET6_ADDRSTRLEN];
    if (address_is_path(address)) {
        snprintf(out.text, sizeof out.text, PATH_PREFIX "%s", address->local.sun_path);
    } else if (address->any.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &address->ipv6.sin6_addr, host, sizeof host);
        snprintf(out.text, sizeof out.text, "[%s]:%d", host, ntohs(address->ipv6.sin6_port));
    } else {
        inet_ntop(AF_INET, &address->ipv4.sin_addr, host, sizeof host);
        snprintf(out.text, sizeof out.text, "%s:%d", host, ntohs(address->ipv4.sin_port));
    }
    return out;
}

bool address_is_private(const Address *address) {
    if (address->any.sa_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&address->ipv6.sin6_addr);
    return address_is_path(address) || ntohl(address->ipv4.sin_addr.s_addr) >> 24 == INADDR_LOOPBACK >> 24;
}

Address address_from_here(const Address *address) {
    Address nearby = *address;
    if (nearby.any.sa_family == AF_INET && nearby.ipv4.sin_addr.s_addr == htonl(INADDR_ANY)) {
        nearby.ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    } else if (nearby.any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&nearby.ipv6.sin6_addr)) {
        nearby.ipv6.sin6_addr = in6addr_loopback;
    }
    return nearby;
}
