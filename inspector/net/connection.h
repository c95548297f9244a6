// One client's bytes in and out: an HTTP request, and then its response or a WebSocket.
//
// Thread: any that holds the lock may send. The rest is for the server's thread, with the lock.
// Invariants:
//   - Sending never blocks: it adds to `output`, which the server's thread writes to the socket.
//   - No request is read or carried out while the output is backlogged, which bounds it.
#ifndef TYCHO_INSPECTOR_NET_CONNECTION_H
#define TYCHO_INSPECTOR_NET_CONNECTION_H

#include "inspector/net/server.h"
#include "inspector/net/websocket.h"

typedef enum {
    PHASE_REQUEST,    // reading the HTTP request
    PHASE_RESPONDING, // a handler is working on the response
    PHASE_WEBSOCKET,  // a handler takes the messages
    PHASE_FLUSHING,   // sending the last of the output
    PHASE_DRAINING,   // closing with input unread would reset the connection, and the client could lose that output
} ConnectionPhase;

// What a protocol attaches to a connection that it does not answer at once, as the first member of a struct of its own.
typedef struct ConnectionHandler ConnectionHandler;
struct ConnectionHandler {
    // Does what can be done now, and returns when to call it again at the latest. It may let go of the lock meanwhile.
    int64_t (*advance)(ConnectionHandler *handler);

    // Takes a WebSocket's message. NULL for a handler that only responds.
    void (*receive)(ConnectionHandler *handler, const char *text, size_t length);

    // The connection has been answered or has ended, and forgets the handler. On any thread.
    void (*detach)(ConnectionHandler *handler);
};

struct Connection {
    Connection *next;
    Server *server;
    ConnectionHandler *handler; // or NULL
    ConnectionPhase phase;
    bool is_broken;       // it only waits to be closed
    bool is_past_limit;   // of connections
    bool is_head_request; // so its response has no body
    bool has_ended_input;
    bool has_begun_response;  // by one byte, to learn whether the client is still there
    int64_t deadline;         // of the request or message that has begun, or of draining
    int64_t silence_deadline; // by which the client must take more of the output
    SinkMemory input;
    SinkMemory output;
    uint64_t ended_at; // the server's `wakes_asked` when it began flushing
    size_t sent_bytes; // of the output
    WebSocketReader reader;
};

// The loop's handlers; see loop.h.
Connection *connection_create(Server *server);
void connection_receive(Connection *connection, const char *bytes, size_t length);
void connection_confirm_sent(Connection *connection, size_t length);
SocketOrders connection_advance(Connection *connection);
void connection_destroy(Connection *connection);

// Each of these answers the HTTP request. For a HEAD request, `body` may be NULL, and no length is then stated.
void connection_respond(Connection *connection, HttpStatus status, const char *type, const char *body, size_t length);
void connection_refuse(Connection *connection, HttpStatus status, const char *reason);

static inline void connection_refuse_for_memory(Connection *connection) {
    connection_refuse(connection, HTTP_UNAVAILABLE, "There is not enough memory.");
}

// Leaves the request for `handler` to answer.
void connection_respond_later(Connection *connection, ConnectionHandler *handler);

// Returns true if the request is a WebSocket's handshake, and otherwise refuses it. Then upgrade it, or refuse it.
bool connection_check_handshake(Connection *connection, const HttpRequest *request);
void connection_upgrade(Connection *connection, const HttpRequest *request, ConnectionHandler *handler);

void connection_send_message(Connection *connection, const char *text, size_t length);

// Ends a WebSocket with a close frame, and detaches its handler.
void connection_close(Connection *connection, uint16_t code);

// Has the server close it, with nothing more sent. Its handler lasts until then.
void connection_drop(Connection *connection);

static inline size_t connection_backlog(const Connection *connection) {
    return connection->output.length - connection->sent_bytes;
}

static inline bool connection_is_backlogged(const Connection *connection) {
    return connection_backlog(connection) >= MAX_BACKLOG_BYTES;
}

#endif
