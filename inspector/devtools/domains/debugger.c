// The Debugger domain: scripts, and the requests that inspector/devtools/debugger/ carries out.
//
// Thread: as protocol.h says for each kind of function. The scripts are those of the frame table, which any thread may
// read, so profiles and sources agree on their ids.
#include "inspector/devtools/console_input.h"
#include "inspector/devtools/debugger/debugging.h"
#include "inspector/devtools/debugger/lookup.h"
#include "inspector/devtools/debugger/url_pattern.h"
#include "inspector/devtools/domains/domains.h"
#include "inspector/devtools/remote_objects.h"
#include "profiler/output/utf16.h"
#include "profiler/stacks/code_map.h"

#include "lauxlib.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { CHECK_MILLISECONDS = 250, MAX_SCRIPTS_AT_ONCE = 2000, MAX_IGNORED_PATTERNS = 256 };

// ---- Scripts ----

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
    json_unsigned(json_key(json, "endColumn"),
                  length > 0 ? text_count_utf16(text + last_line_start, length - last_line_start) : 0);
    json_unsigned(json_key(json, "length"), text_count_utf16(text, length));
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

static int64_t send_pending(Client *client) {
    // A host that waits for a client may hold the lock that its callback needs, and the client could never release it.
    if (!client_is_debugging(client) || devtools_of(client->target)->is_held) return NEVER;
    for (int count = 0; client_has_room(client) && client_is_debugging(client); count++) {
        if (client->announced_scripts == frame_table_count_scripts(client->target->profiler->frames)) {
            debugging_send_events(client);
            break;
        }
        if (count == MAX_SCRIPTS_AT_ONCE) break;
        announce_script(client, ++client->announced_scripts);
    }
    return deadline_after(CHECK_MILLISECONDS);
}

static void get_script_source(Call *call) {
    ScriptId script = debugging_read_script(call, "scriptId");
    if (script == 0) return;
    SinkMemory source;
    if (!copy_source(call->client, script, &source)) {
        call_fail(call, NO_MEMORY);
    } else if (source.bytes != NULL) {
        json_bytes(json_key(call->result, "scriptSource"), source.bytes, source.length);
    } else {
        json_string(json_key(call->result, "scriptSource"), "-- The text of this chunk is not known.");
    }
    free(source.bytes);
}

// ---- Sessions and settings ----

// The VM thread then adds the chunks that no recording has met, and the server's looks for them.
static void enable_with_known_scripts(Call *call) {
    if (!debugging_begin_session(call->client)) call_fail(call, NO_MEMORY);
    call->client->announced_scripts = 0;
    json_string(json_key(call->result, "debuggerId"), call->client->target->number);
}

static void enable(Call *call) {
    code_map_list_scripts(call->client->target->profiler->code_map, true);
    inspector_lock();
    enable_with_known_scripts(call);
    inspector_unlock();
}

static void disable(Call *call) {
    debugging_end_session(call->client);
}

// Whether the call can go on.
static bool check_enabled(Call *call) {
    if (call->error == ERROR_NONE && !client_is_debugging(call->client))
        call_fail(call, "Debugger agent is not enabled");
    return call->error == ERROR_NONE;
}

static void set_breakpoints_active(Call *call) {
    bool is_active = call_read_flag(call, "active");
    if (check_enabled(call)) call->client->debug.ignores_breakpoints = !is_active;
}

static void set_skip_all_pauses(Call *call) {
    bool skips = call_read_flag(call, "skip");
    if (check_enabled(call)) call->client->debug.skips_pauses = skips;
}

static void set_pause_on_exceptions(Call *call) {
    const char *state = call_read_text(call, "state", NULL);
    bool is_all = strcmp(state, "all") == 0;
    bool on_caught = is_all || strcmp(state, "caught") == 0, on_uncaught = is_all || strcmp(state, "uncaught") == 0;
    if (!check_enabled(call)) return;
    if (!on_caught && !on_uncaught && strcmp(state, "none") != 0) {
        call_fail(call, "Unknown pause on exceptions mode: %s", state);
        return;
    }
    call->client->debug.pauses_on_caught = on_caught;
    call->client->debug.pauses_on_uncaught = on_uncaught;
    target_ask(call->client->target);
}

// The coroutines that resumed this one are always in the stack, and nothing else is asynchronous.
static void set_async_depth(Call *call) {
    call_read_integer(call, "maxDepth");
}

static void set_blackbox_patterns(Call *call) {
    UrlPattern *patterns = NULL;
    for (int index = 0; check_enabled(call); index++) {
        char name[32];
        snprintf(name, sizeof name, "patterns.%d", index);
        if (request_reader()->find_parameter(call->request, name).type == PARAMETER_ABSENT) break;
        const char *text = call_read_text(call, name, NULL);
        if (index == MAX_IGNORED_PATTERNS) call_fail(call, "There are too many patterns");
        if (call->error == ERROR_NONE) url_pattern_add(&patterns, call, text);
    }
    UrlPattern **kept = &call->client->debug.ignored_scripts;
    url_pattern_free(call->error == ERROR_NONE ? *kept : patterns);
    if (call->error == ERROR_NONE) *kept = patterns;
}

// ---- Breakpoints ----

// Without the VM thread, the reply has no location yet, and an event gives it later.
static void set_breakpoint(Call *call, BreakpointForm form) {
    Debugging *debugging = debugging_of(call->client->target);
    if (call->L != NULL && debugging != NULL) debugging_update(debugging, call->L);
    const Breakpoint *breakpoint = check_enabled(call) ? breakpoints_add(call, form) : NULL;
    if (breakpoint == NULL || debugging == NULL) return;
    if (call->L != NULL && debugging->is_active) breakpoints_place_new(debugging, breakpoint);
    Json *json = call->result;
    json_string(json_key(json, "breakpointId"), breakpoint->id);
    if (form == BREAKPOINT_BY_LOCATION) {
        int line = breakpoint->location_count > 0 ? breakpoint->locations[0].line : breakpoint->line;
        debugging_write_location(json_key(json, "actualLocation"), breakpoint->script, line);
        return;
    }
    json_begin_array(json_key(json, "locations"));
    for (uint32_t index = 0; index < breakpoint->location_count; index++)
        debugging_write_location(json, breakpoint->locations[index].script, breakpoint->locations[index].line);
    json_end_array(json);
}

static void note_by_url(Call *call) {
    set_breakpoint(call, BREAKPOINT_BY_URL);
}

static void note_by_location(Call *call) {
    set_breakpoint(call, BREAKPOINT_BY_LOCATION);
}

static void place_by_url(Call *call) {
    inspector_lock();
    note_by_url(call);
    inspector_unlock();
}

static void place_by_location(Call *call) {
    inspector_lock();
    note_by_location(call);
    inspector_unlock();
}

static void remove_breakpoint(Call *call) {
    const char *id = call_read_text(call, "breakpointId", NULL);
    if (check_enabled(call)) breakpoints_remove(call->client, id);
}

// ---- Pausing and stepping ----

static void pause_soon(Call *call) {
    if (!check_enabled(call)) return;
    const Debugging *debugging = debugging_of(call->client->target);
    if (debugging->is_paused && !debugging->is_resuming) return;
    debugging->devtools->pause_reason = "other";
    target_ask(call->client->target);
}

static bool check_paused(Call *call) {
    const Debugging *debugging = debugging_of(call->client->target);
    if (check_enabled(call) && (!debugging->is_paused || debugging->is_resuming)) call_fail(call, NOT_PAUSED);
    return call->error == ERROR_NONE;
}

static void go_on(Call *call, DebugStep step) {
    if (!check_paused(call)) return;
    Debugging *debugging = debugging_of(call->client->target);
    debugging->is_resuming = true;
    debugging->step = step;
    target_ask(call->client->target);
}

static void resume(Call *call) {
    go_on(call, DEBUG_STEP_NONE);
}

static void step_into(Call *call) {
    go_on(call, DEBUG_STEP_INTO);
}

static void step_over(Call *call) {
    go_on(call, DEBUG_STEP_OVER);
}

static void step_out(Call *call) {
    go_on(call, DEBUG_STEP_OUT);
}

static void continue_to_location(Call *call) {
    if (check_paused(call) && breakpoints_add(call, BREAKPOINT_TO_CONTINUE_TO) != NULL) resume(call);
}

// ---- Frames ----

// The front end's hovers do not say that they must have no side effect.
static void evaluate_on_frame(Call *call) {
    const StoppedFrame *frame = scopes_read_frame_id(call);
    if (frame == NULL) return;
    if (console_input_is_preview(call->request) || strcmp(call_read_text(call, "objectGroup", ""), "popover") == 0) {
        lookup_evaluate(call, frame);
        return;
    }
    scopes_push_environment(call->L, frame);
    scopes_push_varargs(call->L, frame);
    luaL_checkstack(call->L, LUA_MINSTACK, NULL);
    console_input_evaluate(call, 1);
}

static void set_variable_value(Call *call) {
    int32_t scope = call_read_integer(call, "scopeNumber");
    const char *name = call_read_text(call, "variableName", NULL);
    const StoppedFrame *frame = scopes_read_frame_id(call);
    if (frame != NULL) remote_objects_push_argument(call, "newValue");
    if (call->error == ERROR_NONE) scopes_set_variable(call, frame, scope, name);
}

static const Method methods[] = {
    {"enable", .with_vm = enable, .without_vm = enable_with_known_scripts, .replies_after_events = true},
    {"disable", .without_vm = disable},
    {"getScriptSource", .without_vm = get_script_source},
    {"setBreakpointsActive", .without_vm = set_breakpoints_active},
    {"setSkipAllPauses", .without_vm = set_skip_all_pauses},
    {"setPauseOnExceptions", .without_vm = set_pause_on_exceptions},
    {"setAsyncCallStackDepth", .without_vm = set_async_depth},
    {"setBlackboxPatterns", .without_vm = set_blackbox_patterns},
    {"setBreakpointByUrl", .with_vm = place_by_url, .without_vm = note_by_url, .replies_after_events = true},
    {"setBreakpoint", .with_vm = place_by_location, .without_vm = note_by_location},
    {"removeBreakpoint", .without_vm = remove_breakpoint},
    {"pause", .without_vm = pause_soon},
    {"resume", .without_vm = resume, .keeps_its_turn = true},
    {"stepInto", .without_vm = step_into, .keeps_its_turn = true},
    {"stepOver", .without_vm = step_over, .keeps_its_turn = true},
    {"stepOut", .without_vm = step_out, .keeps_its_turn = true},
    {"continueToLocation", .without_vm = continue_to_location, .keeps_its_turn = true},
    {"evaluateOnCallFrame", .with_vm = evaluate_on_frame},
    {"setVariableValue", .with_vm = set_variable_value},
    {0},
};

static const char *const events[] = {"scriptParsed", "breakpointResolved", "paused", "resumed", NULL};

const Domain debugger_domain = {"Debugger", methods, events, .send_pending = send_pending,
                                .leave = debugging_end_session};
