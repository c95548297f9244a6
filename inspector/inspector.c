// The servers' functions in tycho.h and inspector.h.
#include "inspector/inspector.h"

#include "base/system.h"
#include "inspector/devtools/debugger/pause.h"
#include "inspector/devtools/domains/domains.h"
#include "inspector/devtools/routes.h"
#include "inspector/devtools/service.h"
#include "inspector/pprof/routes.h"
#include "inspector/pprof/service.h"
#include "inspector/target/life.h"
#include "inspector/target/membership.h"
#include "inspector/target/message.h"
#include "profiler/state/options_struct.h"

#include <errno.h>

const char *inspector_read_address(const char *text, bool is_for_pprof, Address *out) {
    return membership_read_address(text, is_for_pprof ? SERVER_PPROF : SERVER_DEVTOOLS, out);
}

void inspector_await_clients(lua_State *L) {
    if (target_find(L) != NULL) devtools_await_clients(target_find(L), L);
}

void inspector_end_servers(void) {
    server_end_all();
}

// ---- Starting ----

static void route_pprof(Connection *connection, const HttpRequest *request) {
    if (!pprof_routes_answer(connection, request)) {
        connection_refuse(connection, HTTP_NOT_FOUND, "There is no such route.");
    }
}

static void route_devtools(Connection *connection, const HttpRequest *request) {
    if (!devtools_routes_answer(connection, request, all_domains)) route_pprof(connection, request);
}

// On failure, says why.
static bool load_libraries(ServerKind kind) {
    LibraryError error;
    if (!private_library_load(&server_library, &error)) {
        inspector_print("tycho: --inspect and --pprof need libuv: %s", error.text);
        return false;
    }
    if (kind == SERVER_DEVTOOLS && !private_library_load(&request_library, &error)) {
        inspector_print("tycho: --inspect needs cJSON: %s", error.text);
        return false;
    }
    return true;
}

static TychoStatus start(lua_State *L, ServerKind kind, const TychoInspectorOptions *given, bool outlives_target) {
    TychoInspectorOptions options;
    if (!options_struct_read(&options, sizeof options, given) ||
        ((options.waits || options.pauses) && kind == SERVER_PPROF)) {
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    if (!load_libraries(kind)) return TYCHO_ERROR_NO_INSPECTOR;
    Target *target = target_open(L);
    if (target != NULL && target->memberships[kind].address != NULL) return TYCHO_ERROR_ALREADY_LISTENING;
    bool is_devtools = kind == SERVER_DEVTOOLS;
    if (target != NULL && options.native_cpu) profiler_find(L)->prefers_native_cpu = true;
    if (target != NULL && options.native_heap) profiler_find(L)->prefers_native_heap = true;
    if (target == NULL || (is_devtools && !devtools_prepare(target, options.waits || options.pauses)) ||
        !pprof_prepare(target, L)) {
        return inspector_report_failure(NULL, ENOMEM);
    }
    TychoStatus status =
        membership_join(target, kind, is_devtools ? route_devtools : route_pprof, &options, outlives_target);
    if (status == TYCHO_OK && is_devtools) devtools_start(target, L);
    if (status == TYCHO_OK && options.pauses) devtools_pause_at_start(target);
    if (status == TYCHO_OK && options.waits && !options.pauses) devtools_await_breakpoints(target, L);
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

// ---- While it runs ----

void Tycho_StopInspector(lua_State *L) {
    Target *target = target_find(L);
    if (target == NULL) return;
    membership_leave_all(target, false);
    target_serve(target, L);
}

// Only the VM thread changes a target's memberships, so it may read them without the lock.
static const char *find_url(lua_State *L, ServerKind kind) {
    const Target *target = target_find(L);
    return target != NULL && target->memberships[kind].server != NULL ? target->memberships[kind].url : NULL;
}

const char *Tycho_GetInspectorUrl(lua_State *L) {
    return find_url(L, SERVER_DEVTOOLS);
}

const char *Tycho_GetPprofUrl(lua_State *L) {
    return find_url(L, SERVER_PPROF);
}

int Tycho_GetInspectorDescriptor(lua_State *L) {
    return SYSTEM_IS_POSIX && target_find(L) != NULL ? target_open_wakeup(target_find(L)) : -1;
}

void *Tycho_GetInspectorEvent(lua_State *L) {
    int number = !SYSTEM_IS_POSIX && target_find(L) != NULL ? target_open_wakeup(target_find(L)) : -1;
    return number >= 0 ? (void *)(intptr_t)number : NULL;
}

void Tycho_Pause(lua_State *L) {
    if (target_find(L) != NULL) pause_here(target_find(L), observe_running_thread(L));
}

void Tycho_ServeInspector(lua_State *L) {
    if (target_find(L) != NULL) target_serve(target_find(L), observe_running_thread(L));
}
