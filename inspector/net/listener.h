// A server's listening socket. libuv does not bind it, because it would later remove a socket file by its relative
// path, and because the socket has to outlast libuv's stream. Each system defines these.
//
// Thread: any.
#ifndef TYCHO_INSPECTOR_NET_LISTENER_H
#define TYCHO_INSPECTOR_NET_LISTENER_H

#include "base/descriptor.h"
#include "inspector/net/address.h"

// Fills in the port if that was 0; or returns false with errno set. A socket file that nobody listens on is replaced.
bool listener_open(Address *address, Descriptor *out);
void listener_close(Descriptor *listener);

// strerror, which on Windows has no words for the errors of sockets.
const char *listener_describe_error(int error);

#endif
