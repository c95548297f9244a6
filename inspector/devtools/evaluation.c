// The code may catch an error, or have resumed other coroutines. So each time that the hook raises, it asks for another
// safe point, which hooks whichever coroutine runs by then. See evaluation.h.
#include "inspector/devtools/evaluation.h"

#include "inspector/devtools/client.h"
#include "inspector/target/life.h"
#include "vm/observe/debugger.h"

#include "lauxlib.h"

#define TERMINATED "Execution was terminated"

struct Evaluation {
    Evaluation *outer;
    Client *client;
    lua_State *thread;
    int64_t deadline;
    bool may_pause;
    bool is_ended;
    bool was_cut_short; // it did not finish by itself before that took effect
};

void evaluation_end(DevTools *devtools, const Client *client) {
    for (Evaluation *evaluation = devtools->evaluation; evaluation != NULL; evaluation = evaluation->outer) {
        if (evaluation->is_ended || (client != NULL && evaluation->client != client)) continue;
        evaluation->is_ended = true;
        target_ask(devtools->service.target);
    }
}

int64_t evaluation_check_deadline(Client *client) {
    const Evaluation *evaluation = devtools_of(client->target)->evaluation;
    while (evaluation != NULL && evaluation->client != client) evaluation = evaluation->outer;
    if (evaluation == NULL) return NEVER;
    if (!deadline_has_passed(evaluation->deadline)) return evaluation->deadline;
    evaluation_end(devtools_of(client->target), client);
    return NEVER;
}

Client *evaluation_find_pausable_client(const DevTools *devtools) {
    const Evaluation *evaluation = devtools->evaluation;
    return evaluation != NULL && evaluation->may_pause && !evaluation->is_ended ? evaluation->client : NULL;
}

static bool must_end(const DevTools *devtools) {
    return devtools->evaluation != NULL && devtools->evaluation->is_ended;
}

// A coroutine that outlives the evaluation, such as one that was just yielding, sheds the hook when it next runs.
static void raise_if_ended(lua_State *L, lua_Debug *record) {
    (void)record;
    DevTools *devtools = devtools_of(target_find(L));
    inspector_lock();
    bool raises = must_end(devtools);
    if (raises) {
        devtools->evaluation->was_cut_short = true;
        target_ask(devtools->service.target);
    }
    inspector_unlock();
    lua_sethook(L, NULL, 0, 0);
    if (raises) luaL_error(L, TERMINATED);
}

void evaluation_enforce(const DevTools *devtools, lua_State *L) {
    if (!must_end(devtools)) return;
    lua_sethook(devtools->evaluation->thread, raise_if_ended, LUA_MASKCOUNT, 1);
    // What runs on the main thread meanwhile is a callback of the host's, which may take an error as fatal.
    if (L != devtools->service.target->profiler->main_thread && lua_gethook(L) == NULL)
        lua_sethook(L, raise_if_ended, LUA_MASKCOUNT, 1);
}

static int add_traceback(lua_State *L) {
    if (lua_type(L, 1) == LUA_TSTRING) luaL_traceback(L, L, lua_tostring(L, 1), 1);
    return 1;
}

// A coroutine of its own keeps the code from the program's debug hook, and from yielding the program's coroutine.
int evaluation_run(Call *call, EvaluationOptions options, int *out_count) {
    lua_State *L = call->L;
    DevTools *devtools = devtools_of(call->client->target);
    // Code may make any amount of garbage, so it has the collector even in a pause.
    bool held_collector = devtools->holds_collector && observe_hold_collector(L, false);
    devtools->holds_collector = false;
    lua_State *thread = lua_newthread(L);
    int count = options.argument_count;
    lua_insert(L, -2 - count);
    if (!lua_checkstack(thread, count + 2)) luaL_error(L, NO_MEMORY);
    lua_sethook(thread, NULL, 0, 0);
    lua_pushcfunction(thread, add_traceback);
    lua_xmove(L, thread, 1 + count);

    inspector_lock();
    Evaluation evaluation = {devtools->evaluation, call->client, thread, options.deadline,
                             options.may_pause,    false,        false};
    devtools->evaluation = &evaluation;
    if (call->client->connection == NULL) evaluation_end(devtools, call->client);
    if (options.deadline != NEVER) target_wake_servers(call->client->target);
    inspector_unlock();

    int status = lua_pcall(thread, count, LUA_MULTRET, 1);
    devtools->holds_collector = held_collector && observe_hold_collector(L, true);

    inspector_lock();
    devtools->evaluation = evaluation.outer;
    if (must_end(devtools)) target_ask(devtools->service.target);
    inspector_unlock();

    if (evaluation.was_cut_short) call_fail(call, TERMINATED);
    *out_count = lua_gettop(thread) - 1;
    luaL_checkstack(L, *out_count + LUA_MINSTACK, "too many results");
    lua_xmove(thread, L, *out_count);
    return status;
}
