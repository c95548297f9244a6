// The module `tycho.profiler`, short of the state's memory and of the profiler's. A call that fails raises an error
// that says why, has done nothing, and works when it is made again.
#include "tests/no_memory/profiler/trials.h"

#include "lualib.h"

static const char *script;

static int call_arguments(lua_State *L, int count) {
    for (int index = 1; index <= count; index++) lua_pushvalue(L, index);
    return lua_pcall(L, count - 1, 1, 0);
}

// try(function, ...) calls the function under refusals. Returns its result, or nothing if it failed as it should.
static int try(lua_State *L) {
    long refused_before = refusals_count();
    refusals_begin();
    int status = call_arguments(L, lua_gettop(L));
    refusals_end();
    if (status == LUA_OK) return 1;
    const char *message = lua_tostring(L, -1);
    bool says_why = strstr(message, "not enough memory") != NULL || strstr(message, "cannot start a thread") != NULL;
    REQUIRE(says_why && refusals_count() > refused_before, "%s", message);
    lua_pop(L, 1);
    return 0;
}

// insist(function, ...) is like `try`, but calls it again after a failure.
static int insist(lua_State *L) {
    REQUIRE(try(L) == 1 || call_arguments(L, lua_gettop(L)) == LUA_OK, "a second try gave: %s", lua_tostring(L, -1));
    return 1;
}

static void run_script(void) {
    lua_State *L = refusals_new_small_state();
    lua_register(L, "try", try);
    lua_register(L, "insist", insist);
    lua_pushcfunction(L, insist);
    lua_pushcfunction(L, luaopen_tycho_profiler);
    lua_call(L, 1, 1);
    lua_setglobal(L, "profiler");
    lua_newthread(L);
    lua_setglobal(L, "thread");
    capture_stderr();
    run_chunk(L, script);
    lua_close(L);
    release_stderr();
    empty_folder();
}

static void try_script(const char *name, RefusalKinds kinds, const char *source) {
    script = source;
    refusals_try_each(name, kinds, run_script);
}

void try_lua_module(void) {
    try_script("CPU profiles in Lua", REFUSE_MALLOC | REFUSE_LUA | REFUSE_THREAD,
               "insist(profiler.set_base_interval, 2) insist(profiler.set_idle, false) "
               "insist(profiler.start, 'title', {interval_us = 2e9, coroutine = thread}) "
               "insist(profiler.collect_sample) "
               "local profile = insist(profiler.stop) "
               "assert(profiler.sampler_interval() == 0 and insist(profile.summary, profile).ticks == 1) "
               "assert(insist(profile.nodes, profile)[1].total_ticks == 1 and #insist(profile.samples, profile) == 1) "
               "assert(insist(profile.cache_sites, profile) and #insist(profile.report, profile) > 0) "
               "insist(profile.save, profile, 'a.folded') "
               "local listed = insist(profiler.profiles) assert(#listed == 1 and listed[1] == profile) "
               // Neither the profile nor the coroutine is held any longer.
               "local weak = setmetatable({profile, thread}, {__mode = 'v'}) profile, listed, thread = nil "
               "collectgarbage() collectgarbage() assert(next(weak) == nil)");
    try_script("heap profiles in Lua", REFUSE_MALLOC | REFUSE_LUA,
               "insist(profiler.set_tag, 'tag') assert(insist(profiler.tag) == 'tag') "
               "insist(profiler.start_heap, 'title', {interval_bytes = 1}) insist(profiler.clear_heap) "
               "local kept = {} "
               "local profile = insist(profiler.stop_heap) assert(not pcall(profiler.read_heap)) "
               "assert(insist(profile.summary, profile).allocations > 0 and #insist(profile.report, profile) > 0) "
               "assert(insist(profile.nodes, profile)[1].name == '(root)' and #insist(profile.sites, profile) > 0) "
               "insist(profile.samples, profile)");
    try_script("tracers and shots in Lua", REFUSE_MALLOC | REFUSE_LUA | REFUSE_THREAD,
               "local trace = insist(profiler.tracer, {entries = 4, annotation_bytes = 8}) "
               "insist(trace.begin_frame, trace, 1) assert(insist(trace.annotate, trace, 2)) "
               "local is_kept = try(trace.end_frame, trace) "
               "if trace:annotate('open') then is_kept = trace:end_frame() end "
               "assert(#insist(trace.frames, trace) == (is_kept and 1 or 0) and #insist(trace.report, trace) > 0) "
               "insist(trace.save, trace, 'a.json') insist(profiler.stackshot) insist(trace.delete, trace)");
    // What is made this late never has its own finalizer called.
    try_script("a profile made as the state closes", REFUSE_LUA,
               "profiler.start() last = setmetatable({}, {__gc = function() insist(profiler.stop) end})");
}
