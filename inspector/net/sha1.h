// SHA-1, which the WebSocket handshake asks for. Nothing relies on its strength.
//
// Thread: any.
#ifndef TYCHO_INSPECTOR_NET_SHA1_H
#define TYCHO_INSPECTOR_NET_SHA1_H

#include <stddef.h>

enum { SHA1_BYTES = 20 };

void sha1_hash(const char *bytes, size_t length, char out[static SHA1_BYTES]);

#endif
