// Who may talk to a server, and how much of anything a client gets. docs/devtools.md states these limits.
//
// Thread: any.
#ifndef TYCHO_INSPECTOR_NET_GUARDS_H
#define TYCHO_INSPECTOR_NET_GUARDS_H

#include <stdbool.h>

enum {
    MAX_HEAD_BYTES = 16 << 10,
    MAX_MESSAGE_BYTES = 4 << 20,
    MAX_JSON_DEPTH = 64,
    MAX_CONNECTIONS = 128, // for each address
    MAX_CPU_SCRAPES = 32,  // likewise
    MAX_SCRAPE_SECONDS = 3600,
    MAX_WAITING_REQUESTS = 1000, // for each client, as are the next three
    MAX_WAITING_BYTES = 2 * MAX_MESSAGE_BYTES,
    MAX_HELD_OBJECTS = 100000,

    // While this much is unsent, a client's requests are not read, and no event is added.
    MAX_BACKLOG_BYTES = 1 << 20,
    // Of a snapshot, where no temporary file can take it.
    MAX_UNSPOOLED_BYTES = 64 << 20,

    // To finish an HTTP request or a WebSocket message.
    REQUEST_MILLISECONDS = 10000,
    // That a client may read nothing.
    SILENCE_MILLISECONDS = 60000,
};

// Whether the value of a Host header is an IP address, "localhost", or one of the comma-separated `allowed_names`,
// which may be NULL. Any other name could be one that a web page's owner has pointed at this machine.
bool guards_allow_host(const char *host, const char *allowed_names);

// Whether the value of an Origin header, or NULL, shows that the request does not come from a web page.
bool guards_allow_origin(const char *origin);

#endif
