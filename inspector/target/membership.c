// See membership.h.
#include "inspector/target/membership.h"

#include "base/os.h"
#include "inspector/target/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_DEVTOOLS_PORT = 9229, DEFAULT_PPROF_PORT = 6060 };

const char *membership_read_address(const char *text, ServerKind kind, Address *out) {
    bool is_for_pprof = kind == SERVER_PPROF;
    const char *fault = address_parse(text, is_for_pprof ? DEFAULT_PPROF_PORT : DEFAULT_DEVTOOLS_PORT, out);
    return fault == NULL && address_is_path(out) && !is_for_pprof ? "DevTools cannot reach a socket file" : fault;
}

// ---- Joining ----

// Knowing the id is what lets a client run code. It is shaped as a UUID, as Node's is.
static bool choose_id(Target *target) {
    uint8_t bytes[16];
    if (!os_read_random(bytes, sizeof bytes)) return false;
    char *out = target->id;
    for (size_t index = 0; index < sizeof bytes; index++) {
        if (index >= 4 && index <= 10 && index % 2 == 0) *out++ = '-';
        out += snprintf(out, 3, "%02x", bytes[index]);
    }
    return true;
}

static void announce(Target *target, ServerKind kind, bool is_new_server) {
    Membership *membership = &target->memberships[kind];
    const Address *address = &membership->server->address;
    AddressText text = address_format(address);
    if (kind == SERVER_DEVTOOLS) {
        Address nearby = address_from_here(address);
        snprintf(membership->url, sizeof membership->url, "ws://%s/%s", text.text, target->id);
        inspector_print("Debugger listening on %s", membership->url);
        inspector_print("Open chrome://inspect, or " FRONT_END_URL "%s/%s", address_format(&nearby).text, target->id);
        return;
    }
    snprintf(membership->url, sizeof membership->url, address_is_path(address) ? "%s" : "http://%s/debug/pprof/",
             text.text);
    if (is_new_server) inspector_print("pprof listening on %s", membership->url);
}

// Returns 0 or an errno value.
static int find_or_open_server(Target *target, Membership *membership, const Address *address, bool *out_is_new) {
    inspector_lock();
    Server *server = server_find(membership->router, address);
    *out_is_new = server == NULL;
    int error = *out_is_new ? server_open(membership->router, address, membership->allowed_hosts, &server) : 0;
    if (error == 0) {
        server->outlives_targets |= membership->outlives_target;
        membership->server = server;
        for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
            Service *service = target->services[kind];
            if (service != NULL && service->type->join != NULL) service->type->join(service, server);
        }
        if (*out_is_new) server_await_start(server);
    }
    inspector_unlock();
    return error;
}

static TychoStatus join(Target *target, ServerKind kind) {
    Membership *membership = &target->memberships[kind];
    Address address;
    const char *fault = membership_read_address(membership->address, kind, &address);
    if (fault != NULL) {
        inspector_print("tycho: cannot listen on '%.200s': %s", membership->address, fault);
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    if (kind == SERVER_DEVTOOLS && !choose_id(target)) {
        inspector_print("tycho: cannot start the inspector: the system gives no random bytes");
        return TYCHO_ERROR_CANNOT_LISTEN;
    }
    bool is_new;
    int error = find_or_open_server(target, membership, &address, &is_new);
    AddressText wanted = address_format(&address);
    if (is_new && !address_is_private(&address)) {
        inspector_print("tycho: warning: %s is not a loopback address; whoever can reach it can %s", wanted.text,
                        kind == SERVER_DEVTOOLS ? "run any code in this process" : "read this process's profiles");
    }
    if (error != 0) return inspector_report_failure(wanted.text, error);
    announce(target, kind, is_new);
    return TYCHO_OK;
}

// With the lock.
static void forget(Membership *membership) {
    free(membership->address);
    free(membership->allowed_hosts);
    *membership = (Membership){0};
}

static void stop_services(const Target *target) {
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        Service *service = target->services[kind];
        if (service != NULL && service->type->stop != NULL) service->type->stop(service);
    }
}

static void give_up(Target *target, ServerKind kind) {
    int error = errno;
    inspector_lock();
    forget(&target->memberships[kind]);
    inspector_unlock();
    bool wants_a_server = false;
    for (int other = 0; other < SERVER_KIND_COUNT; other++)
        wants_a_server |= target->memberships[other].address != NULL;
    if (!wants_a_server) stop_services(target);
    errno = error;
}

static bool copy_text(char **out, const char *text) {
    char *copy = text != NULL ? strdup(text) : NULL;
    if (copy == NULL) return text == NULL;
    free(*out);
    *out = copy;
    return true;
}

TychoStatus membership_join(Target *target, ServerKind kind, Router router, const TychoInspectorOptions *options,
                            bool outlives_target) {
    Membership *membership = &target->memberships[kind];
    inspector_lock();
    *membership = (Membership){.router = router, .outlives_target = outlives_target};
    bool has_memory = copy_text(&membership->address, options->address != NULL ? options->address : "") &&
                      copy_text(&membership->allowed_hosts, options->allowed_hosts) &&
                      copy_text(&target->title, options->title);
    inspector_unlock();
    TychoStatus status = has_memory ? join(target, kind) : inspector_report_failure(NULL, ENOMEM);
    if (status != TYCHO_OK) give_up(target, kind);
    return status;
}

void membership_rejoin(Target *target) {
    for (ServerKind kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        const Membership *membership = &target->memberships[kind];
        if (membership->address == NULL || membership->server != NULL) continue;
        if (join(target, kind) != TYCHO_OK) give_up(target, kind);
    }
}

// ---- Leaving, with the lock ----

static bool is_in_use(const Server *server) {
    for (const Target *target = target_first(); target != NULL; target = target->next) {
        if (target_is_on(target, server)) return true;
    }
    return false;
}

// The process may end next, so what the target's clients were sent is written out first.
static void leave(Target *target, Membership *membership, bool is_closing) {
    Server *server = membership->server;
    forget(membership);
    if (server == NULL) return;
    uint64_t mark = server->wakes_asked;
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        Service *service = target->services[kind];
        if (service != NULL && service->type->leave != NULL) service->type->leave(service, server);
    }
    if (!is_in_use(server) && !(is_closing && server->outlives_targets)) {
        server_stop(server);
    } else if (server->wakes_asked != mark) {
        server_flush(server, mark);
    }
}

void membership_leave_all(Target *target, bool is_closing) {
    inspector_lock();
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) leave(target, &target->memberships[kind], is_closing);
    inspector_unlock();
    stop_services(target);
}
