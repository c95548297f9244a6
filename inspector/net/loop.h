// A server's libuv loop, which accepts sockets and moves their bytes. It is built into a private library of its own, so
// it calls the rest of Tycho only through the handlers here. See base/private_library.h.
//
// Thread: `run` is the server's thread. The other functions are for any thread that holds the lock.
// Invariants:
//   - Only the server's thread writes to a socket, and it blocks SIGPIPE.
//   - libuv's callbacks only note what happened. Each is followed by one pass, which asks every connection what to do
//     next. An idle server makes none, and only checks its state each second.
#ifndef TYCHO_INSPECTOR_NET_LOOP_H
#define TYCHO_INSPECTOR_NET_LOOP_H

#include "base/private_library.h"

#include <stdint.h>

typedef struct Connection Connection;
typedef struct Loop Loop;
typedef struct Server Server;

// What a connection wants of its socket now.
typedef struct SocketOrders {
    const char *output; // valid until the lock is let go
    size_t output_bytes;
    bool reads;
    bool checks_peer; // has the socket fail if the peer is gone, which after the end of input nothing else would show
    bool ends_output;
    bool closes;
    int64_t wait_milliseconds; // until it is asked again, at the latest; negative for no limit
} SocketOrders;

typedef enum {
    SERVER_RUNNING,
    SERVER_STOPPING,
    SERVER_LOST, // the host has closed its descriptors, and may be using their numbers
} ServerState;

// The loop calls all but the first two with the lock held.
typedef struct LoopHandlers {
    void (*lock)(void);
    void (*unlock)(void);

    ServerState (*check)(Server *server); // just before the loop sleeps, and just after
    ServerState (*begin_pass)(Server *server);
    void (*end_pass)(Server *server);

    Connection *(*accept)(Server *server);                                     // NULL has the socket closed
    void (*receive)(Connection *connection, const char *bytes, size_t length); // a length of 0 is the end of input
    void (*confirm_sent)(Connection *connection, size_t length);
    SocketOrders (*advance)(Connection *connection); // may let go of the lock meanwhile
    void (*destroy)(Connection *connection);         // its socket has closed
} LoopHandlers;

typedef struct LoopLibrary {
    // Makes a loop that accepts from `listener`, which stays the caller's. Returns 0 or an errno value.
    int (*open)(Server *server, const LoopHandlers *handlers, int listener, bool is_socket_file, Loop **out);

    // Without the lock: serves until the server is stopping or lost. The caller then calls `close` or `abandon`.
    void (*run)(Loop *loop);

    // Has the loop make a pass soon.
    void (*wake)(Loop *loop);

    // Closes its sockets and frees it. It must not be running.
    void (*close)(Loop *loop);

    // Ends its connections without a call into libuv, and leaves the rest as it is. A forked child closes its copies of
    // the sockets too, which does not disturb the parent's.
    void (*abandon)(Loop *loop, bool closes_sockets);
} LoopLibrary;

// The number changes with the types above.
#define LOOP_LIBRARY_ENTRY "tycho_open_loop_library_1"
PRIVATE_LIBRARY_EXPORT PrivateLibraryEntry tycho_open_loop_library_1;

#endif
