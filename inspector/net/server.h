// One listening address, with the thread that serves it. States that ask for the same one share it.
//
// Thread: any that holds the lock, except where a function says otherwise.
// Invariant: every event leads to one pass over all connections, each of which does what it can and says when it next
// needs a look. So an idle server never wakes.
#ifndef TYCHO_INSPECTOR_NET_SERVER_H
#define TYCHO_INSPECTOR_NET_SERVER_H

#include "base/thread.h"
#include "inspector/net/address.h"
#include "inspector/net/lock.h"

typedef enum {
    SERVER_DEVTOOLS, // serves the pprof routes too
    SERVER_PPROF,
    SERVER_KIND_COUNT
} ServerKind;

typedef struct Connection Connection;
typedef struct Server Server;

struct Server {
    Server *next;
    ServerKind kind;
    AddressText wanted; // as it was asked for, perhaps with port 0
    Address address;
    char *socket_file;   // its absolute path, while there is one to remove
    char *allowed_hosts; // or NULL
    int descriptor;
    bool outlives_targets;
    bool is_stopping;
    int64_t accepts_from;
    Connection *connections;
    uint32_t connection_count;

    OsThread thread;
    int wakeup;
};

// Returns the running server that was opened with this kind and address, or NULL.
Server *server_find(ServerKind kind, const Address *address);

// On failure, says why on stderr.
TychoStatus server_open(ServerKind kind, const Address *address, const char *allowed_hosts, Server **out);

// The status for an errno value that kept a server from starting. It is left in errno.
TychoStatus server_status_of_error(int error);

// Has the server's thread make a pass soon.
void server_wake(Server *server);

// Stops listening and tells the thread to end. No target may be left. Then, without the lock, call server_join.
void server_stop(Server *server);
void server_join(Server *server);

void server_remove_socket_files(void);

// In a forked child: lets go of the parent's sockets, without disturbing them.
void server_forget_all(void);

#endif
