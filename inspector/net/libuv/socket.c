// See socket.h.
#include "inspector/net/libuv/socket.h"

#include "inspector/net/libuv/backend.h"
#include "inspector/net/libuv/reserve.h"

#include <string.h>
#include <unistd.h>

enum { WRITE_BYTES = 4096, KEEP_ALIVE_SECONDS = 60 };

struct Socket {
    Stream stream;
    Socket *next;
    SocketList *list;
    Connection *connection;
    bool is_reading;
    bool has_failed;
    bool has_ended_output;
    uv_shutdown_t shutdown;

    // When the socket is full, libuv is left one piece to write. It is a copy, as other threads move the output.
    uv_write_t write;
    size_t writing_bytes;
    char writing[WRITE_BYTES];
};

// ---- Streams ----

void stream_init(Stream *stream, uv_loop_t *loop, bool is_pipe) {
    if (is_pipe) {
        uv_pipe_init(loop, &stream->pipe, false);
    } else {
        uv_tcp_init(loop, &stream->tcp);
    }
}

// ---- libuv's callbacks, which come without the lock ----

static void lend_buffer(uv_handle_t *handle, size_t suggested_bytes, uv_buf_t *out) {
    (void)suggested_bytes;
    SocketList *list = ((Socket *)handle)->list;
    *out = uv_buf_init(list->read_buffer, sizeof list->read_buffer);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    Socket *socket = (Socket *)stream;
    const LoopHandlers *handlers = socket->list->handlers;
    if (count > 0 || count == UV_EOF) {
        handlers->lock();
        handlers->receive(socket->connection, buffer->base, count > 0 ? (size_t)count : 0);
        handlers->unlock();
    } else if (count < 0) {
        socket->has_failed = true;
    }
    socket->list->needs_pass = true;
}

static void on_written(uv_write_t *request, int status) {
    Socket *socket = (Socket *)request->handle;
    if (uv_is_closing(&socket->stream.handle)) return;
    const LoopHandlers *handlers = socket->list->handlers;
    if (status == 0) {
        handlers->lock();
        handlers->confirm_sent(socket->connection, socket->writing_bytes);
        handlers->unlock();
    }
    socket->has_failed |= status != 0;
    socket->writing_bytes = 0;
    socket->list->needs_pass = true;
}

// A failure shows in reading too.
static void on_shut_down(uv_shutdown_t *request, int status) {
    (void)request, (void)status;
}

static void on_closed(uv_handle_t *handle) {
    reserve_free(handle);
}

// ---- Accepting ----

static Socket *create_socket(SocketList *list, const Stream *listener) {
    Socket *socket = reserve_allocate(sizeof *socket);
    if (socket == NULL) return NULL;
    *socket = (Socket){.list = list};
    stream_init(&socket->stream, listener->handle.loop, stream_is_pipe(listener));
    return socket;
}

// A host that has closed a standard stream would print into the socket, and libuv would never close it.
static Socket *move_above_standard_streams(Socket *socket) {
    int descriptor = stream_descriptor(&socket->stream);
    if (descriptor < 0 || descriptor > STDERR_FILENO) return socket;
    Socket *moved = create_socket(socket->list, &socket->stream);
    if (moved != NULL) moved->has_failed = stream_open_copy(&moved->stream, descriptor) != 0;
    uv_close(&socket->stream.handle, on_closed);
    close(descriptor);
    return moved;
}

static void set_reading(Socket *socket, bool reads) {
    if (reads == socket->is_reading) return;
    socket->is_reading = reads;
    uv_stream_t *stream = &socket->stream.any;
    socket->has_failed |= (reads ? uv_read_start(stream, lend_buffer, on_read) : uv_read_stop(stream)) != 0;
}

bool sockets_accept(SocketList *list, Stream *listener) {
    Socket *socket = create_socket(list, listener);
    if (socket == NULL) return false;
    socket->has_failed = uv_accept(&listener->any, &socket->stream.any) != 0;
    socket = move_above_standard_streams(socket);
    if (socket == NULL) return true;

    if (!socket->has_failed && reserve_memory_for_watching(stream_descriptor(&socket->stream))) {
        set_reading(socket, true);
        reserve_release_memory();
        socket->connection = list->handlers->accept(list->server);
    }
    if (socket->connection == NULL) {
        uv_close(&socket->stream.handle, on_closed);
        return true;
    }
    if (!stream_is_pipe(listener)) {
        // A reply often follows an event, and must not wait for that to be acknowledged.
        uv_tcp_nodelay(&socket->stream.tcp, true);
        uv_tcp_keepalive(&socket->stream.tcp, true, KEEP_ALIVE_SECONDS);
    }
    Socket **link = &list->first;
    while (*link != NULL) link = &(*link)->next;
    *link = socket;
    return true;
}

// ---- Carrying out orders ----

// Returns how many bytes the socket took at once.
static size_t try_to_write(Socket *socket, const char *bytes, size_t length) {
    enum { MAX_BYTES = 1 << 30 };
    uv_buf_t buffer = uv_buf_init((char *)bytes, length < MAX_BYTES ? (unsigned)length : MAX_BYTES);
    int count = uv_try_write(&socket->stream.any, &buffer, 1);
    socket->has_failed |= count < 0 && count != UV_EAGAIN;
    return count > 0 ? (size_t)count : 0;
}

static void write_when_there_is_room(Socket *socket, const char *bytes, size_t length) {
    socket->writing_bytes = length < WRITE_BYTES ? length : WRITE_BYTES;
    uv_buf_t buffer =
        uv_buf_init(memcpy(socket->writing, bytes, socket->writing_bytes), (unsigned)socket->writing_bytes);
    socket->has_failed |= uv_write(&socket->write, &socket->stream.any, &buffer, 1, on_written) != 0;
}

// Returns whether any of the output has gone, which may let the connection do more.
static bool carry_out(Socket *socket, const SocketOrders *orders) {
    set_reading(socket, orders->reads);
    if (socket->writing_bytes > 0) return false;
    if (orders->output_bytes > 0) {
        size_t sent = try_to_write(socket, orders->output, orders->output_bytes);
        if (sent < orders->output_bytes && !socket->has_failed) {
            write_when_there_is_room(socket, orders->output + sent, orders->output_bytes - sent);
        }
        if (sent > 0) socket->list->handlers->confirm_sent(socket->connection, sent);
        return sent > 0;
    }
    if (orders->checks_peer) try_to_write(socket, "", 0);
    if (orders->ends_output && !socket->has_ended_output) {
        socket->has_ended_output = true;
        socket->has_failed |= uv_shutdown(&socket->shutdown, &socket->stream.any, on_shut_down) != 0;
    }
    return false;
}

static void close_socket(Socket **link) {
    Socket *socket = *link;
    *link = socket->next;
    uv_close(&socket->stream.handle, on_closed);
    socket->list->handlers->destroy(socket->connection);
}

int64_t sockets_advance(SocketList *list) {
    int64_t wait = -1;
    for (Socket **link = &list->first; *link != NULL;) {
        Socket *socket = *link;
        SocketOrders orders = {.closes = true};
        if (!socket->has_failed) orders = list->handlers->advance(socket->connection);
        if (!orders.closes && carry_out(socket, &orders)) orders.wait_milliseconds = 0;
        if (orders.closes || socket->has_failed) {
            close_socket(link);
            continue;
        }
        if (orders.wait_milliseconds >= 0 && (wait < 0 || orders.wait_milliseconds < wait)) {
            wait = orders.wait_milliseconds;
        }
        link = &socket->next;
    }
    return wait;
}

void sockets_close(SocketList *list) {
    while (list->first != NULL) close_socket(&list->first);
}

void sockets_abandon(SocketList *list, bool closes_sockets) {
    for (Socket *socket = list->first; socket != NULL; socket = socket->next) {
        if (closes_sockets) close(stream_descriptor(&socket->stream));
        list->handlers->destroy(socket->connection);
    }
}
