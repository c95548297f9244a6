// The servers' functions in tycho.h and inspector.h.
#include "inspector/inspector.h"

#include "inspector/devtools/client.h"
#include "profiler/state/options_struct.h"

#include <poll.h>

const char *inspector_read_address(const char *text, bool is_for_pprof, Address *out) {
    const char *fault = address_parse(text, is_for_pprof ? DEFAULT_PPROF_PORT : DEFAULT_DEVTOOLS_PORT, out);
    return fault == NULL && address_is_path(out) && !is_for_pprof ? "DevTools cannot reach a socket file" : fault;
}

static void serve_while(Target *target, lua_State *L, bool (*condition)(const Target *)) {
    for (;;) {
        target_serve(target, L);
        inspector_lock();
        bool goes_on = target->listenings[SERVER_DEVTOOLS].server != NULL && condition(target);
        inspector_unlock();
        if (!goes_on) return;
        poll(&(struct pollfd){.fd = target->wake_descriptor, .events = POLLIN}, 1, -1);
    }
}

static bool is_held(const Target *target) {
    return target->is_held;
}

static bool has_clients(const Target *target) {
    for (const Client *client = target->clients; client != NULL; client = client->next) {
        if (client->connection != NULL) return true;
    }
    return false;
}

void inspector_await_clients(lua_State *L) {
    Target *target = target_find(L);
    if (target == NULL || !target->waits_for_clients) return;
    bool is_recorded = false;
    inspector_lock();
    for (const Client *client = target->clients; client != NULL; client = client->next) {
        is_recorded |= client->cpu_recording != NULL || client->heap_options.size != 0;
    }
    inspector_unlock();
    if (!is_recorded) return;
    inspector_print("Waiting for the debugger to disconnect...");
    serve_while(target, L, has_clients);
}

static TychoStatus start(lua_State *L, ServerKind kind, const TychoInspectorOptions *given, bool outlives_target) {
    TychoInspectorOptions options;
    if (!options_struct_read(&options, sizeof options, given) || (options.waits && kind == SERVER_PPROF)) {
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    TychoStatus status = target_listen(L, kind, &options, outlives_target);
    if (status == TYCHO_OK && options.waits) serve_while(target_find(L), L, is_held);
    return status;
}

TychoStatus inspector_start_lasting(lua_State *L, bool is_for_pprof, const TychoInspectorOptions *options) {
    return start(L, is_for_pprof ? SERVER_PPROF : SERVER_DEVTOOLS, options, true);
}

TychoStatus Tycho_StartInspector(lua_State *L, const TychoInspectorOptions *options) {
    return start(L, SERVER_DEVTOOLS, options, false);
}

TychoStatus Tycho_StartPprofServer(lua_State *L, const TychoInspectorOptions *options) {
    return start(L, SERVER_PPROF, options, false);
}

void Tycho_StopInspector(lua_State *L) {
    if (target_find(L) != NULL) target_stop(target_find(L), L);
}

// Only the VM thread changes a target's listenings, so it may read them without the lock.
static const char *find_url(lua_State *L, ServerKind kind) {
    const Target *target = target_find(L);
    return target != NULL && target->listenings[kind].server != NULL ? target->listenings[kind].url : NULL;
}

const char *Tycho_GetInspectorUrl(lua_State *L) {
    return find_url(L, SERVER_DEVTOOLS);
}

const char *Tycho_GetPprofUrl(lua_State *L) {
    return find_url(L, SERVER_PPROF);
}

int Tycho_GetInspectorDescriptor(lua_State *L) {
    return target_find(L) != NULL ? target_find(L)->wake_descriptor : -1;
}

void Tycho_ServeInspector(lua_State *L) {
    if (target_find(L) != NULL) target_serve(target_find(L), observe_running_thread(L));
}
