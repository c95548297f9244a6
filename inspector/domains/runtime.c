// The Runtime domain: the console, the objects that it shows, and the cue that lets a waiting program run.
//
// Thread: as protocol.h says for each kind of function.
#include "inspector/client.h"
#include "inspector/remote_objects.h"

#include "lauxlib.h"

#include <string.h>

#define CHUNK_NAME "=console"

// Returns a parameter that must be there, or NULL.
static const char *read_text(Call *call, const char *name) {
    const char *text = NULL;
    if (!request_get_text(call->request, name, &text) || text == NULL) call_refuse_parameters(call);
    return text;
}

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
    console_log_catch_up(client);
}

static void disable(Call *call) {
    call->client->shows_console = false;
}

static void run_if_waiting(Call *call) {
    call->client->target->is_held = false;
    target_ask(call->client->target);
}

static void get_last_heap_usage(Call *call) {
    json_unsigned(json_key(call->result, "usedSize"), call->client->target->heap_bytes);
    json_unsigned(json_key(call->result, "totalSize"), call->client->target->heap_bytes);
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
    const char *description = "EvalError: Possible side-effect in debug-evaluate";
    write_error_object(json_key(call->result, "result"), "EvalError", description);
    begin_exception(call->result);
    write_error_object(call->result, "EvalError", description);
    json_end_object(call->result);
}

const Method runtime_preview = {"evaluate", .without_vm = refuse_preview};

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
    const char *input = read_text(call, "expression");
    bool is_open = false;
    if (input == NULL || compile(call->L, input, &is_open) == LUA_OK) return;
    const char *message = is_open ? "Unexpected end of input" : lua_tostring(call->L, -1);
    begin_exception(call->result);
    write_error_object(call->result, "SyntaxError", lua_pushfstring(call->L, "SyntaxError: %s", message));
    json_end_object(call->result);
}

static void skip_compiling(Call *call) {
    read_text(call, "expression");
}

static int add_traceback(lua_State *L) {
    if (lua_type(L, 1) == LUA_TSTRING) luaL_traceback(L, L, lua_tostring(L, 1), 1);
    return 1;
}

// A coroutine of its own keeps the code from the program's debug hook and from yielding the program's coroutine, and
// lets it be ended if the client leaves. The function on top of the stack gives way to its results or its error.
static int run(Call *call, int *out_count) {
    lua_State *L = call->L;
    lua_State *thread = lua_newthread(L);
    lua_insert(L, -2);
    lua_sethook(thread, NULL, 0, 0);
    lua_pushcfunction(thread, add_traceback);
    lua_xmove(L, thread, 1);
    call->client->evaluation = thread;
    int status = lua_pcall(thread, 0, LUA_MULTRET, 1);
    call->client->evaluation = NULL;
    *out_count = lua_gettop(thread) - 1;
    luaL_checkstack(L, *out_count + LUA_MINSTACK, "too many results");
    lua_xmove(thread, L, *out_count);
    return status;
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
    const char *input = read_text(call, "expression"), *group = "";
    if (!request_get_text(call->request, "objectGroup", &group)) call_refuse_parameters(call);
    if (call->error != ERROR_NONE) return;
    int count = 0;
    if (compile(L, input, &(bool){false}) != LUA_OK || run(call, &count) != LUA_OK) {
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
    if (request_has_flag(call->request, "returnByValue")) {
        remote_objects_write_copy(call, lua_gettop(L));
    } else {
        remote_objects_write(call, lua_gettop(L), group);
    }
}

// ---- Objects ----

static void get_properties(Call *call) {
    const char *id = read_text(call, "objectId");
    if (id == NULL) return;
    const char *group = remote_objects_push(call, id);
    if (group == NULL) {
        call_fail(call, "Could not find object with given id");
    } else if (request_has_flag(call->request, "accessorPropertiesOnly")) {
        json_raw(json_key(call->result, "result"), "[]");
    } else {
        remote_objects_write_properties(call, lua_gettop(call->L), group);
    }
}

static void release_object(Call *call) {
    const char *id = read_text(call, "objectId");
    if (id != NULL) remote_objects_release(call, id);
}

static void release_object_group(Call *call) {
    const char *group = read_text(call, "objectGroup");
    if (group != NULL) remote_objects_release_group(call, group);
}

static void discard_console_entries(Call *call) {
    remote_objects_release_group(call, "console");
}

static const Method methods[] = {
    {"enable", .without_vm = enable},
    {"disable", .without_vm = disable},
    {"runIfWaitingForDebugger", .without_vm = run_if_waiting},
    {"getHeapUsage", .with_vm = get_heap_usage, .without_vm = get_last_heap_usage},
    {"compileScript", .with_vm = compile_script, .without_vm = skip_compiling},
    {"evaluate", .with_vm = evaluate},
    {"getProperties", .with_vm = get_properties},
    {"releaseObject", .with_vm = release_object},
    {"releaseObjectGroup", .with_vm = release_object_group},
    {"discardConsoleEntries", .with_vm = discard_console_entries},
    {0},
};

const Domain runtime_domain = {"Runtime", methods,
                               (const char *const[]){"executionContextCreated", "consoleAPICalled", NULL}};
