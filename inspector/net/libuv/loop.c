// The loop itself, and its listening stream. See inspector/net/loop.h.
#include "inspector/net/loop.h"

#include "base/system.h"
#include "inspector/net/libuv/backend.h"
#include "inspector/net/libuv/reserve.h"
#include "inspector/net/libuv/socket.h"

#include <errno.h>
#include <unistd.h>

enum { PAUSE_MILLISECONDS = 100, MAX_EMPTY_TURNS = 16 };

struct Loop {
    uv_loop_t uv;
    uv_async_t wakeup;
    uv_timer_t deadline;
    SocketList sockets;

    int listening_socket; // the server's; `listener` has a copy
    bool is_socket_file;
    Stream listener;
    uv_timer_t pause; // runs while there is no listener
};

static bool is_isolated;

static void ask_for_pass(uv_loop_t *uv) {
    ((Loop *)uv->data)->sockets.needs_pass = true;
}

// ---- Accepting ----

static int start_accepting(Loop *loop);

static void on_pause_over(uv_timer_t *timer) {
    Loop *loop = timer->loop->data;
    loop->sockets.handlers->lock();
    start_accepting(loop);
    loop->sockets.handlers->unlock();
    ask_for_pass(&loop->uv);
}

static void on_listener_closed(uv_handle_t *handle) {
    Loop *loop = handle->loop->data;
    if (!uv_is_closing((uv_handle_t *)&loop->pause)) uv_timer_start(&loop->pause, on_pause_over, PAUSE_MILLISECONDS, 0);
}

// Without memory or descriptors the socket stays ready, and libuv would spin. Only closing its stream stops that. New
// clients wait meanwhile, at the server's own descriptor.
static void pause_accepting(Loop *loop) {
    if (!uv_is_closing(&loop->listener.handle)) uv_close(&loop->listener.handle, on_listener_closed);
}

static void on_connection(uv_stream_t *listener, int status) {
    Loop *loop = listener->loop->data;
    loop->sockets.handlers->lock();
    if (status != 0 || !sockets_accept(&loop->sockets, &loop->listener)) pause_accepting(loop);
    loop->sockets.handlers->unlock();
    ask_for_pass(&loop->uv);
}

// Returns 0 or libuv's error.
static int start_accepting(Loop *loop) {
    stream_init(&loop->listener, &loop->uv, loop->is_socket_file);
    int error = stream_open_copy(&loop->listener, loop->listening_socket);
    if (error == 0) {
        bool has_memory = reserve_memory_for_watching(stream_descriptor(&loop->listener));
        error = has_memory ? uv_listen(&loop->listener.any, SOMAXCONN, on_connection) : UV_ENOMEM;
        reserve_release_memory();
    }
    if (error != 0) pause_accepting(loop);
    return error;
}

// ---- Running ----

static void on_wakeup(uv_async_t *wakeup) {
    ask_for_pass(wakeup->loop);
}

static void on_deadline(uv_timer_t *timer) {
    ask_for_pass(timer->loop);
}

static ServerState make_pass(Loop *loop) {
    const LoopHandlers *handlers = loop->sockets.handlers;
    handlers->lock();
    ServerState state = handlers->begin_pass(loop->sockets.server);
    if (state != SERVER_LOST) {
        int64_t wait_milliseconds = sockets_advance(&loop->sockets);
        uv_update_time(&loop->uv);
        uv_timer_stop(&loop->deadline);
        if (wait_milliseconds >= 0) uv_timer_start(&loop->deadline, on_deadline, (uint64_t)wait_milliseconds, 0);
    }
    handlers->end_pass(loop->sockets.server);
    handlers->unlock();
    return state;
}

static bool is_running(const Loop *loop) {
    const LoopHandlers *handlers = loop->sockets.handlers;
    handlers->lock();
    ServerState state = handlers->check(loop->sockets.server);
    handlers->unlock();
    return state == SERVER_RUNNING;
}

// Returns false if the server is no longer running.
static bool await_events(Loop *loop) {
    for (bool has_events = false; is_running(loop);) {
        if (has_events) return true;
        has_events = backend_await_events(&loop->uv);
    }
    return false;
}

static void run(Loop *loop) {
    while (make_pass(loop) == SERVER_RUNNING) {
        loop->sockets.needs_pass = false;
        for (uint32_t turn = 1;; turn++) {
            uv_run(&loop->uv, UV_RUN_NOWAIT);
            if (loop->sockets.needs_pass) break;
            // A newer libuv keeps a failure to accept to itself, and tries again at every turn.
            if (SYSTEM_IS_POSIX && turn % MAX_EMPTY_TURNS == 0) {
                loop->sockets.handlers->lock();
                pause_accepting(loop);
                loop->sockets.handlers->unlock();
            }
            if (!await_events(loop)) break;
        }
    }
}

static void wake(Loop *loop) {
    uv_async_send(&loop->wakeup);
}

// ---- Opening and closing ----

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

static void close_loop(Loop *loop) {
    sockets_close(&loop->sockets);
    uv_walk(&loop->uv, close_handle, NULL);
    while (uv_loop_close(&loop->uv) == UV_EBUSY) uv_run(&loop->uv, UV_RUN_NOWAIT);
    reserve_free(loop);
}

static void abandon(Loop *loop, bool closes_sockets) {
    sockets_abandon(&loop->sockets, closes_sockets);
    if (closes_sockets && stream_descriptor(&loop->listener) >= 0) close(stream_descriptor(&loop->listener));
}

// Returns 0 or libuv's error.
static int init_libuv_loop(Loop *loop, int highest_descriptor) {
    if (!reserve_memory_for_watching(highest_descriptor)) return UV_ENOMEM;
    int error = backend_init_loop(&loop->uv);
    reserve_release_memory();
    // The first loop opens a pipe for libuv's signal handling, and libuv closes those two numbers at exit and in every
    // forked child, when they may be a daemon's own files. This closes the pipe for good. All else that it undoes, the
    // thread pool and the process title, is unused here too.
    if (error == 0 && is_isolated) uv_library_shutdown();
    return error;
}

// Returns 0 or libuv's error, having then freed the loop.
static int start(Loop *loop, int highest_descriptor) {
    int error = init_libuv_loop(loop, highest_descriptor);
    if (error != 0) {
        reserve_free(loop);
        return error;
    }
    loop->uv.data = loop;
    uv_timer_init(&loop->uv, &loop->deadline);
    uv_timer_init(&loop->uv, &loop->pause);
    error = uv_async_init(&loop->uv, &loop->wakeup, on_wakeup);
    if (error == 0) error = start_accepting(loop);
    if (error != 0) close_loop(loop);
    return error;
}

static int open_loop(Server *server, const LoopHandlers *handlers, int listener, bool is_socket_file, Loop **out) {
    DescriptorReserve reserve;
    int error = reserve_descriptors(&reserve);
    Loop *loop = error == 0 ? reserve_allocate(sizeof *loop) : NULL;
    if (loop != NULL) {
        *loop = (Loop){.sockets = {.server = server, .handlers = handlers},
                       .listening_socket = listener,
                       .is_socket_file = is_socket_file};
        error = backend_find_errno(start(loop, reserve.highest));
        if (error == 0) *out = loop;
    } else if (error == 0) {
        error = ENOMEM;
    }
    reserve_release_descriptors(&reserve);
    return error;
}

const void *tycho_open_loop_library_1(const PrivateLibraryContext *context) {
    static const LoopLibrary library = {open_loop, run, wake, close_loop, abandon};
    is_isolated = context->is_isolated;
    reserve_start(context);
    return &library;
}
