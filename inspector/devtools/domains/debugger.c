// The Debugger domain, as far as the Sources panel needs it to show chunks. There are no breakpoints.
//
// Thread: as protocol.h says for each kind of function. The scripts are those of the frame table, which any thread may
// read, so profiles and sources agree on their ids.
#include "inspector/devtools/client.h"
#include "inspector/devtools/domains/domains.h"
#include "profiler/stacks/code_map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { CHECK_MILLISECONDS = 250, MAX_SCRIPTS_AT_ONCE = 2000 };

// Returns false if there is no memory. Otherwise `out->bytes` is NULL if the text is not known.
//
// This may call the host, which may wait for a lock that it holds while it runs Lua. So it is done on the server's
// thread alone, and without our lock. The client may leave meanwhile, and its state may close.
static bool copy_source(const Client *client, ScriptId script, SinkMemory *out) {
    FrameTable *frames = frame_table_retain(client->target->profiler->frames);
    inspector_unlock();
    errno = 0;
    out->bytes = frame_table_copy_source(frames, script, &out->length);
    bool has_memory = out->bytes != NULL || errno != ENOMEM;
    frame_table_release(frames);
    inspector_lock();
    return has_memory;
}

// Without a true last line, the front end shows no timings.
static void write_extent(Json *json, const char *text, size_t length) {
    size_t last_line = 0, last_line_start = 0;
    for (size_t index = 0; index < length; index++) {
        bool is_lone_return = text[index] == '\r' && (index + 1 == length || text[index + 1] != '\n');
        if (text[index] != '\n' && !is_lone_return) continue;
        last_line++;
        last_line_start = index + 1;
    }
    json_integer(json_key(json, "startLine"), 0);
    json_integer(json_key(json, "startColumn"), 0);
    json_unsigned(json_key(json, "endLine"), last_line);
    json_unsigned(json_key(json, "endColumn"), length - last_line_start);
    json_unsigned(json_key(json, "length"), length);
}

static void announce_script(Client *client, ScriptId script) {
    char id[16];
    snprintf(id, sizeof id, "%u", script);
    Message message;
    Json *json = message_begin_event(&message, "Debugger.scriptParsed");
    json_string(json_key(json, "scriptId"), id);
    json_string(json_key(json, "url"), frame_table_script_url(client->target->profiler->frames, script));
    SinkMemory source;
    if (!copy_source(client, script, &source)) sink_fail(json->sink, ENOMEM);
    write_extent(json, source.bytes, source.length);
    json_integer(json_key(json, "executionContextId"), CONTEXT_ID);
    json_string(json_key(json, "hash"), "");
    client_send(client, &message);
    free(source.bytes);
}

static int64_t announce_new_scripts(Client *client) {
    // A host that waits for a client may hold the lock that its callback needs, and the client could never release it.
    if (!client->shows_sources || devtools_of(client->target)->is_held) return NEVER;
    for (int count = 0; count < MAX_SCRIPTS_AT_ONCE && client_has_room(client); count++) {
        if (client->announced_scripts == frame_table_count_scripts(client->target->profiler->frames)) break;
        announce_script(client, ++client->announced_scripts);
    }
    return deadline_after(CHECK_MILLISECONDS);
}

static void enable_with_known_scripts(Call *call) {
    Client *client = call->client;
    client->shows_sources = client->connection != NULL;
    client->announced_scripts = 0;
    // The VM thread then adds the chunks that no recording has met, and the server's looks for them.
    target_ask(client->target);
    json_string(json_key(call->result, "debuggerId"), client->target->number);
}

static void enable(Call *call) {
    code_map_list_scripts(call->client->target->profiler->code_map, true);
    inspector_lock();
    enable_with_known_scripts(call);
    inspector_unlock();
}

static void disable(Call *call) {
    call->client->shows_sources = false;
    target_ask(call->client->target);
}

static void leave(Client *client) {
    client->shows_sources = false;
}

static void get_script_source(Call *call) {
    const char *id = call_read_text(call, "scriptId", NULL);
    if (call->error != ERROR_NONE) return;
    FrameTable *frames = call->client->target->profiler->frames;
    unsigned long script = id[strspn(id, "0123456789")] == '\0' ? strtoul(id, NULL, 10) : 0;
    if (script == 0 || script > frame_table_count_scripts(frames)) {
        call_fail(call, "No script for id: %s", id);
        return;
    }
    SinkMemory source;
    if (!copy_source(call->client, (ScriptId)script, &source)) {
        call_fail(call, NO_MEMORY);
    } else if (source.bytes != NULL) {
        json_bytes(json_key(call->result, "scriptSource"), source.bytes, source.length);
    } else {
        json_string(json_key(call->result, "scriptSource"), "-- The text of this chunk is not known.");
    }
    free(source.bytes);
}

static const Method methods[] = {
    {"enable", .with_vm = enable, .without_vm = enable_with_known_scripts, .replies_after_events = true},
    {"disable", .without_vm = disable},
    {"getScriptSource", .without_vm = get_script_source},
    {0},
};

const Domain debugger_domain = {"Debugger", methods, (const char *const[]){"scriptParsed", NULL},
                                .send_pending = announce_new_scripts, .leave = leave};
