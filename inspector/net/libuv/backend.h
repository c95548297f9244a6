// Where libuv differs between systems. Each defines these.
//
// Thread: the server's, or the one that opens it.
#ifndef TYCHO_INSPECTOR_NET_LIBUV_BACKEND_H
#define TYCHO_INSPECTOR_NET_LIBUV_BACKEND_H

#include "inspector/net/libuv/socket.h"

// uv_loop_init, which leaves the host's settings as they were.
int backend_init_loop(uv_loop_t *loop);

// Without the lock: sleeps, and returns whether there are events. It may have run their callbacks already.
bool backend_await_events(uv_loop_t *loop);

// 0 stays 0.
int backend_find_errno(int libuv_error);

// Gives the stream a copy of `descriptor`. Returns 0 or libuv's error.
int stream_open_copy(Stream *stream, int descriptor);

// Returns -1 if it has none.
int stream_descriptor(const Stream *stream);

#endif
