// Puts states on servers, serves them, and sees them through fork() and lua_close. See target.h.
#include "inspector/target/target.h"

#include "base/fork.h"
#include "base/os.h"
#include "inspector/devtools/cjson_library.h"
#include "inspector/devtools/client.h"
#include "inspector/devtools/evaluation.h"
#include "inspector/devtools/luv_wake.h"
#include "inspector/devtools/routes.h"
#include "inspector/inspector.h"
#include "inspector/platform.h"
#include "inspector/pprof/scrape.h"
#include "profiler/output/source_location.h"
#include "profiler/stacks/code_map.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/program_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SCRIPTS_TO_SEARCH = 16 };

static Target *first_target;
static uint32_t target_count;

Target *target_first(void) {
    return first_target;
}

static const PartType part_type;

static Target *target_of(const Profiler *profiler) {
    return (Target *)profiler_find_part(profiler, &part_type);
}

Target *target_find(lua_State *L) {
    return target_of(profiler_find(L));
}

// ---- Names ----

const char *target_script(const Target *target) {
    const FrameTable *frames = target->profiler->frames;
    for (ScriptId script = 1; script <= frame_table_count_scripts(frames) && script <= SCRIPTS_TO_SEARCH; script++) {
        const char *url = frame_table_script_url(frames, script);
        if (url[0] == '/') return url;
    }
    return "";
}

TargetTitle target_title(const Target *target) {
    TargetTitle title;
    const char *script = target_script(target);
    const char *name = script[0] != '\0' ? source_location_file_name(script) : os_program_name();
    if (target->title != NULL) {
        snprintf(title.text, sizeof title.text, "%s", target->title);
    } else {
        snprintf(title.text, sizeof title.text, "%.200s (process %d, state %s)", name, (int)getpid(), target->number);
    }
    return title;
}

const char *target_label(const Target *target) {
    return target->title != NULL ? target->title : target->number;
}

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

// ---- Joining and leaving servers ----

static void announce(Target *target, ServerKind kind, bool is_new_server) {
    Listening *listening = &target->listenings[kind];
    const Address *address = &listening->server->address;
    AddressText text = address_format(address);
    if (kind == SERVER_DEVTOOLS) {
        Address near = address_from_here(address);
        snprintf(listening->url, sizeof listening->url, "ws://%s/%s", text.text, target->id);
        inspector_print("Debugger listening on %s", listening->url);
        inspector_print("Open chrome://inspect, or " FRONT_END_URL "%s/%s", address_format(&near).text, target->id);
        return;
    }
    snprintf(listening->url, sizeof listening->url, address_is_path(address) ? "%s" : "http://%s/debug/pprof/",
             text.text);
    if (is_new_server) inspector_print("pprof listening on %s", listening->url);
}

static TychoStatus join_server(Target *target, ServerKind kind) {
    Listening *listening = &target->listenings[kind];
    Address address;
    const char *fault = inspector_read_address(listening->address, kind == SERVER_PPROF, &address);
    if (fault != NULL) {
        inspector_print("tycho: cannot listen on '%.200s': %s", listening->address, fault);
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    if (kind == SERVER_DEVTOOLS && !choose_id(target)) {
        inspector_print("tycho: cannot start the inspector: the system gives no random bytes");
        return TYCHO_ERROR_CANNOT_LISTEN;
    }
    Server *server = server_find(kind, &address);
    bool is_new = server == NULL;
    TychoStatus status = is_new ? server_open(kind, &address, listening->allowed_hosts, &server) : TYCHO_OK;
    if (status != TYCHO_OK) return status;
    static bool has_exit_handler;
    if (address_is_path(&address) && !has_exit_handler) has_exit_handler = atexit(inspector_remove_socket_files) == 0;
    server->outlives_targets |= listening->outlives_target;
    listening->server = server;
    scrape_add_target(server, target);
    announce(target, kind, is_new);
    return TYCHO_OK;
}

static bool is_in_use(const Server *server) {
    for (const Target *target = first_target; target != NULL; target = target->next) {
        if (target->listenings[server->kind].server == server) return true;
    }
    return false;
}

static void forget_listening(Listening *listening) {
    free(listening->address);
    free(listening->allowed_hosts);
    *listening = (Listening){0};
}

// Without the lock.
static void leave_server(Target *target, ServerKind kind, bool is_closing) {
    inspector_lock();
    Server *server = target->listenings[kind].server;
    forget_listening(&target->listenings[kind]);
    if (server != NULL) {
        scrape_remove_target(server, target);
        for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
            if (connection->client == NULL || connection->client->target != target) continue;
            connection_close(connection, CLOSE_GOING_AWAY);
        }
    }
    bool stops = server != NULL && !is_in_use(server) && !(is_closing && server->outlives_targets);
    if (stops) server_stop(server);
    inspector_unlock();
    if (stops) server_join(server);
}

// ---- Work for the VM thread ----

void target_ask(Target *target) {
    if (atomic_exchange(&target->has_work, true)) return;
    platform_set_wakeup(target->wake_descriptor);
    observe_request_interrupt(&target->interrupt);
}

void target_wake_servers(const Target *target) {
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        if (target->listenings[kind].server != NULL) server_wake(target->listenings[kind].server);
    }
}

static void rejoin_servers(Target *target) {
    target->is_inherited = false;
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        Listening *listening = &target->listenings[kind];
        if (listening->address == NULL || listening->server != NULL) continue;
        if (join_server(target, (ServerKind)kind) != TYCHO_OK) forget_listening(listening);
    }
}

void target_serve(Target *target, lua_State *L) {
    if (!atomic_load(&target->has_work)) return;
    int saved_errno = errno;
    inspector_lock();
    atomic_store(&target->has_work, false);
    platform_clear_wakeup(target->wake_descriptor);
    // A safe point inside a finalizer gets no answer.
    int kilobytes = lua_gc(L, LUA_GCCOUNT);
    if (kilobytes >= 0) target->heap_bytes = (size_t)kilobytes * 1024 + (size_t)lua_gc(L, LUA_GCCOUNTB);
    if (target->is_inherited) rejoin_servers(target);
    bool has_new_luv = target->has_new_luv;
    target->has_new_luv = false;
    scrape_serve(target, L);
    client_serve_all(target, L);
    evaluation_enforce(target, L);
    bool shows_sources = false;
    for (const Client *client = target->clients; client != NULL; client = client->next) {
        shows_sources |= client->shows_sources;
    }
    inspector_unlock();
    code_map_list_scripts(target->profiler->code_map, shows_sources);
    if (has_new_luv) luv_wake_install(L, target->wake_descriptor);
    errno = saved_errno;
}

static void on_interrupt(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    target_serve(target_find(L), L);
}

static void on_print(void *context, const char *bytes, size_t length, bool ends_line) {
    Profiler *profiler = context;
    console_log_print(target_of(profiler), bytes, length, ends_line);
}

// A listener may not use the state, so the module is looked at from the next safe point.
static void on_require(void *context, const char *name) {
    Profiler *profiler = context;
    Target *target = target_of(profiler);
    if (target->has_required_luv || strcmp(name, "luv") != 0) return;
    inspector_lock();
    target->has_required_luv = target->has_new_luv = true;
    target_ask(target);
    inspector_unlock();
}

// ---- The process ----

static void after_fork_in_child(void) {
    inspector_forget_waiters();
    // The host's loop may watch the descriptor, so it keeps its number, but stops being the parent's.
    for (Target *target = first_target; target != NULL; target = target->next) {
        target->wake_descriptor = platform_renew_wakeup(target->wake_descriptor);
        for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) target->listenings[kind].server = NULL;
        target->is_inherited = true;
        target->is_held = false;
        atomic_store(&target->has_work, false);
        target_ask(target);
    }
    server_forget_all();
}

void inspector_remove_socket_files(void) {
    inspector_lock();
    server_remove_socket_files();
    inspector_unlock();
}

static const ForkHandlers fork_handlers = {inspector_lock, after_fork_in_child, inspector_unlock};

// ---- A target's life ----

static void stop_observing(Target *target) {
    observe_set_program_listener(target->profiler->observation, NULL, NULL);
    if (target->heap != NULL) heap_recorder_stop(target->profiler, target->heap);
    target->heap = NULL;
}

void target_stop(Target *target, lua_State *L) {
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) leave_server(target, (ServerKind)kind, false);
    stop_observing(target);
    target_serve(target, L);
}

static void destroy(ProfilerPart *part) {
    Target *target = (Target *)part;
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) leave_server(target, (ServerKind)kind, true);
    inspector_lock();
    while (target->clients != NULL) client_destroy(target->clients);
    Target **link = &first_target;
    while (*link != target) link = &(*link)->next;
    *link = target->next;
    inspector_unlock();

    stop_observing(target);
    observe_remove_interrupt(&target->interrupt);
    close(target->wake_descriptor);
    console_log_release(&target->log);
    free(target->title);
    free(target);
}

static const PartType part_type = {.destroy = destroy, .uses_other_parts = true};

static TychoStatus report_failure(int error) {
    inspector_print("tycho: cannot start the inspector: %s", strerror(error));
    return server_status_of_error(error);
}

// Returns NULL with errno set on failure.
static Target *open_target(lua_State *L) {
    if (target_find(L) != NULL) return target_find(L);
    Profiler *profiler = profiler_open(L);
    CpuProfiler *cpu = cpu_profiler_open(profiler);
    Target *target = cpu != NULL ? calloc(1, sizeof *target) : NULL;
    if (target == NULL || (target->wake_descriptor = platform_open_wakeup()) < 0) {
        free(target);
        return NULL;
    }
    fork_join(FORK_SERVERS, &fork_handlers);
    target->profiler = profiler;
    target->cpu = cpu;
    target->interrupt.run = on_interrupt;
    observe_add_interrupt(profiler->observation, &target->interrupt);
    profiler_add_part(profiler, &target->part, &part_type);

    inspector_lock();
    snprintf(target->number, sizeof target->number, "%u", target_count++);
    Target **link = &first_target;
    while (*link != NULL) link = &(*link)->next;
    *link = target;
    inspector_unlock();
    return target;
}

static bool copy_text(char **out, const char *text) {
    if (text == NULL) return true;
    free(*out);
    *out = strdup(text);
    return *out != NULL;
}

static TychoStatus add_listening(Target *target, ServerKind kind, const TychoInspectorOptions *options, bool outlives) {
    Listening *listening = &target->listenings[kind];
    if (listening->address != NULL) return TYCHO_ERROR_ALREADY_LISTENING;
    listening->outlives_target = outlives;
    bool has_memory = copy_text(&listening->address, options->address != NULL ? options->address : "") &&
                      copy_text(&listening->allowed_hosts, options->allowed_hosts) &&
                      copy_text(&target->title, options->title);
    TychoStatus status = has_memory ? join_server(target, kind) : report_failure(ENOMEM);
    if (status != TYCHO_OK) {
        forget_listening(listening);
    } else if (kind == SERVER_DEVTOOLS) {
        target->is_held = target->waits_for_clients = options->waits;
        target->has_new_luv = true;
        target_ask(target);
    }
    return status;
}

TychoStatus target_listen(lua_State *L, ServerKind kind, const TychoInspectorOptions *options, bool outlives_target) {
    static const ProgramListener listener = {on_print, on_require};
    if (!cjson_library_load()) {
        inspector_print("tycho: --inspect and --pprof need %s, which cannot be loaded", platform_cjson_file);
        return TYCHO_ERROR_NO_INSPECTOR;
    }
    Target *target = open_target(L);
    if (target == NULL) return report_failure(errno);
    bool is_first = target->heap == NULL;
    if (is_first && heap_recorder_start(L, NULL, NULL, &target->heap) != TYCHO_OK) return report_failure(ENOMEM);
    inspector_lock();
    TychoStatus status = add_listening(target, kind, options, outlives_target);
    inspector_unlock();
    if (status != TYCHO_OK && is_first) stop_observing(target);
    if (status == TYCHO_OK && kind == SERVER_DEVTOOLS) {
        code_map_keep_sources(target->profiler->code_map);
        observe_set_program_listener(target->profiler->observation, &listener, target->profiler);
    }
    return status;
}
