// A client's connection to a server, in HTTP and then in WebSocket frames.
//
// Thread: the state's own, which it serves while it waits.
// Invariant: it takes no memory that is counted or refused.
#ifndef TYCHO_TESTS_NO_MEMORY_INSPECTOR_LINK_H
#define TYCHO_TESTS_NO_MEMORY_INSPECTOR_LINK_H

#include "tycho.h"

enum { PATIENCE_MILLISECONDS = 30000, MAX_TEXT_BYTES = 1 << 17 };

typedef struct Link {
    lua_State *L;
    int descriptor;
    bool is_closed;             // by the server
    bool has_heard_of_shortage; // of memory or threads
    size_t length;
    char text[MAX_TEXT_BYTES + 1]; // the latest response or message
} Link;

// To the state's DevTools server.
void link_open(Link *link, lua_State *L);
void link_close(Link *link);

void link_ask(Link *link, const char *path);

// Returns the status, or 0 if the connection closed first.
long link_read_response(Link *link);

void link_send_message(Link *link, const char *text);

// Returns false if the connection has closed.
bool link_read_message(Link *link);

#endif
