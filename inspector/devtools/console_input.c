// See console_input.h.
#include "inspector/devtools/console_input.h"

#include "inspector/devtools/evaluation.h"
#include "inspector/devtools/remote_objects.h"
#include "inspector/net/deadline.h"

#include "lauxlib.h"

#include <math.h>
#include <string.h>

#define CHUNK_NAME "=console"
#define URL_COMMENT "//# sourceURL="

// ---- Compiling ----

static size_t trim_line_ends(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == '\n') length--;
    return length;
}

size_t console_input_measure(const char *input) {
    size_t length = strlen(input), last_line = trim_line_ends(input, length);
    while (last_line > 0 && input[last_line - 1] != '\n') last_line--;
    bool has_comment = last_line > 0 && strncmp(input + last_line, URL_COMMENT, strlen(URL_COMMENT)) == 0;
    return has_comment ? trim_line_ends(input, last_line) : length;
}

static bool is_unfinished(lua_State *L, int status) {
    size_t length = 0, mark_length = strlen("<eof>");
    const char *message = status == LUA_ERRSYNTAX ? lua_tolstring(L, -1, &length) : "";
    return length >= mark_length && strcmp(message + length - mark_length, "<eof>") == 0;
}

int console_input_compile(lua_State *L, const char *input, bool *out_is_unfinished) {
    size_t length = console_input_measure(input);
    const char *as_expression = lua_pushfstring(L, "return %s", input);
    int status = luaL_loadbufferx(L, as_expression, strlen("return ") + length, CHUNK_NAME, "t");
    lua_remove(L, -2);
    if (status != LUA_ERRSYNTAX) return status;
    // An open table constructor, say, is the start of an expression but of no statement.
    bool is_open_expression = is_unfinished(L, status);
    lua_pop(L, 1);
    status = luaL_loadbufferx(L, input, length, CHUNK_NAME, "t");
    *out_is_unfinished = status == LUA_ERRSYNTAX && (is_open_expression || is_unfinished(L, status));
    return status;
}

// ---- Errors ----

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

static void write_error(Call *call, const char *group) {
    if (lua_type(call->L, -1) == LUA_TSTRING) {
        write_error_object(call->result, "Error", lua_tostring(call->L, -1));
    } else {
        remote_objects_write(call, lua_gettop(call->L), group);
    }
}

void console_input_write_exception(Call *call, const char *group) {
    begin_exception(call->result);
    write_error(call, group);
    json_end_object(call->result);
}

void console_input_write_refusal(Json *json, const char *class_name, const char *description) {
    begin_exception(json);
    write_error_object(json, class_name, description);
    json_end_object(json);
}

void console_input_refuse_preview(Call *call) {
    call_read_flag(call, "throwOnSideEffect");
    const char *description = "EvalError: Possible side-effect in debug-evaluate";
    write_error_object(json_key(call->result, "result"), "EvalError", description);
    console_input_write_refusal(call->result, "EvalError", description);
}

bool console_input_is_preview(const Request *request) {
    Parameter is_preview = request_reader()->find_parameter(request, "throwOnSideEffect");
    return is_preview.type != PARAMETER_ABSENT && (is_preview.type != PARAMETER_FLAG || is_preview.flag);
}

// ---- Evaluating ----

// The clock is cut to whole milliseconds, and a timeout must not come early.
static int64_t read_deadline(Call *call) {
    double milliseconds = call_read_number(call, "timeout", -1);
    return milliseconds >= 0 && milliseconds < INT32_MAX ? deadline_after((int64_t)ceil(milliseconds) + 1) : NEVER;
}

void console_input_evaluate(Call *call, int environment) {
    lua_State *L = call->L;
    const char *input = call_read_text(call, "expression", NULL);
    const char *group = call_read_text(call, "objectGroup", "");
    bool returns_copy = call_read_flag(call, "returnByValue"), is_silent = call_read_flag(call, "silent");
    EvaluationOptions options = {.deadline = read_deadline(call)};
    options.may_pause = !call_read_flag(call, "disableBreaks") && !is_silent && options.deadline == NEVER;
    if (call->error != ERROR_NONE) return;

    int count = 0;
    int status = console_input_compile(L, input, &(bool){false});
    if (status == LUA_OK && environment != 0) {
        lua_pushvalue(L, environment);
        lua_setupvalue(L, -2, 1);
        lua_replace(L, environment);
        options.argument_count = lua_gettop(L) - environment;
    }
    if (status == LUA_OK) status = evaluation_run(call, options, &count);
    if (call->error != ERROR_NONE) return;
    json_key(call->result, "result");
    if (status != LUA_OK) {
        write_error(call, group);
        console_input_write_exception(call, group);
        return;
    }
    if (count == 0) {
        json_raw(call->result, "{\"type\":\"undefined\"}");
        return;
    }
    if (count > 1) remote_objects_pack(L, count);
    if (returns_copy) {
        remote_objects_write_copy(call, lua_gettop(L));
    } else if (group[0] == '\0' && (is_silent || environment != 0)) {
        remote_objects_write_exactly(call, lua_gettop(L)); // as a client does before it sets a variable
    } else {
        remote_objects_write(call, lua_gettop(L), group);
    }
}
