// See debugging.h.
#include "inspector/devtools/debugger/debugging.h"

#include "inspector/devtools/debugger/pause.h"
#include "inspector/devtools/debugger/url_pattern.h"
#include "inspector/target/life.h"

#include <stdlib.h>
#include <string.h>

// ---- On the VM thread ----

Client *debugging_find_client(const Debugging *debugging, uint64_t session) {
    for (Client *client = debugging->devtools->clients; client != NULL; client = client->next) {
        if (client_is_debugging(client) && (session == 0 || client->debug.session == session)) return client;
    }
    return NULL;
}

static void on_code(void *profiler, const CodeEvent *event) {
    Target *target = target_find(((Profiler *)profiler)->main_thread);
    if (target != NULL) breakpoints_note_code(debugging_of(target), event);
}

// Without the lock. Without the memory for it, the next request tries again.
static void set_active(Debugging *debugging, lua_State *L, bool is_active) {
    Profiler *profiler = debugging->devtools->service.target->profiler;
    if (debugging->debugger == NULL)
        debugging->debugger = observe_open_debugger(profiler->observation, pause_handle_stop, debugging);
    if (debugging->debugger == NULL) return;
    if (is_active) is_active = breakpoints_list_functions(debugging);
    if (!is_active) {
        observe_step(debugging->debugger, L, DEBUG_STEP_NONE);
        breakpoints_forget_functions(&debugging->breakpoints);
    }
    debugging->is_active = is_active;
    profiler->on_code_for_debugger = is_active ? on_code : NULL;
}

static bool wants_errors(const DevTools *devtools) {
    for (const Client *client = devtools->clients; client != NULL; client = client->next) {
        if (client_is_debugging(client) && (client->debug.pauses_on_caught || client->debug.pauses_on_uncaught))
            return true;
    }
    return false;
}

void debugging_update(Debugging *debugging, lua_State *L) {
    DevTools *devtools = debugging->devtools;
    // A condition has safe points too, and its breakpoint must outlast it.
    if (debugging->is_testing) {
        debugging->has_put_off_update = true;
        return;
    }
    inspector_unlock();
    bool has_room = lua_checkstack(L, 2);
    inspector_lock();
    if (!has_room) return;
    bool has_clients = debugging_find_client(debugging, 0) != NULL;
    if (!has_clients) devtools->pause_reason = NULL;
    breakpoints_free_ended(debugging, L);
    if (has_clients != debugging->is_active) {
        inspector_unlock();
        set_active(debugging, L, has_clients);
        inspector_lock();
    }
    if (debugging->debugger != NULL) observe_stop_at_errors(debugging->debugger, wants_errors(devtools));
    if (!debugging->is_active) return;
    breakpoints_place_new(debugging, NULL);
    if (devtools->pause_reason == NULL || debugging->is_paused) return;
    inspector_unlock();
    observe_step(debugging->debugger, L, DEBUG_STEP_ANYWHERE);
    inspector_lock();
}

// ---- Its life ----

static void serve(DevToolsPart *part, lua_State *L) {
    debugging_update((Debugging *)part, L);
}

// The parent's clients are out of reach, so nothing of theirs may stop the child.
static void reset_in_child(DevToolsPart *part) {
    for (Client *client = ((Debugging *)part)->devtools->clients; client != NULL; client = client->next)
        client->debug.session = 0;
}

static void clear_client(Client *client) {
    url_pattern_free(client->debug.ignored_scripts);
    free(client->debug.events.bytes);
    client->debug = (ClientDebugging){0};
}

static void destroy(DevToolsPart *part) {
    Debugging *debugging = (Debugging *)part;
    for (Client *client = debugging->devtools->clients; client != NULL; client = client->next) clear_client(client);
    debugging->devtools->service.target->profiler->on_code_for_debugger = NULL;
    if (debugging->debugger != NULL) observe_close_debugger(debugging->debugger);
    breakpoints_release(&debugging->breakpoints);
    free(debugging->frames.items);
    free(debugging);
}

bool debugging_begin_session(Client *client) {
    DevTools *devtools = devtools_of(client->target);
    Debugging *debugging = debugging_of(client->target);
    if (debugging == NULL) {
        debugging = malloc(sizeof *debugging);
        if (debugging == NULL) return false;
        *debugging = (Debugging){.part = {serve, reset_in_child, destroy}, .devtools = devtools};
        devtools->debugging = &debugging->part;
    }
    if (!client_is_debugging(client) && client->connection != NULL) client->debug.session = ++debugging->last_session;
    target_ask(client->target);
    return true;
}

void debugging_end_session(Client *client) {
    clear_client(client);
    target_ask(client->target);
}

// ---- Messages ----

// Each event is followed by a zero.
void debugging_queue_event(Client *client, Message *message) {
    if (client_is_debugging(client) &&
        !(message_finish(message) &&
          sink_append_to_memory(&client->debug.events, message->memory.bytes, message->memory.length + 1) == 0))
        connection_drop(client->connection);
    message_release(message);
    target_wake_servers(client->target);
}

void debugging_send_events(Client *client) {
    SinkMemory events = client->debug.events;
    client->debug.events = (SinkMemory){0};
    for (size_t start = 0, length; start < events.length && client->connection != NULL; start += length + 1) {
        length = strlen(events.bytes + start);
        connection_send_message(client->connection, events.bytes + start, length);
    }
    free(events.bytes);
}

void debugging_write_location(Json *json, ScriptId script, int line) {
    char id[16];
    snprintf(id, sizeof id, "%u", script);
    json_begin_object(json);
    json_string(json_key(json, "scriptId"), id);
    json_integer(json_key(json, "lineNumber"), line > 0 ? line - 1 : 0);
    json_integer(json_key(json, "columnNumber"), 0);
    json_end_object(json);
}

ScriptId debugging_read_script(Call *call, const char *name) {
    const char *id = call_read_text(call, name, NULL);
    if (call->error != ERROR_NONE) return 0;
    unsigned long script = id[strspn(id, "0123456789")] == '\0' ? strtoul(id, NULL, 10) : 0;
    if (script > 0 && script <= frame_table_count_scripts(call->client->target->profiler->frames))
        return (ScriptId)script;
    call_fail(call, "No script for id: %s", id);
    return 0;
}
