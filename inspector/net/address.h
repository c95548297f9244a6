// Where a server listens: `port`, `host`, `host:port`, `[ipv6]:port` or `unix:PATH`.
//
// Thread: any.
// Invariant: a host is an IP address or "localhost", so no name is ever looked up.
#ifndef TYCHO_INSPECTOR_NET_ADDRESS_H
#define TYCHO_INSPECTOR_NET_ADDRESS_H

#include "base/sockets.h"

#include <stdbool.h>
#include <stdint.h>

typedef union Address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local;
} Address;

typedef struct AddressText {
    char text[128];
} AddressText;

// What is left out is 127.0.0.1 and `default_port`. `${pid}` in a path is expanded. Returns NULL, or in static memory
// what is wrong with the text.
const char *address_parse(const char *text, uint16_t default_port, Address *out);

AddressText address_format(const Address *address);

static inline bool address_is_path(const Address *address) {
    return address->any.sa_family == AF_UNIX;
}

// Whether only this machine can reach it.
bool address_is_private(const Address *address);

// The address that reaches it from this machine, which differs if it stands for every interface.
Address address_from_here(const Address *address);

#endif
