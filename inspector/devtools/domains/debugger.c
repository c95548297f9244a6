// The Debugger domain, as far as the Sources panel needs it to show chunks. There are no breakpoints.
//
// Thread: as protocol.h says for each kind of function. The scripts are those of the frame table, which any thread may
// read, so profiles and sources agree on their ids.
#include "inspector/devtools/client.h"
#include "profiler/stacks/code_map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LOOK_MILLISECONDS = 250, MAX_SCRIPTS_AT_ONCE = 2000 };

// Returns false if there is no memory. Otherwise `out->bytes` is NULL if the text is not known.
static bool copy_source(FrameTable *frames, ScriptId script, SinkMemory *out) {
    errno = 0;
    out->bytes = frame_table_copy_source(frames, script, &out->length);
    return out->bytes != NULL || errno != ENOMEM;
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

static void announce_script(Client *client, FrameTable *frames, ScriptId script) {
    char id[16];
    snprintf(id, sizeof id, "%u", script);
    Message message;
    Json *json = message_begin_event(&message, "Debugger.scriptParsed");
    SinkMemory source;
    if (!copy_source(frames, script, &source)) sink_fail(json->sink, ENOMEM);
    json_string(json_key(json, "scriptId"), id);
    json_string(json_key(json, "url"), frame_table_script_url(frames, script));
    write_extent(json, source.bytes, source.length);
    json_integer(json_key(json, "executionContextId"), CONTEXT_ID);
    json_string(json_key(json, "hash"), "");
    client_send(client, &message);
    free(source.bytes);
}

int64_t debugger_catch_up(Client *client) {
    if (!client->shows_sources) return NEVER;
    FrameTable *frames = client->target->profiler->frames;
    for (int count = 0; count < MAX_SCRIPTS_AT_ONCE && client_has_room(client); count++) {
        if (client->announced_scripts == frame_table_count_scripts(frames)) break;
        announce_script(client, frames, ++client->announced_scripts);
    }
    return inspector_now() + LOOK_MILLISECONDS;
}

static void enable_with_known_scripts(Call *call) {
    Client *client = call->client;
    client->shows_sources = client->connection != NULL;
    client->announced_scripts = 0;
    debugger_catch_up(client);
    // The VM thread then adds the chunks that no recording has met, and the server's looks for them.
    target_ask(client->target);
    target_wake_servers(client->target);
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
    if (!copy_source(frames, (ScriptId)script, &source)) {
        call_fail(call, NO_MEMORY);
    } else if (source.bytes != NULL) {
        json_bytes(json_key(call->result, "scriptSource"), source.bytes, source.length);
    } else {
        json_string(json_key(call->result, "scriptSource"), "-- The text of this chunk is not known.");
    }
    free(source.bytes);
}

static const Method methods[] = {
    {"enable", .with_vm = enable, .without_vm = enable_with_known_scripts},
    {"disable", .without_vm = disable},
    {"getScriptSource", .without_vm = get_script_source},
    {0},
};

const Domain debugger_domain = {"Debugger", methods, (const char *const[]){"scriptParsed", NULL}};
