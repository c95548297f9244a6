// Moves a connection through its phases. See connection.h.
#include "inspector/net/connection.h"

#include "inspector/devtools/client.h"
#include "inspector/devtools/routes.h"
#include "inspector/pprof/scrape.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 65536, DRAIN_MILLISECONDS = 2000 };

static void drop_start(SinkMemory *memory, size_t count) {
    if (count == memory->length) {
        free(memory->bytes);
        *memory = (SinkMemory){0};
    } else if (count > 0) {
        memory->length -= count;
        memmove(memory->bytes, memory->bytes + count, memory->length);
    }
}

// ---- Sending ----

static void append(Connection *connection, const char *bytes, size_t length) {
    if (connection->is_broken || length == 0) return;
    if (connection_backlog(connection) == 0) connection->last_sent_at = inspector_now();
    if (sink_append_to_memory(&connection->output, bytes, length) != 0) connection->is_broken = true;
}

static void flush(Connection *connection) {
    while (!connection->is_broken && connection_backlog(connection) > 0) {
        ssize_t count = send(connection->descriptor, connection->output.bytes + connection->sent_bytes,
                             connection_backlog(connection), MSG_NOSIGNAL);
        if (count < 0) {
            connection->is_broken = errno != EAGAIN && errno != EINTR;
            break;
        }
        connection->sent_bytes += (size_t)count;
        connection->last_sent_at = inspector_now();
        inspector_announce_progress();
    }
    if (connection->sent_bytes < connection_backlog(connection)) return;
    drop_start(&connection->output, connection->sent_bytes);
    connection->sent_bytes = 0;
}

// The caller may be a VM thread that is about to exit, so the socket gets what it will take at once.
static void send_now(Connection *connection) {
    flush(connection);
    bool needs_a_look = connection->is_broken || connection->phase == PHASE_LAST_WORDS;
    if (needs_a_look || connection_backlog(connection) > 0) server_wake(connection->server);
}

static void send_frame(Connection *connection, FrameOpcode opcode, const char *bytes, size_t length) {
    char header[WEBSOCKET_MAX_HEADER_BYTES];
    append(connection, header, websocket_write_header(header, opcode, length));
    append(connection, bytes, length);
    send_now(connection);
}

void connection_send_message(Connection *connection, const char *text, size_t length) {
    send_frame(connection, FRAME_TEXT, text, length);
}

static void end_work(Connection *connection) {
    if (connection->client != NULL) client_leave(connection->client);
    if (connection->scrape != NULL) scrape_destroy(connection->scrape);
    connection->client = NULL;
    connection->scrape = NULL;
    connection->phase = PHASE_LAST_WORDS;
    connection->deadline = NEVER;
}

void connection_close(Connection *connection, uint16_t code) {
    end_work(connection);
    send_frame(connection, FRAME_CLOSE, (const char[]){(char)(code >> 8), (char)code}, 2);
}

void connection_drop(Connection *connection) {
    connection->is_broken = true;
    server_wake(connection->server);
}

void connection_respond(Connection *connection, HttpStatus status, const char *type, const char *body, size_t length) {
    // X-Go-Pprof has `go tool pprof` show the reason for a refusal.
    const char *hint = status == HTTP_METHOD_NOT_ALLOWED ? "Allow: GET\r\n"
                       : status == HTTP_UPGRADE_REQUIRED ? "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                       : status != HTTP_OK               ? "X-Go-Pprof: 1\r\n"
                                                         : "";
    char head[512];
    snprintf(head, sizeof head,
             "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%sCache-Control: no-store\r\n"
             "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
             (int)status, http_describe_status(status), type, length, hint);
    append(connection, head, strlen(head));
    append(connection, body, length);
    end_work(connection);
    send_now(connection);
}

void connection_refuse(Connection *connection, HttpStatus status, const char *reason) {
    char line[256];
    snprintf(line, sizeof line, "%s\n", reason);
    connection_respond(connection, status, "text/plain; charset=utf-8", line, strlen(line));
}

void connection_upgrade(Connection *connection, const char *key_answer, Client *client) {
    char head[256];
    snprintf(head, sizeof head,
             "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
             "Sec-WebSocket-Accept: %s\r\n\r\n",
             key_answer);
    append(connection, head, strlen(head));
    connection->client = client;
    connection->phase = PHASE_WEBSOCKET;
}

// ---- Receiving ----

void connection_receive(Connection *connection) {
    char bytes[READ_BYTES];
    ssize_t count = recv(connection->descriptor, bytes, sizeof bytes, 0);
    bool is_wanted = connection->phase == PHASE_REQUEST || connection->phase == PHASE_WEBSOCKET;
    if (count == 0 || (count < 0 && errno != EAGAIN) ||
        (count > 0 && is_wanted && sink_append_to_memory(&connection->input, bytes, (size_t)count) != 0)) {
        connection->is_broken = true;
    }
}

static void read_request(Connection *connection) {
    HttpRequest request;
    HttpStatus status = http_read_request(connection->input.bytes, connection->input.length, &request);
    if (status == HTTP_OK) {
        drop_start(&connection->input, request.length);
        connection->deadline = NEVER;
        routes_answer(connection, &request);
    } else if (status != HTTP_INCOMPLETE) {
        connection_refuse(connection, status,
                          status == HTTP_BAD_REQUEST ? "This is not a valid HTTP/1.1 request."
                                                     : "The head is too long.");
    } else if (inspector_now() >= connection->deadline) {
        connection_refuse(connection, HTTP_REQUEST_TIMEOUT, "The request took too long to arrive.");
    }
}

// Returns when the client next needs a look.
static int64_t read_frames(Connection *connection) {
    int64_t next_look = client_advance(connection->client);
    size_t offset = 0;
    while (offset < connection->input.length && !connection_is_backlogged(connection) && !connection->is_broken) {
        WebSocketEvent event =
            websocket_read(&connection->reader, connection->input.bytes + offset, connection->input.length - offset);
        if (event.kind == WEBSOCKET_CLOSE) {
            connection_close(connection, event.code);
            return NEVER;
        }
        if (event.consumed == 0) break;
        offset += event.consumed;
        if (!connection->reader.is_in_message) connection->deadline = NEVER;
        if (event.kind == WEBSOCKET_PING) send_frame(connection, FRAME_PONG, event.bytes, event.length);
        if (event.kind == WEBSOCKET_MESSAGE) {
            client_receive(connection->client, event.bytes, event.length);
            next_look = client_advance(connection->client);
        }
    }
    drop_start(&connection->input, offset);

    bool awaits_the_rest = connection->input.length > 0 || connection->reader.is_in_message;
    if (!awaits_the_rest || connection_is_backlogged(connection)) {
        connection->deadline = NEVER;
    } else if (connection->deadline == NEVER) {
        connection->deadline = inspector_now() + REQUEST_MILLISECONDS;
    } else if (inspector_now() >= connection->deadline) {
        connection_close(connection, CLOSE_TOO_SLOW);
    }
    return next_look;
}

// ---- Its life ----

Connection *connection_create(Server *server, int descriptor) {
    Connection *connection = calloc(1, sizeof *connection);
    if (connection == NULL) return NULL;
    connection->server = server;
    connection->descriptor = descriptor;
    connection->deadline = inspector_now() + REQUEST_MILLISECONDS;
    // A reply often follows an event, and must not wait for that to be acknowledged.
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return connection;
}

int64_t connection_advance(Connection *connection) {
    flush(connection);
    if (connection->is_broken) return NEVER;
    int64_t next_look = NEVER;
    if (connection->phase == PHASE_REQUEST) read_request(connection);
    if (connection->phase == PHASE_SCRAPE) next_look = scrape_advance(connection->scrape);
    if (connection->phase == PHASE_WEBSOCKET) next_look = read_frames(connection);
    if (connection->phase == PHASE_LAST_WORDS && connection_backlog(connection) == 0) {
        shutdown(connection->descriptor, SHUT_WR);
        connection->phase = PHASE_DRAINING;
        connection->deadline = inspector_now() + DRAIN_MILLISECONDS;
    }
    int64_t gives_up_at = connection->phase == PHASE_DRAINING  ? connection->deadline
                          : connection_backlog(connection) > 0 ? connection->last_sent_at + SILENCE_MILLISECONDS
                                                               : NEVER;
    if (inspector_now() >= gives_up_at) connection->is_broken = true;
    return inspector_earlier(next_look, inspector_earlier(gives_up_at, connection->deadline));
}

// A client may shut its own side once it has asked, and still read the response.
short connection_choose_events(const Connection *connection) {
    bool reads = !connection_is_backlogged(connection) && connection->phase != PHASE_LAST_WORDS;
    return (short)((reads ? POLLIN : 0) | (connection_backlog(connection) > 0 ? POLLOUT : 0));
}

void connection_release(Connection *connection) {
    end_work(connection);
    close(connection->descriptor);
    free(connection->input.bytes);
    free(connection->output.bytes);
    connection->input = connection->output = (SinkMemory){0};
    websocket_release(&connection->reader);
}
