// See conditions.h.
#include "inspector/devtools/debugger/conditions.h"

#include "base/clock.h"
#include "inspector/devtools/console_input.h"
#include "inspector/devtools/evaluation.h"
#include "inspector/devtools/remote_objects.h"

typedef struct Test {
    Call call; // first, so that it can be cast to the Test
    const Breakpoint *breakpoint;
    const StoppedFrame *frame;
    bool can_report;
    bool is_true;
    Message event; // begun if `call.result` is set
} Test;

// Pushes its function, which is compiled only once, or else the error.
static int push_code(lua_State *L, const Breakpoint *breakpoint) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, breakpoint) == LUA_TFUNCTION) return LUA_OK;
    int status = console_input_compile(L, breakpoint->code, &(bool){false});
    if (status != LUA_OK) return status;
    scopes_push_environment(L, NULL);
    lua_setupvalue(L, -2, 1);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, breakpoint);
    return LUA_OK;
}

static Json *begin_event(Test *test, const char *name) {
    Json *json = test->call.result = message_begin_event(&test->event, name);
    json_decimal(json_key(json, "timestamp"), (double)clock_unix_nanoseconds() / NANOSECONDS_PER_MILLISECOND, 3);
    return json;
}

static void write_trace_frame(Json *json, const char *name, ScriptId script, const char *url, int line) {
    char id[16];
    snprintf(id, sizeof id, "%u", script);
    json_begin_object(json);
    json_string(json_key(json, "functionName"), name);
    json_string(json_key(json, "scriptId"), id);
    json_string(json_key(json, "url"), url);
    json_integer(json_key(json, "lineNumber"), line - 1);
    json_integer(json_key(json, "columnNumber"), 0);
    json_end_object(json);
}

// The front end knows a logpoint by the first frame's url, and links to the second.
static void write_log(Test *test, int count) {
    Call *call = &test->call;
    const StoppedFrame *frame = test->frame;
    Json *json = begin_event(test, "Runtime.consoleAPICalled");
    json_string(json_key(json, "type"), "log");
    json_begin_array(json_key(json, "args"));
    for (int top = lua_gettop(call->L), index = top - count + 1; index <= top; index++)
        remote_objects_write(call, index, "console");
    json_end_array(json);
    json_integer(json_key(json, "executionContextId"), CONTEXT_ID);
    json_begin_object(json_key(json, "stackTrace"));
    json_begin_array(json_key(json, "callFrames"));
    write_trace_frame(json, "", 0, "debugger://logpoint", 1);
    write_trace_frame(json, frame->name, frame->script,
                      frame_table_script_url(call->client->target->profiler->frames, frame->script), frame->line);
    json_end_array(json);
    json_end_object(json);
}

static void run(Call *call) {
    Test *test = (Test *)call;
    int count = 0;
    int status = push_code(call->L, test->breakpoint);
    if (status == LUA_OK) {
        EvaluationOptions options = {.deadline = NEVER, .argument_count = scopes_push_varargs(call->L, test->frame)};
        status = evaluation_run(call, options, &count);
    }
    if (status == LUA_OK && !test->breakpoint->logs) {
        test->is_true = count > 0 && lua_toboolean(call->L, -count);
    } else if (status == LUA_OK && test->can_report) {
        write_log(test, count);
    } else if (test->can_report) {
        begin_event(test, "Runtime.exceptionThrown");
        console_input_write_exception(call, "console");
    }
}

bool conditions_run(Client *client, const Breakpoint *breakpoint, lua_State *L) {
    Test test;
    test.call = (Call){.client = client, .L = L};
    test.breakpoint = breakpoint;
    test.frame = &debugging_of(client->target)->frames.items[0];
    // As with `print`, the program does not wait for a client that has fallen behind.
    test.can_report = client->shows_console && client_has_room(client);
    test.is_true = false;
    client_work(&test.call, run);
    if (test.call.result != NULL && test.call.error == ERROR_NONE) {
        client_send(client, &test.event);
    } else if (test.call.result != NULL) {
        message_release(&test.event);
    }
    return test.is_true;
}
