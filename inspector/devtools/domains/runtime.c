// The Runtime domain: the console, the objects that it shows, and the cue that lets a waiting program run.
//
// Thread: as protocol.h says for each kind of function.
#include "inspector/devtools/client.h"
#include "inspector/devtools/domains/domains.h"
#include "inspector/devtools/evaluation.h"
#include "inspector/devtools/remote_objects.h"

#include "lauxlib.h"

#include <math.h>
#include <string.h>

#define CHUNK_NAME "=console"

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

// Leaves `exceptionDetails` open, just after the key of its exception.
static void begin_exception(Json *json) {
    json_begin_object(json_key(json, "exceptionDetails"));
    json_integer(json_key(json, "exceptionId"), 1);
    json_string(json_key(json, "text"), "Uncaught");
    json_integer(json_key(json, "lineNumber"), 0);
    json_integer(json_key(json, "columnNumber"), 0);
    json_key(json, "exception");
}

static void write_error_object(Json *json, const char *class_name, const char *description) {
    json_begin_object(json);
    json_string(json_key(json, "type"), "object");
    json_string(json_key(json, "subtype"), "error");
    json_string(json_key(json, "className"), class_name);
    json_string(json_key(json, "description"), description);
    json_end_object(json);
}

// The front end asks for this with each key that is typed. Nothing can prove Lua code harmless, so none is run.
static void refuse_preview(Call *call) {
    call_read_flag(call, "throwOnSideEffect");
    const char *description = "EvalError: Possible side-effect in debug-evaluate";
    write_error_object(json_key(call->result, "result"), "EvalError", description);
    begin_exception(call->result);
    write_error_object(call->result, "EvalError", description);
    json_end_object(call->result);
}

// Code that must have no side effect is never run. Nor is it if the parameter that says so has the wrong type.
static const Method *find_preview(const Request *request) {
    static const Method method = {"evaluate", .without_vm = refuse_preview};
    Parameter is_preview = request_reader()->find_parameter(request, "throwOnSideEffect");
    return is_preview.type == PARAMETER_ABSENT || (is_preview.type == PARAMETER_FLAG && !is_preview.flag) ? NULL
                                                                                                          : &method;
}

static bool is_unfinished(lua_State *L, int status) {
    size_t length = 0, mark_length = strlen("<eof>");
    const char *message = status == LUA_ERRSYNTAX ? lua_tolstring(L, -1, &length) : "";
    return length >= mark_length && strcmp(message + length - mark_length, "<eof>") == 0;
}

// Pushes the input as a function, be it an expression or statements; or else the error.
static int compile(lua_State *L, const char *input, bool *out_is_unfinished) {
    const char *as_expression = lua_pushfstring(L, "return %s", input);
    int status = luaL_loadbufferx(L, as_expression, strlen(as_expression), CHUNK_NAME, "t");
    if (status == LUA_ERRSYNTAX) {
        // An open table constructor, say, is the start of an expression but of no statement.
        bool is_open_expression = is_unfinished(L, status);
        status = luaL_loadbufferx(L, input, strlen(input), CHUNK_NAME, "t");
        *out_is_unfinished = status == LUA_ERRSYNTAX && (is_open_expression || is_unfinished(L, status));
    }
    return status;
}

// On Enter, the front end asks this first, and starts another line if it gets these words.
static void compile_script(Call *call) {
    const char *input = call_read_text(call, "expression", NULL);
    bool is_open = false;
    int status = call->error == ERROR_NONE ? compile(call->L, input, &is_open) : LUA_OK;
    if (status == LUA_OK) return;
    if (status == LUA_ERRMEM) lua_error(call->L);
    const char *message = is_open ? "Unexpected end of input" : lua_tostring(call->L, -1);
    begin_exception(call->result);
    write_error_object(call->result, "SyntaxError", lua_pushfstring(call->L, "SyntaxError: %s", message));
    json_end_object(call->result);
}

static void skip_compiling(Call *call) {
    call_read_text(call, "expression", NULL);
}

static void write_error(Call *call, const char *group) {
    if (lua_type(call->L, -1) == LUA_TSTRING) {
        write_error_object(call->result, "Error", lua_tostring(call->L, -1));
    } else {
        remote_objects_write(call, lua_gettop(call->L), group);
    }
}

static void evaluate(Call *call) {
    lua_State *L = call->L;
    const char *input = call_read_text(call, "expression", NULL);
    const char *group = call_read_text(call, "objectGroup", "");
    bool returns_copy = call_read_flag(call, "returnByValue");
    double timeout_milliseconds = call_read_number(call, "timeout", -1);
    if (call->error != ERROR_NONE) return;
    bool has_timeout = timeout_milliseconds >= 0 && timeout_milliseconds < INT32_MAX;
    // The clock is cut to whole milliseconds, and a timeout must not come early.
    int64_t deadline = has_timeout ? deadline_after((int64_t)ceil(timeout_milliseconds) + 1) : NEVER;

    int count = 0;
    int status = compile(L, input, &(bool){false});
    if (status == LUA_OK) status = evaluation_run(call, deadline, &count);
    if (call->error != ERROR_NONE) return;
    if (status != LUA_OK) {
        json_key(call->result, "result");
        write_error(call, group);
        begin_exception(call->result);
        write_error(call, group);
        json_end_object(call->result);
        return;
    }
    json_key(call->result, "result");
    if (count == 0) {
        json_raw(call->result, "{\"type\":\"undefined\"}");
        return;
    }
    if (count > 1) remote_objects_pack(L, count);
    if (returns_copy) {
        remote_objects_write_copy(call, lua_gettop(L));
    } else {
        remote_objects_write(call, lua_gettop(L), group);
    }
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
    if (group == NULL) {
        call_fail(call, "Could not find object with given id");
    } else if (wants_only_accessors) {
        json_raw(json_key(call->result, "result"), "[]");
    } else {
        remote_objects_write_properties(call, lua_gettop(call->L), group);
    }
}

static void release_object(Call *call) {
    const char *id = call_read_text(call, "objectId", NULL);
    if (call->error == ERROR_NONE) remote_objects_release(call, id);
}

static void release_object_group(Call *call) {
    const char *group = call_read_text(call, "objectGroup", NULL);
    if (call->error == ERROR_NONE) remote_objects_release_group(call, group);
}

static void discard_console_entries(Call *call) {
    remote_objects_release_group(call, "console");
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
    {"evaluate", .with_vm = evaluate, .find_variant = find_preview},
    {"terminateExecution", .without_vm = terminate_execution},
    {"getProperties", .with_vm = get_properties},
    {"releaseObject", .with_vm = release_object},
    {"releaseObjectGroup", .with_vm = release_object_group},
    {"discardConsoleEntries", .with_vm = discard_console_entries},
    {0},
};

static const char *const events[] = {"executionContextCreated", "consoleAPICalled", NULL};

const Domain runtime_domain = {"Runtime", methods, events, .send_pending = send_pending, .leave = leave};
