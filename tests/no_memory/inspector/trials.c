// Refuses each allocation in turn while a server starts, and while it answers each route and each protocol method.
// Those of libuv and cJSON are among them, except under a sanitizer, where those libraries keep their own allocators.
//
// A request gets its right answer, an error that names memory, or a closed connection; never silence or half a message.
// Afterwards the next client is served, the state runs, and no recording, descriptor or byte is left over.
#include "lauxlib.h"

#include "inspector/devtools/domains/domains.h"
#include "profiler/wait/recorder.h"
#include "tests/no_memory/inspector/link.h"
#include "tests/no_memory/refusals.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// ---- What is asked ----

typedef struct Step {
    const char *method;
    const char *parameters; // with ' for "
    const char *expected;   // in the reply, or in an event before it
} Step;

typedef struct Session {
    const char *name;
    RefusalKinds kinds;
    Step steps[10];
} Session;

static const Session sessions[] = {
    {"CPU recording",
     REFUSE_MALLOC | REFUSE_THREAD,
     {{"Profiler.enable", "", ""},
      {"Profiler.setSamplingInterval", "'interval':1000000000", ""},
      {"Profiler.start", "", ""},
      {"Profiler.stop", "", "(root)"},
      {"Profiler.disable", "", ""}}},
    {"heap sampling",
     REFUSE_MALLOC | REFUSE_LUA,
     {{"HeapProfiler.enable", "", ""},
      {"HeapProfiler.startSampling", "'samplingInterval':1", ""},
      {"Runtime.evaluate", "'expression':'kept = {}'", "undefined"},
      {"HeapProfiler.getSamplingProfile", "", "(root)"},
      {"HeapProfiler.stopSampling", "", "(root)"},
      {"HeapProfiler.disable", "", ""}}},
    {"snapshot",
     REFUSE_MALLOC,
     {{"HeapProfiler.collectGarbage", "", ""},
      {"HeapProfiler.takeHeapSnapshot", "'reportProgress':true", "\"finished\":true"},
      {"HeapProfiler.getObjectByHeapObjectId", "", "Object is not available"}}},
    {"timeline",
     REFUSE_MALLOC,
     {{"HeapProfiler.startTrackingHeapObjects", "'trackAllocations':true", "heapStatsUpdate"},
      {"Runtime.evaluate", "'expression':'kept = {}'", "undefined"},
      {"HeapProfiler.stopTrackingHeapObjects", "", "trace_tree"}}},
    {"coverage",
     REFUSE_MALLOC,
     {{"Profiler.enable", "", ""},
      {"Profiler.startPreciseCoverage", "'detailed':true", "timestamp"},
      {"Runtime.evaluate", "'expression':'watch {}'", "objectId"},
      {"Profiler.takePreciseCoverage", "", "timestamp"},
      {"Profiler.stopPreciseCoverage", "", ""}}},
    {"sources",
     REFUSE_MALLOC,
     {{"Debugger.enable", "", "debuggerId"},
      {"Debugger.getScriptSource", "'scriptId':'1'", "local count"},
      {"Debugger.disable", "", ""}}},
    {"debugger's settings",
     REFUSE_MALLOC,
     {{"Debugger.enable", "", "debuggerId"},
      {"Debugger.setBreakpointsActive", "'active':true", ""},
      {"Debugger.setSkipAllPauses", "'skip':false", ""},
      {"Debugger.setPauseOnExceptions", "'state':'all'", ""},
      {"Debugger.setAsyncCallStackDepth", "'maxDepth':32", ""},
      {"Debugger.setBlackboxPatterns", "'patterns':['a']", ""},
      {"Debugger.pause", "", ""},
      {"Debugger.disable", "", ""}}},
    {"breakpoints",
     REFUSE_MALLOC | REFUSE_LUA,
     {{"Debugger.enable", "", "debuggerId"},
      {"Debugger.setBreakpoint", "'location':{'scriptId':'1','lineNumber':1},'condition':'false'", "actualLocation"},
      {"Debugger.setBreakpointByUrl", "'url':'later','lineNumber':0", "breakpointId"},
      {"Runtime.evaluate", "'expression':'watch(load([[return]], [[=later]])) return 42'", "42"},
      {"Debugger.removeBreakpoint", "'breakpointId':'0:0:0:later'", ""}}},
    {"no pause",
     REFUSE_MALLOC,
     {{"Debugger.enable", "", "debuggerId"},
      {"Debugger.resume", "", "while paused"},
      {"Debugger.stepInto", "", "while paused"},
      {"Debugger.stepOver", "", "while paused"},
      {"Debugger.stepOut", "", "while paused"},
      {"Debugger.continueToLocation", "", "while paused"},
      {"Debugger.evaluateOnCallFrame", "'callFrameId':'1:0'", "while paused"},
      {"Debugger.setVariableValue", "'callFrameId':'1:0','scopeNumber':0,'variableName':'a'", "while paused"}}},
    {"console",
     REFUSE_MALLOC | REFUSE_LUA,
     {{"Runtime.enable", "", "executionContextCreated"},
      {"Runtime.runIfWaitingForDebugger", "", ""},
      {"Runtime.getHeapUsage", "", "usedSize"},
      {"Runtime.compileScript", "'expression':'if true then'", "Unexpected end of input"},
      {"Runtime.evaluate", "'expression':'print(6 * 7)'", "\"value\":\"42\""},
      {"Runtime.evaluate", "'expression':'player.x.y'", "attempt to index"},
      {"Runtime.disable", "", ""}}},
    {"objects",
     REFUSE_MALLOC | REFUSE_LUA,
     {{"Runtime.evaluate", "'expression':'player','objectGroup':'console'", "Player {"},
      {"Runtime.getProperties", "'objectId':'1'", "[[Metatable]]"},
      {"Runtime.evaluate", "'expression':'1.5, {2}','returnByValue':true", "[1.5,[2]]"},
      {"Runtime.callFunctionOn",
       "'objectId':'1','functionDeclaration':'function(a, b) { this[a] = b; }','arguments':[{'value':'a'},{'value':1}]",
       "undefined"},
      {"Runtime.releaseObject", "'objectId':'2'", ""},
      {"Runtime.releaseObjectGroup", "'objectGroup':'other'", ""},
      {"Runtime.discardConsoleEntries", "", ""}}},
    {"refused requests",
     REFUSE_MALLOC | REFUSE_LUA,
     {{"Runtime.evaluate", "'expression':'1','throwOnSideEffect':true", "EvalError"},
      {"Runtime.evaluate", "'expression':'while true do end','timeout':0", "Execution was terminated"},
      {"Runtime.terminateExecution", "", ""},
      {"Runtime.evaluate", "", "Invalid parameters"},
      {"No.such", "", "wasn't found"}}},
    {"leaving at work",
     REFUSE_MALLOC | REFUSE_LUA,
     {{"Profiler.enable", "", ""},
      {"Profiler.start", "", ""},
      {"HeapProfiler.startSampling", "", ""},
      {"Runtime.evaluate", "'expression':'watch {}'", "objectId"}}},
};

typedef struct Route {
    const char *path;
    long status;
    const char *expected;
} Route;

static const Route routes[] = {
    {"/json/list", 200, "webSocketDebuggerUrl"},
    {"/json/version", 200, "Tycho"},
    {"/json/protocol", 200, "takeHeapSnapshot"},
    {"/debug/pprof/", 200, "allocs"},
    {"/debug/pprof/heap", 200, "inuse_space"},
    {"/debug/pprof/allocs", 200, "alloc_space"},
    {"/debug/pprof/profile?seconds=3600", 200, "nanoseconds"},
    {"/debug/pprof/goroutine", 200, "goroutine"},
    {"/debug/pprof/goroutine?debug=1", 200, "total 0"},
    {"/debug/pprof/block?seconds=3600", 200, "delay"},
    {"/nowhere", 404, "no such route"},
};

static const char program[] = "local count, watched = 7, setmetatable({}, { __mode = 'k' })\n"
                              "function watch(object) watched[object] = true return object end\n"
                              "function is_released() collectgarbage() return next(watched) == nil end\n"
                              "player = { 1.5, [{}] = function() return count end, load 'return' }\n"
                              "setmetatable(player, { __name = 'Player' })";

// ---- Checking the answers ----

static Link link_to_server;

static bool holds(const Link *link, const char *words) {
    return memmem(link->text, link->length, words, strlen(words)) != NULL;
}

static void require_excuse(const Link *link, const char *asked) {
    REQUIRE(refusals_count() > 0 && (link->is_closed || link->has_heard_of_shortage), "%s got %s", asked,
            link->is_closed ? "a closed connection" : link->text);
}

// Returns false if it was refused.
static bool open_websocket(Link *link, lua_State *L) {
    link_open(link, L);
    link_ask(link, strrchr(Tycho_GetInspectorUrl(L), '/'));
    return link_read_response(link) == 101;
}

static void send_step(Link *link, const Step *step, int id) {
    char request[512];
    snprintf(request, sizeof request, "{'id':%d,'method':'%s','params':{%s}}", id, step->method, step->parameters);
    for (char *quote = request; (quote = strchr(quote, '\'')) != NULL;) *quote = '"';
    link_send_message(link, request);
}

// Returns whether the answer is the expected one.
static bool take_step(Link *link, const Step *step) {
    send_step(link, step, 7);
    bool is_right = false;
    do {
        if (!link_read_message(link)) return false;
        cJSON *message = cJSON_ParseWithLengthOpts(link->text, link->length + 1, NULL, true);
        REQUIRE(message != NULL, "%s got a broken message: %s", step->method, link->text);
        cJSON_Delete(message);
        is_right |= holds(link, step->expected[0] != '\0' ? step->expected : "\"result\":{}");
    } while (!holds(link, "{\"id\":7,\"result\"") && !holds(link, "\"error\":{"));
    REQUIRE(strncmp(link->text, "{\"id\":7,", 8) == 0, "%s got a reply without its id: %s", step->method, link->text);
    return is_right;
}

// ---- A trial's beginning and end ----

// The product announces each server on stderr, where a sanitizer's report must not be lost.
static TychoStatus start_quietly(lua_State *L, const TychoInspectorOptions *options, bool is_for_pprof) {
    int errors = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDERR_FILENO);
    TychoStatus status = is_for_pprof ? Tycho_StartPprofServer(L, options) : Tycho_StartInspector(L, options);
    dup2(errors, STDERR_FILENO);
    close(errors);
    close(nowhere);
    return status;
}

static const TychoInspectorOptions any_port = {
    .size = sizeof any_port, .address = "0", .allowed_hosts = "a.test", .title = "trial"};

static lua_State *open_state(void) {
    lua_State *L = refusals_new_small_state();
    REQUIRE(start_quietly(L, &any_port, false) == TYCHO_OK, "cannot start");
    REQUIRE(luaL_loadbuffer(L, program, strlen(program), "=program") == LUA_OK && lua_pcall(L, 0, 0, 0) == LUA_OK,
            "the program failed");
    return L;
}

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++) count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void check_and_close(lua_State *L) {
    static const Step asking = {"Runtime.evaluate", "'expression':'not is_released or is_released()'", "true"};
    Link *link = &link_to_server;
    refusals_end();
    REQUIRE(open_websocket(link, L), "the next client is not let in");
    // The server may not have seen the last client leave yet.
    for (int tries = 0; !take_step(link, &asking) || Tycho_GetSamplerInterval(L) != 0; tries++) {
        REQUIRE(tries < PATIENCE_MILLISECONDS, "something of the last client's is still held: %s", link->text);
        poll(NULL, 0, 1);
    }
    link_close(link);
    REQUIRE(lua_gettop(L) == 0, "values were left on the stack");
    lua_close(L);

    static int descriptors;
    if (descriptors == 0) descriptors = count_descriptors();
    REQUIRE(count_descriptors() == descriptors, "a descriptor leaked");
}

// ---- The trials ----

static void try_starting(void) {
    lua_State *L = refusals_new_small_state();
    const TychoInspectorOptions socket_file = {.size = sizeof socket_file, .address = "unix:trial.sock"};
    for (int is_for_pprof = 0; is_for_pprof < 2; is_for_pprof++) {
        const TychoInspectorOptions *options = is_for_pprof ? &socket_file : &any_port;
        refusals_begin();
        TychoStatus status = start_quietly(L, options, is_for_pprof);
        bool lacks_thread = status == TYCHO_ERROR_CANNOT_LISTEN && errno == EAGAIN;
        refusals_end();
        if (status == TYCHO_OK) continue;
        REQUIRE(status == TYCHO_ERROR_OUT_OF_MEMORY || lacks_thread, "starting gave: %s", Tycho_StatusMessage(status));
        REQUIRE(start_quietly(L, options, is_for_pprof) == TYCHO_OK, "cannot start at the second try");
    }
    check_and_close(L);
    REQUIRE(access("trial.sock", F_OK) != 0, "the socket file is left");
}

static const Route *route;

static bool is_recording(lua_State *L) {
    return Tycho_GetSamplerInterval(L) != 0 || wait_recorder_watch(wait_recorder_open(profiler_find(L)))->is_on;
}

// A profile of some seconds is sent early when its state leaves the server.
static void cut_scrape_short(const Link *link) {
    for (int tries = 0; !is_recording(link->L); tries++) {
        REQUIRE(tries < PATIENCE_MILLISECONDS, "the recording does not start");
        if (poll(&(struct pollfd){link->descriptor, POLLIN, 0}, 1, 1) > 0) return;
    }
    Tycho_StopInspector(link->L);
}

static void try_route(void) {
    Link *link = &link_to_server;
    lua_State *L = open_state();
    refusals_begin();
    link_open(link, L);
    link_ask(link, route->path);
    if (strstr(route->path, "seconds") != NULL) cut_scrape_short(link);
    long status = link_read_response(link);
    if (status == 0 || status == 503) {
        require_excuse(link, route->path);
    } else {
        REQUIRE(status == route->status && holds(link, route->expected), "got %ld: %s", status, link->text);
    }
    link_close(link);
    refusals_end();
    if (Tycho_GetInspectorUrl(L) == NULL) REQUIRE(start_quietly(L, &any_port, false) == TYCHO_OK, "cannot restart");
    check_and_close(L);
}

static const Session *session;

static void try_session(void) {
    Link *link = &link_to_server;
    lua_State *L = open_state();
    refusals_begin();
    bool is_open = open_websocket(link, L), has_failed = false;
    if (!is_open) require_excuse(link, "the handshake");
    for (const Step *step = session->steps; is_open && !link->is_closed && step->method != NULL; step++) {
        // What follows a failure may depend on it, so any answer will do.
        if (take_step(link, step) || has_failed) continue;
        require_excuse(link, step->method);
        has_failed = true;
    }
    link_close(link);
    check_and_close(L);
}

// This thread is the one that pauses, so it sends every request first. Any one of them may fail, so two can resume.
static void try_pause(void) {
    static const Step steps[] = {
        {"Debugger.enable", "", ""},
        {"Debugger.setBreakpointByUrl", "'url':'program','lineNumber':1,'condition':'object'", ""},
        {"Runtime.evaluate", "'expression':'watch {}'", ""},
        {"Runtime.getProperties", "'objectId':'scope:0:2:0'", ""},
        {"Debugger.evaluateOnCallFrame", "'callFrameId':'2:0','expression':'type(object)'", ""},
        {"Debugger.stepOut", "", ""},
        {"Runtime.getHeapUsage", "", ""},
        {"Debugger.disable", "", ""},
        {"Debugger.disable", "", ""},
    };
    enum { STEP_COUNT = sizeof steps / sizeof *steps };
    Link *link = &link_to_server;
    lua_State *L = open_state();
    REQUIRE(open_websocket(link, L), "the client is not let in");
    refusals_begin();
    for (int index = 0; index < STEP_COUNT; index++) send_step(link, &steps[index], index);
    bool has_evaluated = false;
    for (int reply_count = 0; reply_count < STEP_COUNT && link_read_message(link);) {
        reply_count += strncmp(link->text, "{\"id\":", 6) == 0;
        has_evaluated |= holds(link, "\"value\":\"table\"");
    }
    REQUIRE(has_evaluated || refusals_count() > 0, "nothing was evaluated in the frame");
    link_close(link);
    check_and_close(L);
}

enum { SESSION_COUNT = sizeof sessions / sizeof *sessions, ROUTE_COUNT = sizeof routes / sizeof *routes };

static void require_a_step_for(const Domain *domain, const Method *method) {
    char name[64];
    snprintf(name, sizeof name, "%s.%s", domain->name, method->name);
    for (size_t index = 0; index < SESSION_COUNT; index++) {
        for (const Step *step = sessions[index].steps; step->method != NULL; step++) {
            if (strcmp(step->method, name) == 0) return;
        }
    }
    REQUIRE(false, "no session calls %s", name);
}

int main(void) {
    for (const Domain *const *domain = all_domains; *domain != NULL; domain++) {
        for (const Method *method = (*domain)->methods; method->name != NULL; method++) {
            require_a_step_for(*domain, method);
        }
    }
    refusals_try_each("starting", REFUSE_MALLOC | REFUSE_THREAD, try_starting);
    refusals_try_each("a pause", REFUSE_MALLOC | REFUSE_LUA, try_pause);
    for (route = routes; route < routes + ROUTE_COUNT; route++)
        refusals_try_each(route->path, REFUSE_MALLOC, try_route);
    for (session = sessions; session < sessions + SESSION_COUNT; session++) {
        refusals_try_each(session->name, session->kinds, try_session);
    }
}
