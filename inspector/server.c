// Accepts connections, and drives them from a libuv loop. See server.h.
#include "inspector/server.h"

#include "inspector/connection.h"
#include "inspector/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ACCEPT_PAUSE_MILLISECONDS = 100, LOOP_DESCRIPTORS = 8 };

static Server *first_server;

// A child cannot free its parent's loops, since closing a handle would change what the parent watches.
static Server *first_inherited_server;

static void advance(Server *server);

static void on_wake(uv_async_t *wake) {
    advance(wake->data);
}

static void on_timer(uv_timer_t *timer) {
    advance(timer->data);
}

static void on_connection_ready(uv_poll_t *poll, int status, int events) {
    Connection *connection = poll->data;
    inspector_lock();
    if (status != 0) connection->is_broken = true;
    if (events & UV_READABLE) connection_receive(connection);
    inspector_unlock();
    advance(connection->server);
}

static void accept_connection(Server *server) {
    int descriptor = platform_accept(server->descriptor);
    if (descriptor < 0) {
        // With the process out of descriptors, the socket stays ready, and asking again at once would spin.
        bool may_last = errno != EAGAIN && errno != ECONNABORTED;
        if (may_last) server->accepts_from = inspector_now() + ACCEPT_PAUSE_MILLISECONDS;
        return;
    }
    Connection *connection = connection_create(server, descriptor);
    if (connection == NULL || libuv.poll_init(&server->loop, &connection->poll, descriptor) != 0) {
        close(descriptor);
        free(connection);
        return;
    }
    connection->poll.data = connection;
    connection->next = server->connections;
    server->connections = connection;
    if (++server->connection_count > MAX_CONNECTIONS) {
        connection_refuse(connection, HTTP_TOO_MANY_REQUESTS, "There are too many connections.");
        connection_receive(connection);
        connection->is_broken = true;
    }
}

static void on_listener_ready(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    Server *server = poll->data;
    inspector_lock();
    accept_connection(server);
    inspector_unlock();
    advance(server);
}

static void free_connection(uv_handle_t *poll) {
    free(poll->data);
}

static int64_t advance_connections(Server *server) {
    int64_t next_look = NEVER;
    for (Connection **link = &server->connections; *link != NULL;) {
        Connection *connection = *link;
        int64_t deadline = connection_advance(connection);
        if (connection->is_broken || server->is_stopping) {
            *link = connection->next;
            server->connection_count--;
            libuv.close((uv_handle_t *)&connection->poll, free_connection);
            connection_release(connection);
            continue;
        }
        int events = connection_choose_events(connection);
        if (events != connection->watched_events) libuv.poll_start(&connection->poll, events, on_connection_ready);
        connection->watched_events = events;
        next_look = inspector_earlier(next_look, deadline);
        link = &connection->next;
    }
    return next_look;
}

static void close_handles(Server *server) {
    libuv.close((uv_handle_t *)&server->poll, NULL);
    libuv.close((uv_handle_t *)&server->timer, NULL);
    libuv.close((uv_handle_t *)&server->wake, NULL);
}

static void advance(Server *server) {
    inspector_lock();
    int64_t next_look = advance_connections(server);
    if (server->is_stopping) {
        close_handles(server);
        inspector_unlock();
        return;
    }
    int64_t now = inspector_now();
    if (server->accepts_from != NEVER) {
        bool accepts = now >= server->accepts_from;
        libuv.poll_start(&server->poll, accepts ? UV_READABLE : 0, on_listener_ready);
        if (accepts) server->accepts_from = NEVER;
    }
    next_look = inspector_earlier(next_look, server->accepts_from);
    if (next_look == NEVER) {
        libuv.timer_stop(&server->timer);
    } else {
        libuv.update_time(&server->loop);
        libuv.timer_start(&server->timer, on_timer, next_look > now ? (uint64_t)(next_look - now) : 1, 0);
    }
    inspector_unlock();
}

static void *run(void *argument) {
    Server *server = argument;
    advance(server);
    libuv.run(&server->loop, UV_RUN_DEFAULT);
    return NULL;
}

// libuv aborts the process if it runs out of descriptors while it makes its first loop.
static bool has_descriptors_for_loop(const Server *server) {
    int copies[LOOP_DESCRIPTORS], count = 0;
    while (count < LOOP_DESCRIPTORS && (copies[count] = fcntl(server->descriptor, F_DUPFD_CLOEXEC, 0)) >= 0) count++;
    for (int index = 0; index < count; index++) close(copies[index]);
    return count == LOOP_DESCRIPTORS;
}

// Returns 0 or an errno value.
static int start_thread(Server *server) {
    int error = has_descriptors_for_loop(server) ? -libuv.loop_init(&server->loop) : EMFILE;
    if (error != 0) return error;
    error = -libuv.poll_init(&server->loop, &server->poll, server->descriptor);
    if (error == 0 && (error = -libuv.async_init(&server->loop, &server->wake, on_wake)) != 0) {
        libuv.close((uv_handle_t *)&server->poll, NULL);
    }
    if (error == 0) {
        libuv.timer_init(&server->loop, &server->timer);
        server->wake.data = server->timer.data = server->poll.data = server;
        if (profiler_start_thread(&server->thread, "tycho-inspector", run, server) == TYCHO_OK) return 0;
        close_handles(server);
        error = EAGAIN;
    }
    libuv.run(&server->loop, UV_RUN_DEFAULT);
    libuv.loop_close(&server->loop);
    return error;
}

static void remove_socket_file(Server *server) {
    if (server->socket_file != NULL) unlink(server->socket_file);
    free(server->socket_file);
    server->socket_file = NULL;
}

static void destroy(Server *server) {
    if (server->descriptor >= 0) close(server->descriptor);
    free(server->allowed_hosts);
    free(server);
}

Server *server_find(ServerKind kind, const Address *address) {
    AddressText wanted = address_format(address);
    for (Server *server = first_server; server != NULL; server = server->next) {
        bool is_same = strcmp(server->wanted.text, wanted.text) == 0 ||
                       strcmp(address_format(&server->address).text, wanted.text) == 0;
        if (server->kind == kind && is_same) return server;
    }
    return NULL;
}

static int listen_and_start(Server *server, const char *allowed_hosts) {
    if (allowed_hosts != NULL && (server->allowed_hosts = strdup(allowed_hosts)) == NULL) return ENOMEM;
    server->descriptor = address_listen(&server->address);
    if (server->descriptor < 0) return errno;
    const char *path = address_is_path(&server->address) ? server->address.local.sun_path : NULL;
    if (path != NULL && (server->socket_file = realpath(path, NULL)) == NULL) {
        int error = errno;
        unlink(path);
        return error;
    }
    return start_thread(server);
}

TychoStatus server_status_of_error(int error) {
    errno = error;
    return error == ENOMEM ? TYCHO_ERROR_OUT_OF_MEMORY : TYCHO_ERROR_CANNOT_LISTEN;
}

static TychoStatus report_failure(const AddressText *wanted, int error) {
    inspector_print("tycho: cannot listen on %s: %s", wanted->text, strerror(error));
    return server_status_of_error(error);
}

TychoStatus server_open(ServerKind kind, const Address *address, const char *allowed_hosts, Server **out) {
    AddressText wanted = address_format(address);
    if (!address_is_private(address)) {
        inspector_print("tycho: warning: %s is not a loopback address; whoever can reach it can %s", wanted.text,
                        kind == SERVER_DEVTOOLS ? "run any code in this process" : "read this process's profiles");
    }
    Server *server = malloc(sizeof *server);
    if (server == NULL) return report_failure(&wanted, ENOMEM);
    *server = (Server){.kind = kind, .wanted = wanted, .address = *address, .descriptor = -1};
    int error = listen_and_start(server, allowed_hosts);
    if (error != 0) {
        remove_socket_file(server);
        destroy(server);
        return report_failure(&wanted, error);
    }
    server->next = first_server;
    *out = first_server = server;
    return TYCHO_OK;
}

void server_wake(Server *server) {
    if (!server->is_stopping) libuv.async_send(&server->wake);
}

void server_stop(Server *server) {
    Server **link = &first_server;
    while (*link != server) link = &(*link)->next;
    *link = server->next;
    remove_socket_file(server);
    server_wake(server);
    server->is_stopping = true;
}

void server_join(Server *server) {
    pthread_join(server->thread, NULL);
    libuv.loop_close(&server->loop);
    destroy(server);
}

void server_remove_socket_files(void) {
    for (Server *server = first_server; server != NULL; server = server->next) remove_socket_file(server);
}

void server_forget_all(void) {
    while (first_server != NULL) {
        Server *server = first_server;
        first_server = server->next;
        server->next = first_inherited_server;
        first_inherited_server = server;
        server->is_stopping = true;
        for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
            connection_release(connection);
        }
        close(server->descriptor);
        close(libuv.backend_fd(&server->loop));
    }
}
