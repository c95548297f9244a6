// One accepted socket as a libuv stream, which carries out its connection's orders.
//
// Thread: the server's, with the lock, except where a function says otherwise.
#ifndef TYCHO_INSPECTOR_NET_LIBUV_SOCKET_H
#define TYCHO_INSPECTOR_NET_LIBUV_SOCKET_H

#include "inspector/net/loop.h"

#include <uv.h>

typedef union Stream {
    uv_handle_t handle;
    uv_stream_t any;
    uv_tcp_t tcp;
    uv_pipe_t pipe;
} Stream;

// Makes `stream` a uv_tcp_t or a uv_pipe_t that has no descriptor yet.
void stream_init(Stream *stream, uv_loop_t *loop, bool is_pipe);

static inline bool stream_is_pipe(const Stream *stream) {
    return uv_handle_get_type(&stream->handle) == UV_NAMED_PIPE;
}

typedef struct Socket Socket;

// The sockets of one loop.
typedef struct SocketList {
    Server *server;
    const LoopHandlers *handlers;
    Socket *first;   // in order of arrival
    bool needs_pass; // set by libuv's callbacks
    char read_buffer[65536];
} SocketList;

// Takes the socket that waits at `listener`. Returns false, and leaves it there, if there is no memory.
bool sockets_accept(SocketList *list, Stream *listener);

// Advances every connection, and does what it asks. Returns the milliseconds until the next pass is due, or -1.
int64_t sockets_advance(SocketList *list);

void sockets_close(SocketList *list);

// As LoopLibrary's `abandon`, on any thread.
void sockets_abandon(SocketList *list, bool closes_sockets);

#endif
