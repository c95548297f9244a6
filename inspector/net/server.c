// Accepts connections, and drives them from a poll() loop. See server.h.
//
// libuv would do the same, but it aborts the process when it runs short of memory or descriptors.
#include "inspector/net/server.h"

#include "base/thread.h"
#include "inspector/net/connection.h"
#include "inspector/platform.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAUSE_MILLISECONDS = 100 };

// What the loop waits for. The connections follow in the order of their list, which only the loop changes.
enum { WATCH_WAKEUP, WATCH_LISTENER, WATCH_CONNECTIONS };

static Server *first_server;

// A forked child keeps its parent's servers, to which the thread that forked may still hold pointers.
static Server *first_inherited_server;

static void accept_connection(Server *server) {
    int descriptor = platform_accept(server->descriptor);
    if (descriptor < 0) {
        // With the process out of descriptors, the socket stays ready, and asking again at once would spin.
        bool may_last = errno != EAGAIN && errno != ECONNABORTED;
        if (may_last) server->accepts_from = inspector_now() + PAUSE_MILLISECONDS;
        return;
    }
    Connection *connection = connection_create(server, descriptor);
    if (connection == NULL) {
        close(descriptor);
        return;
    }
    connection->next = server->connections;
    server->connections = connection;
    if (++server->connection_count > MAX_CONNECTIONS) {
        connection_refuse(connection, HTTP_TOO_MANY_REQUESTS, "There are too many connections.");
        connection_receive(connection);
        connection->is_broken = true;
    }
}

static int64_t advance_connections(Server *server) {
    int64_t next_look = NEVER;
    for (Connection **link = &server->connections; *link != NULL;) {
        Connection *connection = *link;
        int64_t deadline = connection_advance(connection);
        if (connection->is_broken || server->is_stopping) {
            *link = connection->next;
            server->connection_count--;
            connection_release(connection);
            free(connection);
            continue;
        }
        next_look = inspector_earlier(next_look, deadline);
        link = &connection->next;
    }
    return next_look;
}

// Waits, without the lock, for one of `watches` or until `next_look`.
static void wait_for_events(struct pollfd *watches, nfds_t count, int64_t next_look) {
    int64_t remaining = next_look - inspector_now();
    int milliseconds = next_look == NEVER ? -1 : remaining < 1 ? 1 : remaining < INT_MAX ? (int)remaining : INT_MAX;
    inspector_unlock();
    // The kernel may be short of memory, or the host may have closed the descriptor. Neither must make this spin.
    if (poll(watches, count, milliseconds) < 0 || (watches[WATCH_WAKEUP].revents & POLLNVAL)) {
        poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    inspector_lock();
}

static void take_events(Server *server, int64_t next_look) {
    if (inspector_now() >= server->accepts_from) server->accepts_from = NEVER;
    struct pollfd watches[WATCH_CONNECTIONS + MAX_CONNECTIONS] = {
        [WATCH_WAKEUP] = {.fd = server->wakeup, .events = POLLIN},
        [WATCH_LISTENER] = {.fd = server->accepts_from == NEVER ? server->descriptor : -1, .events = POLLIN},
    };
    struct pollfd *watch = watches + WATCH_CONNECTIONS;
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        *watch++ = (struct pollfd){.fd = connection->descriptor, .events = connection_choose_events(connection)};
    }
    wait_for_events(watches, (nfds_t)(watch - watches), inspector_earlier(next_look, server->accepts_from));

    if (watches[WATCH_WAKEUP].revents & POLLIN) platform_clear_wakeup(server->wakeup);
    watch = watches + WATCH_CONNECTIONS;
    for (Connection *connection = server->connections; connection != NULL; connection = connection->next, watch++) {
        if (watch->revents & (POLLERR | POLLNVAL)) {
            connection->is_broken = true;
        } else if ((watch->events & POLLIN) && (watch->revents & (POLLIN | POLLHUP))) {
            connection_receive(connection);
        }
    }
    if (watches[WATCH_LISTENER].revents != 0) accept_connection(server);
}

static void *run(void *argument) {
    Server *server = argument;
    inspector_lock();
    for (;;) {
        // A pass may let go of the lock, so only one that began after the order to stop has closed everything.
        bool is_last_pass = server->is_stopping;
        int64_t next_look = advance_connections(server);
        if (is_last_pass) break;
        take_events(server, next_look);
    }
    inspector_unlock();
    return NULL;
}

// Returns 0 or an errno value.
static int start_thread(Server *server) {
    server->wakeup = platform_open_wakeup();
    if (server->wakeup < 0) return errno;
    return os_thread_start(&server->thread, "tycho-inspector", run, server) ? 0 : EAGAIN;
}

static void remove_socket_file(Server *server) {
    if (server->socket_file != NULL) unlink(server->socket_file);
    free(server->socket_file);
    server->socket_file = NULL;
}

static void destroy(Server *server) {
    if (server->descriptor >= 0) close(server->descriptor);
    if (server->wakeup >= 0) close(server->wakeup);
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
    *server = (Server){.kind = kind, .wanted = wanted, .address = *address, .descriptor = -1, .wakeup = -1};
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
    if (!server->is_stopping) platform_set_wakeup(server->wakeup);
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
    os_thread_join(server->thread);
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
        close(server->wakeup);
    }
}
