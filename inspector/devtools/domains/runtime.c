// The Runtime domain: the console, the objects that it shows, and the cue that lets a waiting program run.
//
// Thread: as protocol.h says for each kind of function.
#include "inspector/devtools/client.h"
#include "inspector/devtools/console_input.h"
#include "inspector/devtools/debugger/lookup.h"
#include "inspector/devtools/domains/domains.h"
#include "inspector/devtools/evaluation.h"
#include "inspector/devtools/remote_objects.h"

#include <string.h>

static void enable(Call *call) {
    Client *client = call->client;
    if (client->shows_console) return;
    Message message;
    Json *json = message_begin_event(&message, "Runtime.executionContextCreated");
    json_begin_object(json_key(json, "context"));
    json_integer(json_key(json, "id"), CONTEXT_ID);
    json_string(json_key(json, "origin"), "");
    json_string(json_key(json, "name"), target_title(client->target).text);
    json_end_object(json);
    client_send(client, &message);
    client->shows_console = true;
    client->next_line = 0;
}

static void disable(Call *call) {
    call->client->shows_console = false;
}

static void run_if_waiting(Call *call) {
    devtools_of(call->client->target)->is_held = false;
    target_ask(call->client->target);
}

static void get_last_heap_usage(Call *call) {
    json_unsigned(json_key(call->result, "usedSize"), devtools_of(call->client->target)->heap_bytes);
    json_unsigned(json_key(call->result, "totalSize"), devtools_of(call->client->target)->heap_bytes);
}

// The VM thread looks at the heap each time that it comes to serve.
static void get_heap_usage(Call *call) {
    inspector_lock();
    get_last_heap_usage(call);
    inspector_unlock();
}

// ---- Evaluating ----

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static void look_up(Call *call) {
    lookup_evaluate(call, NULL);
}

static void refuse_javascript(Call *call) {
    call_fail(call, "This program runs Lua, not JavaScript");
}

// js-debug probes for Node with JavaScript, which it tries again for seconds unless it gets a protocol error.
static bool is_probe(const char *input) {
    return input[console_input_measure(input)] != '\0' &&
           (starts_with(input, "typeof ") || starts_with(input, "require('module')"));
}

// The front end asks for a preview with each key that is typed, and that must not wait for the program.
static const Method *find_evaluation(const Request *request) {
    static const Method probe = {"evaluate", .without_vm = refuse_javascript};
    static const Method preview = {"evaluate", .without_vm = console_input_refuse_preview};
    static const Method completion = {"evaluate", .with_vm = look_up, .without_vm = console_input_refuse_preview};
    Parameter input = request_reader()->find_parameter(request, "expression");
    Parameter group = request_reader()->find_parameter(request, "objectGroup");
    if (input.type == PARAMETER_TEXT && is_probe(input.text)) return &probe;
    if (!console_input_is_preview(request)) return NULL;
    return group.type == PARAMETER_TEXT && strcmp(group.text, "completion") == 0 ? &completion : &preview;
}

// On Enter, the front end asks this first, and starts another line if it gets these words.
static void compile_script(Call *call) {
    const char *input = call_read_text(call, "expression", NULL);
    bool is_open = false;
    int status = call->error == ERROR_NONE ? console_input_compile(call->L, input, &is_open) : LUA_OK;
    if (status == LUA_OK) return;
    if (status == LUA_ERRMEM) lua_error(call->L);
    const char *message = is_open ? "Unexpected end of input" : lua_tostring(call->L, -1);
    console_input_write_refusal(call->result, "SyntaxError", lua_pushfstring(call->L, "SyntaxError: %s", message));
}

static void skip_compiling(Call *call) {
    call_read_text(call, "expression", NULL);
}

static void evaluate(Call *call) {
    console_input_evaluate(call, 0);
}

// Node would also end the program's own code. A client that wants that can evaluate os.exit.
static void terminate_execution(Call *call) {
    evaluation_end(devtools_of(call->client->target), NULL);
}

// ---- Objects ----

static void get_properties(Call *call) {
    const char *id = call_read_text(call, "objectId", NULL);
    bool wants_only_accessors = call_read_flag(call, "accessorPropertiesOnly");
    if (call->error != ERROR_NONE) return;
    const char *group = remote_objects_push(call, id);
    if (group == NULL && !scopes_have_id(call->L, id)) {
        call_fail(call, NO_SUCH_OBJECT);
    } else if (wants_only_accessors) {
        json_raw(json_key(call->result, "result"), "[]");
    } else if (group != NULL) {
        remote_objects_write_properties(call, lua_gettop(call->L), group);
    } else {
        scopes_write_properties(call, id);
    }
}

// The front end edits a field with the first of these functions. js-debug puts the user's text into the second.
#define SETTER "function(a, b) { this[a] = b; }"
#define TEXT_SETTER_START "function(a) { return this[a] = "
#define TEXT_SETTER_END "; \n//# sourceURL="

static void push_value_of_text(Call *call, const char *function) {
    lua_State *L = call->L;
    const char *text = function + strlen(TEXT_SETTER_START);
    int count = 0, top = lua_gettop(L);
    text = lua_pushlstring(L, text, (size_t)(strstr(text, TEXT_SETTER_END) - text));
    int status = console_input_compile(L, text, &(bool){false});
    if (status == LUA_OK) status = evaluation_run(call, (EvaluationOptions){.deadline = NEVER}, &count);
    if (status != LUA_OK) lua_error(L);
    if (count == 0) lua_pushnil(L);
    lua_copy(L, count > 0 ? -count : -1, top + 1);
    lua_settop(L, top + 1);
}

static void set_property(Call *call) {
    const char *id = call_read_text(call, "objectId", NULL), *name = call_read_text(call, "arguments.0.value", NULL);
    const char *function = call_read_text(call, "functionDeclaration", NULL);
    if (call->error != ERROR_NONE) return;
    bool is_scope = scopes_have_id(call->L, id), has_text = strcmp(function, SETTER) != 0;
    if (!is_scope && remote_objects_push(call, id) == NULL) {
        call_fail(call, NO_SUCH_OBJECT);
        return;
    }
    int object = lua_gettop(call->L);
    if (has_text) {
        push_value_of_text(call, function);
    } else {
        remote_objects_push_argument(call, "arguments.1");
    }
    if (call->error != ERROR_NONE) return;
    json_key(call->result, "result");
    if (has_text) {
        remote_objects_write(call, lua_gettop(call->L), "console");
    } else {
        json_raw(call->result, "{\"type\":\"undefined\"}");
    }
    if (is_scope) {
        scopes_set_property(call, id, name);
    } else {
        remote_objects_set_property(call, object, name);
    }
}

// No other JavaScript function is understood.
static const Method *find_function(const Request *request) {
    static const Method method = {"callFunctionOn", .with_vm = set_property};
    Parameter function = request_reader()->find_parameter(request, "functionDeclaration");
    if (function.type != PARAMETER_TEXT) return NULL;
    bool has_text = starts_with(function.text, TEXT_SETTER_START) &&
                    strstr(function.text + strlen(TEXT_SETTER_START), TEXT_SETTER_END) != NULL;
    return has_text || strcmp(function.text, SETTER) == 0 ? &method : NULL;
}

static void release_object(Call *call) {
    const char *id = call_read_text(call, "objectId", NULL);
    if (call->error == ERROR_NONE) remote_objects_release(call, id);
}

static void release_object_group(Call *call) {
    const char *group = call_read_text(call, "objectGroup", NULL);
    if (call->error == ERROR_NONE) remote_objects_release_group(call, group, 1);
}

static void discard_console_entries(Call *call) {
    remote_objects_release_group(call, "console", 1);
}

// ---- Between requests ----

static int64_t send_pending(Client *client) {
    console_log_send_pending(client);
    return evaluation_check_deadline(client);
}

static void leave(Client *client) {
    client->shows_console = false;
    evaluation_end(devtools_of(client->target), client);
}

static const Method methods[] = {
    {"enable", .without_vm = enable},
    {"disable", .without_vm = disable},
    {"runIfWaitingForDebugger", .without_vm = run_if_waiting},
    {"getHeapUsage", .with_vm = get_heap_usage, .without_vm = get_last_heap_usage},
    {"compileScript", .with_vm = compile_script, .without_vm = skip_compiling},
    {"evaluate", .with_vm = evaluate, .find_variant = find_evaluation},
    {"terminateExecution", .without_vm = terminate_execution},
    {"getProperties", .with_vm = get_properties},
    {"callFunctionOn", .without_vm = refuse_javascript, .find_variant = find_function},
    {"releaseObject", .with_vm = release_object},
    {"releaseObjectGroup", .with_vm = release_object_group},
    {"discardConsoleEntries", .with_vm = discard_console_entries},
    {0},
};

static const char *const events[] = {"executionContextCreated", "consoleAPICalled", "exceptionThrown", NULL};

const Domain runtime_domain = {"Runtime", methods, events, .send_pending = send_pending, .leave = leave};
