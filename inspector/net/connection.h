// One socket's bytes in and out: an HTTP request, and then its response or a WebSocket.
//
// Thread: any that holds the lock may send. The rest is for the server's thread, with the lock.
// Invariants:
//   - Sending never blocks. What the socket does not take waits in `output`.
//   - No request is read or carried out while the output is backlogged, which bounds it.
#ifndef TYCHO_INSPECTOR_NET_CONNECTION_H
#define TYCHO_INSPECTOR_NET_CONNECTION_H

#include "inspector/net/http.h"
#include "inspector/net/server.h"
#include "inspector/net/websocket.h"

typedef enum {
    PHASE_REQUEST,   // reading the HTTP request
    PHASE_SCRAPE,    // a pprof route is at work
    PHASE_WEBSOCKET, // a DevTools client
    PHASE_LAST_WORDS,
    PHASE_DRAINING, // closing with input unread would reset the connection, and could lose those words
} ConnectionPhase;

typedef struct Client Client;
typedef struct Scrape Scrape;

struct Connection {
    Connection *next;
    Server *server;
    int descriptor;
    ConnectionPhase phase;
    bool is_broken;       // it only waits to be closed
    int64_t deadline;     // of the request or message that has begun, or of draining
    int64_t last_sent_at; // or when the output stopped being empty
    SinkMemory input;
    SinkMemory output;
    size_t sent_bytes; // of the output
    WebSocketReader reader;
    Client *client;
    Scrape *scrape;
};

// For server.c. Creating returns NULL if there is no memory; releasing frees all but the struct.
Connection *connection_create(Server *server, int descriptor);
void connection_release(Connection *connection);
void connection_receive(Connection *connection);
short connection_choose_events(const Connection *connection); // for poll()

// Does what can be done now, and returns when to call it again at the latest.
int64_t connection_advance(Connection *connection);

// Each of these answers the HTTP request.
void connection_respond(Connection *connection, HttpStatus status, const char *type, const char *body, size_t length);
void connection_refuse(Connection *connection, HttpStatus status, const char *reason);
void connection_upgrade(Connection *connection, const char *key_answer, Client *client);

void connection_send_message(Connection *connection, const char *text, size_t length);

// Ends a WebSocket, and its client's work.
void connection_close(Connection *connection, uint16_t code);

// Has the server close it, with no last words. Its client or scrape lasts until then.
void connection_drop(Connection *connection);

static inline size_t connection_backlog(const Connection *connection) {
    return connection->output.length - connection->sent_bytes;
}

static inline bool connection_is_backlogged(const Connection *connection) {
    return connection_backlog(connection) >= MAX_BACKLOG_BYTES;
}

#endif
