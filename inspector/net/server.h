// One listening address, with the thread that serves it.
//
// Thread: any that holds the lock, except where a function says otherwise.
// Invariant: a server whose listening socket the host has closed is lost, and none of its descriptors is used again.
#ifndef TYCHO_INSPECTOR_NET_SERVER_H
#define TYCHO_INSPECTOR_NET_SERVER_H

#include "base/descriptor.h"
#include "base/thread.h"
#include "inspector/net/address.h"
#include "inspector/net/http.h"
#include "inspector/net/lock.h"
#include "inspector/net/loop.h"

// Answers a request that has passed the guards, with one of connection.h's functions. On the server's thread.
typedef void (*Router)(Connection *connection, const HttpRequest *request);

struct Server {
    Server *next;
    Router router;
    Address address;
    char *allowed_hosts; // or NULL
    Connection *connections;
    uint32_t connection_count;
    bool outlives_targets;
    bool is_ending; // it is stopping, or the process is ending, so requests get what answer there is
    uint64_t wakes_asked;

    // The rest is for server.c.
    AddressText wanted; // as it was asked for, perhaps with port 0
    char *socket_file;  // its absolute path, or NULL; "" once it has been removed
    Descriptor listener;
    Loop *loop;
    bool has_slept;  // its thread has come out of libuv for the first time
    bool is_closing; // server_stop has been called
    bool has_loop_ended;
    Server *next_abandoned;
    OsThread thread;
    ServerState state;
    uint32_t holder_count;   // it is freed when its thread has ended, it has been stopped, and nobody waits for it
    int64_t next_host_check; // of whether the host has a thread left
    uint64_t wakes_seen;     // by the pass that began last
    uint64_t wakes_served;   // by the pass that ended last
    uint64_t last_wake;      // that the ending process waits for
};

// The library that the functions below need. Load it first, without the lock.
extern PrivateLibrary server_library;

// Returns the running server that was opened with this router and address, or NULL. If that server is stopping, it lets
// go of the lock until the address is free.
Server *server_find(Router router, const Address *address);

// Returns 0 or an errno value.
int server_open(Router router, const Address *address, const char *allowed_hosts, Server **out);

// Has the server's thread make a pass soon.
void server_wake(Server *server);

// The next three let go of the lock while they wait, and give up after a while, since the server's thread may be held
// up in a callback of the host's.

// Waits until a new server's thread is idle. A daemon may close every descriptor next, which libuv would not survive.
void server_await_start(Server *server);

// Waits for a pass, and until the connections that have ended since `mark` have sent the last of their output. A mark
// is an earlier value of `wakes_asked`.
void server_flush(Server *server, uint64_t mark);

// Flushes the server, closes its sockets and ends its thread. The server must not be used again.
void server_stop(Server *server);

// Without the lock, as the process ends: flushes all servers, and removes their socket files. It allocates nothing and
// never waits for long, so a signal handler may have called exit().
void server_end_all(void);

// In a forked child: lets go of the parent's sockets, without disturbing them.
void server_abandon_all(void);

#endif
