// See service.h.
#include "inspector/devtools/service.h"

#include "inspector/devtools/evaluation.h"
#include "inspector/target/life.h"
#include "inspector/target/message.h"
#include "vm/observe/program_events.h"

#include <stdlib.h>

// ---- The service ----

static bool is_debugged(const DevTools *devtools) {
    for (const Client *client = devtools->clients; client != NULL; client = client->next) {
        if (client->debug.session != 0) return true;
    }
    return false;
}

static void serve(Service *service, lua_State *L) {
    DevTools *devtools = (DevTools *)service;
    // A safe point inside a finalizer gets no answer.
    int kilobytes = lua_gc(L, LUA_GCCOUNT);
    if (kilobytes >= 0) devtools->heap_bytes = (size_t)kilobytes * 1024 + (size_t)lua_gc(L, LUA_GCCOUNTB);
    client_serve_all(devtools, L);
    evaluation_enforce(devtools, L);
    if (devtools->debugging != NULL) devtools->debugging->serve(devtools->debugging, L);
    bool shows_sources = is_debugged(devtools);
    inspector_unlock();
    code_map_list_scripts(service->target->profiler->code_map, shows_sources);
    inspector_lock();
}

static bool owes_reply(const DevTools *devtools, const Server *server) {
    for (const Client *client = devtools->clients; client != NULL; client = client->next) {
        if (client->connection != NULL && client->connection->server == server && client_awaits_server(client))
            return true;
    }
    return false;
}

// A snapshot or a profile that has been taken gets a little time to go out.
static void leave(Service *service, Server *server) {
    enum { PATIENCE_MILLISECONDS = 2000, CHECK_MILLISECONDS = 10 };
    int64_t deadline = deadline_after(PATIENCE_MILLISECONDS);
    while (owes_reply((DevTools *)service, server) && !deadline_has_passed(deadline))
        inspector_await_progress(deadline_after(CHECK_MILLISECONDS));
    for (Client *client = ((DevTools *)service)->clients, *next; client != NULL; client = next) {
        next = client->next;
        Connection *connection = client->connection;
        if (connection != NULL && connection->server == server) connection_close(connection, CLOSE_GOING_AWAY);
    }
}

static void stop(Service *service) {
    observe_set_print_listener(service->target->profiler->observation, NULL, NULL);
}

static void destroy(Service *service) {
    DevTools *devtools = (DevTools *)service;
    inspector_lock();
    if (devtools->debugging != NULL) devtools->debugging->destroy(devtools->debugging);
    while (devtools->clients != NULL) client_destroy(devtools->clients);
    inspector_unlock();
    console_log_release(&devtools->log);
    free(devtools);
}

static void reset_in_child(Service *service) {
    DevTools *devtools = (DevTools *)service;
    devtools->is_held = false;
    if (devtools->debugging != NULL) devtools->debugging->reset_in_child(devtools->debugging);
    for (Client *client = devtools->clients; client != NULL; client = client->next) spool_close(&client->spool);
}

bool devtools_prepare(Target *target, bool waits) {
    static const ServiceType type = {
        .serve = serve, .leave = leave, .stop = stop, .destroy = destroy, .reset_in_child = reset_in_child};
    DevTools *devtools = devtools_of(target) != NULL ? devtools_of(target) : calloc(1, sizeof *devtools);
    if (devtools == NULL) return false;
    inspector_lock();
    devtools->service = (Service){&type, target};
    devtools->is_held = devtools->waits_for_clients = waits;
    target->services[SERVER_DEVTOOLS] = &devtools->service;
    inspector_unlock();
    return true;
}

// ---- Waiting for clients ----

static void serve_while(Target *target, lua_State *L, bool (*condition)(const DevTools *), int64_t deadline) {
    for (bool goes_on = true; goes_on;) {
        target_serve(target, L);
        inspector_lock();
        goes_on = target->memberships[SERVER_DEVTOOLS].server != NULL && condition(devtools_of(target));
        if (goes_on && !atomic_load(&target->has_work)) inspector_await_progress(deadline);
        goes_on &= !deadline_has_passed(deadline);
        inspector_unlock();
    }
}

static bool is_held(const DevTools *devtools) {
    return devtools->is_held;
}

static void on_print(void *devtools, const char *bytes, size_t length, bool ends_line) {
    console_log_print(devtools, bytes, length, ends_line);
}

void devtools_start(Target *target, lua_State *L) {
    DevTools *devtools = devtools_of(target);
    code_map_keep_sources(target->profiler->code_map);
    observe_set_print_listener(target->profiler->observation, on_print, devtools);
    inspector_lock();
    target_ask(target); // to learn the heap's size
    inspector_unlock();
    if (devtools->waits_for_clients) serve_while(target, L, is_held, NEVER);
}

// The front end sends those that it has saved just after it lets the program run.
void devtools_await_breakpoints(Target *target, lua_State *L) {
    enum { LINGER_MILLISECONDS = 200 };
    serve_while(target, L, is_debugged, deadline_after(LINGER_MILLISECONDS));
}

void devtools_pause_at_start(Target *target) {
    inspector_lock();
    if (is_debugged(devtools_of(target))) devtools_of(target)->pause_reason = "Break on start";
    target_ask(target);
    inspector_unlock();
}

static bool has_clients(const DevTools *devtools) {
    for (const Client *client = devtools->clients; client != NULL; client = client->next) {
        if (client->connection != NULL) return true;
    }
    return false;
}

void devtools_await_clients(Target *target, lua_State *L) {
    const DevTools *devtools = devtools_of(target);
    if (devtools == NULL || !devtools->waits_for_clients) return;
    bool is_recorded = false;
    inspector_lock();
    for (const Client *client = devtools->clients; client != NULL; client = client->next) {
        is_recorded |= client->cpu_recording != NULL || client->heap_options.size != 0 || client->coverage != NULL ||
                       client->timeline != NULL;
    }
    inspector_unlock();
    if (!is_recorded) return;
    inspector_print("Waiting for the debugger to disconnect...");
    serve_while(target, L, has_clients, NEVER);
}
