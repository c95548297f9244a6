// Moves a connection through its phases. See connection.h.
#include "inspector/net/connection.h"

#include <stdlib.h>
#include <string.h>

enum { DRAIN_MILLISECONDS = 2000, PEER_CHECK_MILLISECONDS = 100 };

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
    if (connection_backlog(connection) == 0) connection->silence_deadline = deadline_after(SILENCE_MILLISECONDS);
    if (sink_append_to_memory(&connection->output, bytes, length) != 0) connection->is_broken = true;
    server_wake(connection->server);
}

void connection_confirm_sent(Connection *connection, size_t length) {
    connection->sent_bytes += length;
    connection->silence_deadline = deadline_after(SILENCE_MILLISECONDS);
    if (connection->sent_bytes < connection_backlog(connection)) return;
    drop_start(&connection->output, connection->sent_bytes);
    connection->sent_bytes = 0;
}

static void send_frame(Connection *connection, FrameOpcode opcode, const char *bytes, size_t length) {
    char header[WEBSOCKET_MAX_HEADER_BYTES];
    append(connection, header, websocket_write_header(header, opcode, length));
    append(connection, bytes, length);
}

void connection_send_message(Connection *connection, const char *text, size_t length) {
    send_frame(connection, FRAME_TEXT, text, length);
}

static void start_flushing(Connection *connection) {
    ConnectionHandler *handler = connection->handler;
    connection->handler = NULL;
    connection->phase = PHASE_FLUSHING;
    connection->ended_at = connection->server->wakes_asked;
    connection->deadline = NEVER;
    if (handler != NULL) handler->detach(handler);
}

void connection_close(Connection *connection, uint16_t code) {
    start_flushing(connection);
    send_frame(connection, FRAME_CLOSE, (const char[]){(char)(code >> 8), (char)code}, 2);
}

void connection_drop(Connection *connection) {
    connection->is_broken = true;
    server_wake(connection->server);
}

// ---- Answering the request ----

void connection_respond(Connection *connection, HttpStatus status, const char *type, const char *body, size_t length) {
    // X-Go-Pprof has `go tool pprof` show the reason for a refusal.
    const char *hint = status == HTTP_METHOD_NOT_ALLOWED ? "Allow: GET, HEAD\r\n"
                       : status == HTTP_UPGRADE_REQUIRED ? "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                       : status != HTTP_OK               ? "X-Go-Pprof: 1\r\n"
                                                         : "";
    char size[48] = "", head[512];
    if (body != NULL) snprintf(size, sizeof size, "Content-Length: %llu\r\n", (unsigned long long)length);
    snprintf(head, sizeof head,
             "HTTP/1.1 %d %s\r\nContent-Type: %s\r\n%s%sCache-Control: no-store\r\n"
             "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
             (int)status, http_describe_status(status), type, size, hint);
    const char *unsent = connection->has_begun_response ? head + 1 : head;
    append(connection, unsent, strlen(unsent));
    if (!connection->is_head_request) append(connection, body, length);
    start_flushing(connection);
}

void connection_refuse(Connection *connection, HttpStatus status, const char *reason) {
    char line[256];
    snprintf(line, sizeof line, "%s\n", reason);
    connection_respond(connection, status, "text/plain; charset=utf-8", line, strlen(line));
}

void connection_respond_later(Connection *connection, ConnectionHandler *handler) {
    connection->handler = handler;
    connection->phase = PHASE_RESPONDING;
}

bool connection_check_handshake(Connection *connection, const HttpRequest *request) {
    char answer[WEBSOCKET_ACCEPT_BYTES];
    if (connection->is_head_request || !request->asks_for_upgrade || !request->offers_websocket ||
        !http_list_has(request->websocket_version, "13")) {
        connection_refuse(connection, HTTP_UPGRADE_REQUIRED, "This address takes a WebSocket of version 13.");
        return false;
    }
    if (request->websocket_key == NULL || !websocket_answer_key(request->websocket_key, answer)) {
        connection_refuse(connection, HTTP_BAD_REQUEST, "Sec-WebSocket-Key must be 16 bytes in base 64.");
        return false;
    }
    return true;
}

void connection_upgrade(Connection *connection, const HttpRequest *request, ConnectionHandler *handler) {
    char answer[WEBSOCKET_ACCEPT_BYTES], head[256];
    websocket_answer_key(request->websocket_key, answer);
    snprintf(head, sizeof head,
             "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
             "Sec-WebSocket-Accept: %s\r\n\r\n",
             answer);
    append(connection, head, strlen(head));
    connection->handler = handler;
    connection->phase = PHASE_WEBSOCKET;
}

// ---- Receiving ----

void connection_receive(Connection *connection, const char *bytes, size_t length) {
    bool is_wanted = connection->phase == PHASE_REQUEST || connection->phase == PHASE_WEBSOCKET;
    if (length == 0) {
        connection->has_ended_input = true;
    } else if (is_wanted && sink_append_to_memory(&connection->input, bytes, length) != 0) {
        connection->is_broken = true;
    }
}

// A browser always sends Host. None reaches a socket file, whose clients make one up.
static void route(Connection *connection, const HttpRequest *request) {
    const Server *server = connection->server;
    if (request->host != NULL && !address_is_path(&server->address) &&
        !guards_allow_host(request->host, server->allowed_hosts)) {
        connection_refuse(connection, HTTP_FORBIDDEN,
                          "Host must be localhost, an IP address, or a name given to --inspect-allow-host.");
    } else if (!guards_allow_origin(request->origin)) {
        connection_refuse(connection, HTTP_FORBIDDEN, "Origin must be absent, or DevTools' own.");
    } else if (strcmp(request->method, "GET") != 0 && !connection->is_head_request) {
        connection_refuse(connection, HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.");
    } else {
        server->router(connection, request);
    }
}

static void read_request(Connection *connection) {
    HttpRequest request;
    HttpStatus status = http_read_request(connection->input.bytes, connection->input.length, &request);
    connection->is_head_request = request.is_head;
    bool is_late = deadline_has_passed(connection->deadline);
    if (connection->is_past_limit && (status != HTTP_INCOMPLETE || is_late)) {
        connection_refuse(connection, HTTP_TOO_MANY_REQUESTS, "There are too many connections.");
    } else if (status == HTTP_OK) {
        drop_start(&connection->input, request.length);
        connection->deadline = NEVER;
        route(connection, &request);
    } else if (status != HTTP_INCOMPLETE) {
        connection_refuse(connection, status,
                          status == HTTP_BAD_REQUEST ? "This is not a valid HTTP/1.1 request."
                                                     : "The head is too long.");
    } else if (connection->has_ended_input) {
        connection->is_broken = true;
    } else if (is_late) {
        connection_refuse(connection, HTTP_REQUEST_TIMEOUT, "The request took too long to arrive.");
    }
}

// A client that has shut its own side and waits looks the same as one that has left, until it is sent something. So
// the response's first byte goes ahead, and the socket fails if nobody is there.
static int64_t await_response(Connection *connection) {
    int64_t next_deadline = connection->handler->advance(connection->handler);
    if (connection->phase != PHASE_RESPONDING || !connection->has_ended_input) return next_deadline;
    if (!connection->has_begun_response) append(connection, "H", 1);
    connection->has_begun_response = true;
    return deadline_earlier(next_deadline, deadline_after(PEER_CHECK_MILLISECONDS));
}

static void limit_time_for_message(Connection *connection) {
    bool awaits_the_rest = connection->input.length > 0 || connection->reader.is_in_message;
    if (!awaits_the_rest || connection_is_backlogged(connection)) {
        connection->deadline = NEVER;
    } else if (connection->deadline == NEVER) {
        connection->deadline = deadline_after(REQUEST_MILLISECONDS);
    } else if (deadline_has_passed(connection->deadline)) {
        connection_close(connection, CLOSE_TOO_SLOW);
    }
}

// While the handler advances, another thread may close the WebSocket.
static int64_t read_frames(Connection *connection) {
    int64_t next_deadline = connection->handler->advance(connection->handler);
    size_t offset = 0;
    while (connection->phase == PHASE_WEBSOCKET && offset < connection->input.length &&
           !connection_is_backlogged(connection) && !connection->is_broken) {
        WebSocketEvent event =
            websocket_read(&connection->reader, connection->input.bytes + offset, connection->input.length - offset);
        if (event.kind == WEBSOCKET_CLOSE) connection_close(connection, event.code);
        if (event.consumed == 0) break;
        offset += event.consumed;
        if (!connection->reader.is_in_message) connection->deadline = NEVER;
        if (event.kind == WEBSOCKET_PING) send_frame(connection, FRAME_PONG, event.bytes, event.length);
        if (event.kind == WEBSOCKET_MESSAGE) {
            connection->handler->receive(connection->handler, event.bytes, event.length);
            next_deadline = connection->handler->advance(connection->handler);
        }
    }
    if (connection->phase != PHASE_WEBSOCKET) return NEVER;
    drop_start(&connection->input, offset);
    if (connection->has_ended_input) {
        start_flushing(connection);
    } else {
        limit_time_for_message(connection);
    }
    return next_deadline;
}

// ---- Its life ----

// One past the limit is kept for as long as it takes to refuse it, unless there are as many again.
Connection *connection_create(Server *server) {
    Connection *connection = server->connection_count < 2 * MAX_CONNECTIONS ? malloc(sizeof *connection) : NULL;
    if (connection == NULL) return NULL;
    bool is_past_limit = ++server->connection_count > MAX_CONNECTIONS;
    *connection = (Connection){.next = server->connections,
                               .server = server,
                               .is_past_limit = is_past_limit,
                               .deadline = deadline_after(is_past_limit ? DRAIN_MILLISECONDS : REQUEST_MILLISECONDS)};
    server->connections = connection;
    return connection;
}

// Returns when to do more at the latest.
static int64_t do_work(Connection *connection) {
    if (connection->phase == PHASE_REQUEST) read_request(connection);
    int64_t next_deadline = connection->phase == PHASE_RESPONDING  ? await_response(connection)
                            : connection->phase == PHASE_WEBSOCKET ? read_frames(connection)
                                                                   : NEVER;
    if (connection->phase == PHASE_FLUSHING && connection_backlog(connection) == 0) {
        connection->phase = PHASE_DRAINING;
        connection->deadline = deadline_after(DRAIN_MILLISECONDS);
    }
    return deadline_earlier(next_deadline, connection->deadline);
}

SocketOrders connection_advance(Connection *connection) {
    int64_t next_deadline = connection->is_broken ? NEVER : do_work(connection);
    size_t backlog = connection_backlog(connection);
    bool is_draining = connection->phase == PHASE_DRAINING;
    int64_t closes_at = is_draining ? connection->deadline : backlog > 0 ? connection->silence_deadline : NEVER;
    next_deadline = deadline_earlier(next_deadline, closes_at);
    int64_t now = deadline_after(0);
    return (SocketOrders){
        .output = backlog > 0 ? connection->output.bytes + connection->sent_bytes : NULL,
        .output_bytes = backlog,
        .reads = !connection->has_ended_input && !connection_is_backlogged(connection),
        .checks_peer = connection->has_begun_response,
        .ends_output = is_draining,
        .closes = connection->is_broken || now >= closes_at || (is_draining && connection->has_ended_input),
        .wait_milliseconds = next_deadline == NEVER ? -1
                             : next_deadline > now  ? next_deadline - now
                                                    : 1,
    };
}

void connection_destroy(Connection *connection) {
    start_flushing(connection);
    Connection **link = &connection->server->connections;
    while (*link != connection) link = &(*link)->next;
    *link = connection->next;
    connection->server->connection_count--;
    free(connection->input.bytes);
    free(connection->output.bytes);
    websocket_release(&connection->reader);
    free(connection);
}
