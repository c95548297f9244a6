// Opens servers, and ends them with their last state or with the process. See server.h.
#include "inspector/net/server.h"

#include "base/files.h"
#include "base/host_process.h"
#include "inspector/net/connection.h"
#include "inspector/net/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { PATIENCE_MILLISECONDS = 2000, HOST_CHECK_MILLISECONDS = 500 };

PrivateLibrary server_library = {.file = TYCHO_LOOP_LIBRARY, .entry = LOOP_LIBRARY_ENTRY};

static Server *first_server;

// An abandoned loop cannot be freed. Its server is kept here, so that a host's leak checker has nothing to report.
static Server *first_abandoned_server;

static const LoopLibrary *loops(void) {
    return server_library.functions;
}

static void release(Server *server) {
    if (--server->holder_count > 0) return;
    free(server->allowed_hosts);
    free(server->socket_file);
    free(server);
}

// A host that closes descriptors which are not its own closes them all, so one of them tells.
static bool is_lost(Server *server) {
    if (server->state != SERVER_LOST && !descriptor_is_still_ours(&server->listener)) server->state = SERVER_LOST;
    return server->state == SERVER_LOST;
}

static void abandon(Server *server, bool closes_sockets) {
    loops()->abandon(server->loop, closes_sockets);
    server->state = SERVER_LOST;
    server->has_loop_ended = true;
    server->holder_count++;
    server->next_abandoned = first_abandoned_server;
    first_abandoned_server = server;
}

// ---- The server's thread ----

static ServerState check(Server *server) {
    if (!server->has_slept) inspector_announce_progress();
    server->has_slept = true;
    if (server->state == SERVER_RUNNING && deadline_has_passed(server->next_host_check)) {
        server->next_host_check = deadline_after(HOST_CHECK_MILLISECONDS);
        if (os_host_threads_have_ended()) server->state = SERVER_STOPPING;
    }
    return is_lost(server) ? SERVER_LOST : server->state;
}

static ServerState begin_pass(Server *server) {
    server->wakes_seen = server->wakes_asked;
    return is_lost(server) ? SERVER_LOST : server->state;
}

static void end_pass(Server *server) {
    server->wakes_served = server->wakes_seen;
    inspector_announce_progress();
}

static const LoopHandlers handlers = {
    .lock = inspector_lock,
    .unlock = inspector_unlock,
    .check = check,
    .begin_pass = begin_pass,
    .end_pass = end_pass,
    .accept = connection_create,
    .receive = connection_receive,
    .confirm_sent = connection_confirm_sent,
    .advance = connection_advance,
    .destroy = connection_destroy,
};

static void *run(void *argument) {
    Server *server = argument;
    loops()->run(server->loop);
    inspector_lock();
    if (is_lost(server)) {
        abandon(server, false);
    } else {
        loops()->close(server->loop);
        server->has_loop_ended = true;
        listener_close(&server->listener);
    }
    inspector_announce_progress();
    release(server);
    inspector_unlock();
    return NULL;
}

// ---- Opening ----

static Server *find(Router router, const Address *address) {
    AddressText wanted = address_format(address);
    for (Server *server = first_server; server != NULL; server = server->next) {
        bool is_same = strcmp(server->wanted.text, wanted.text) == 0 ||
                       strcmp(address_format(&server->address).text, wanted.text) == 0;
        if (server->router == router && is_same && !is_lost(server)) return server;
    }
    return NULL;
}

Server *server_find(Router router, const Address *address) {
    Server *server;
    while ((server = find(router, address)) != NULL && server->is_closing) inspector_await_progress(NEVER);
    return server;
}

static int listen_and_start(Server *server, const char *allowed_hosts) {
    if (allowed_hosts != NULL && (server->allowed_hosts = strdup(allowed_hosts)) == NULL) return ENOMEM;
    if (!listener_open(&server->address, &server->listener)) return errno;
    const char *path = address_is_path(&server->address) ? server->address.local.sun_path : NULL;
    if (path != NULL && (server->socket_file = path_resolve(path, NULL)) == NULL) {
        int error = errno;
        file_remove(path);
        return error;
    }
    int error = loops()->open(server, &handlers, server->listener.number, path != NULL, &server->loop);
    if (error != 0) return error;
    if (!os_thread_start(&server->thread, "tycho-inspector", run, server)) {
        loops()->close(server->loop);
        return EAGAIN;
    }
    server->holder_count++;
    return 0;
}

// It frees nothing, so that it can be called as the process ends.
static void remove_socket_file(Server *server) {
    if (server->socket_file == NULL || server->socket_file[0] == '\0') return;
    file_remove(server->socket_file);
    server->socket_file[0] = '\0';
}

int server_open(Router router, const Address *address, const char *allowed_hosts, Server **out) {
    Server *server = malloc(sizeof *server);
    if (server == NULL) return ENOMEM;
    *server = (Server){.router = router, .wanted = address_format(address), .address = *address, .holder_count = 1};
    int error = listen_and_start(server, allowed_hosts);
    if (error != 0) {
        remove_socket_file(server);
        listener_close(&server->listener);
        release(server);
        return error;
    }
    server->next = first_server;
    *out = first_server = server;
    return 0;
}

// ---- Waking and waiting ----

static bool is_gone(Server *server) {
    return server->has_loop_ended || is_lost(server) || os_has_killed_other_threads();
}

void server_wake(Server *server) {
    bool is_waking = server->wakes_asked++ > server->wakes_seen;
    if (!is_waking && !is_gone(server)) loops()->wake(server->loop);
}

void server_await_start(Server *server) {
    int64_t deadline = deadline_after(PATIENCE_MILLISECONDS);
    while (!server->has_slept && !is_gone(server) && inspector_await_progress(deadline)) continue;
}

// With a mark of 0, all output counts, and not only that of connections which have ended.
static bool is_flushed(Server *server, uint64_t wake, uint64_t mark) {
    bool has_sent_all = server->wakes_served >= wake;
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        if (connection->ended_at >= mark && connection_backlog(connection) > 0) has_sent_all = false;
    }
    return has_sent_all || is_gone(server);
}

static void flush_until(Server *server, uint64_t mark, int64_t deadline) {
    server_wake(server);
    uint64_t wake = server->wakes_asked;
    while (!is_flushed(server, wake, mark) && inspector_await_progress(deadline)) continue;
}

void server_flush(Server *server, uint64_t mark) {
    server->holder_count++;
    flush_until(server, mark, deadline_after(PATIENCE_MILLISECONDS));
    release(server);
}

// ---- Ending ----

void server_stop(Server *server) {
    enum { CLOSING_MILLISECONDS = 500 };
    server->is_closing = server->is_ending = true;
    remove_socket_file(server);
    int64_t deadline = deadline_after(PATIENCE_MILLISECONDS);
    if (server->connections != NULL) flush_until(server, 0, deadline);
    if (server->state == SERVER_RUNNING) server->state = SERVER_STOPPING;
    server_wake(server);
    while (!is_gone(server) && inspector_await_progress(deadline + CLOSING_MILLISECONDS)) continue;

    Server **link = &first_server;
    while (*link != server) link = &(*link)->next;
    *link = server->next;
    inspector_announce_progress();
    OsThread thread = server->thread;
    bool has_ended = server->has_loop_ended;
    release(server);
    inspector_unlock();
    (has_ended ? os_thread_join : os_thread_detach)(thread);
    inspector_lock();
}

static void begin_last_pass(Server *server) {
    server->is_ending = true;
    if (server->connections != NULL) server_wake(server);
    server->last_wake = server->wakes_asked;
}

// Waiting on a condition would take the lock again with no limit. Other threads may go on printing, so it waits for no
// pass that was asked for after its first check.
void server_end_all(void) {
    int64_t deadline = deadline_after(PATIENCE_MILLISECONDS);
    for (bool is_first_check = true; !deadline_has_passed(deadline) && inspector_lock_until(deadline);) {
        bool are_flushed = true;
        for (Server *server = first_server; server != NULL; server = server->next) {
            if (is_first_check) begin_last_pass(server);
            are_flushed &= is_flushed(server, server->last_wake, 0);
            remove_socket_file(server);
        }
        inspector_unlock();
        if (are_flushed) return;
        is_first_check = false;
        os_thread_sleep(NANOSECONDS_PER_MILLISECOND);
    }
}

void server_abandon_all(void) {
    for (; first_server != NULL; first_server = first_server->next) {
        if (!first_server->has_loop_ended) abandon(first_server, !is_lost(first_server));
        listener_close(&first_server->listener);
    }
}
