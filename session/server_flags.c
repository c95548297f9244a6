// The only file of session/ that calls the servers. See server_flags.h.
#include "session/server_flags.h"

#ifdef TYCHO_HAVE_INSPECTOR

#include "inspector/inspector.h"

static bool has_address(const char *value) {
    return value != NULL && value[0] != '\0';
}

TychoStatus server_flags_start(const Session *session, lua_State *L) {
    const ServerOptions *servers = &session->options.servers;
    TychoInspectorOptions options = {.size = sizeof options,
                                     .allowed_hosts = servers->allowed_hosts,
                                     .native_cpu = session->options.cpu_is_native,
                                     .native_heap = session->options.heap_is_native};
    TychoStatus status = TYCHO_OK;
    if (servers->pprof != NULL) {
        options.address = servers->pprof;
        status = inspector_start_lasting(L, true, &options);
    }
    if (servers->inspect == NULL && servers->inspect_wait == NULL && servers->inspect_break == NULL) return status;
    options.address = has_address(servers->inspect_break)  ? servers->inspect_break
                      : has_address(servers->inspect_wait) ? servers->inspect_wait
                                                           : servers->inspect;
    // Later states are a host's workers, or a module's threads, and nobody expects to release each one.
    options.waits = servers->inspect_wait != NULL && session->number == 0;
    options.pauses = servers->inspect_break != NULL && session->number == 0;
    TychoStatus inspector_status = inspector_start_lasting(L, false, &options);
    return status != TYCHO_OK ? status : inspector_status;
}

void server_flags_await_clients(lua_State *L) {
    inspector_await_clients(L);
}

void server_flags_end_servers(void) {
    inspector_end_servers();
}

#else

#include "lauxlib.h"
#include "session/messages.h"

// Such a build refuses the flags as it reads them.
TychoStatus server_flags_start(const Session *session, lua_State *L) {
    (void)session, (void)L;
    return TYCHO_OK;
}

void server_flags_await_clients(lua_State *L) {
    (void)L;
}

void server_flags_end_servers(void) {}

TychoStatus Tycho_StartInspector(lua_State *L, const TychoInspectorOptions *options) {
    (void)L, (void)options;
    session_complain("cannot start a server: Tycho was built without libuv");
    return TYCHO_ERROR_NO_INSPECTOR;
}

TychoStatus Tycho_StartPprofServer(lua_State *L, const TychoInspectorOptions *options) {
    return Tycho_StartInspector(L, options);
}

void Tycho_StopInspector(lua_State *L) {
    (void)L;
}

const char *Tycho_GetInspectorUrl(lua_State *L) {
    (void)L;
    return NULL;
}

const char *Tycho_GetPprofUrl(lua_State *L) {
    (void)L;
    return NULL;
}

int Tycho_GetInspectorDescriptor(lua_State *L) {
    (void)L;
    return -1;
}

void *Tycho_GetInspectorEvent(lua_State *L) {
    (void)L;
    return NULL;
}

void Tycho_ServeInspector(lua_State *L) {
    (void)L;
}

void Tycho_Pause(lua_State *L) {
    (void)L;
}

int luaopen_tycho_inspector(lua_State *L) {
    return luaL_error(L, "tycho.inspector is not in this build of Tycho");
}

#endif
