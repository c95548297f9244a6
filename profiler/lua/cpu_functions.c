// The Lua module's CPU recordings and profiles.
//
// Thread: the VM thread.
// Invariants:
//   - A profile that Lua holds is out of the host's list, so that Tycho_DeleteAllCpuProfiles cannot free it.
//   - What can run out of memory comes before a recording starts or stops, so a call that raises has done neither.
#include "base/clock.h"
#include "profiler/cpu/cpu_profiler.h"
#include "profiler/lua/arguments.h"
#include "profiler/lua/handle.h"
#include "profiler/lua/module.h"
#include "profiler/output/stream.h"

#include <string.h>

// In the registry: each finished profile as a weak key, with a number that gives their order; and by title, the
// coroutines that recordings are limited to.
#define FINISHED_PROFILES "tycho.profiler.finished"
#define ANCHORED_COROUTINES "tycho.profiler.coroutines"

static const HandleType profile_type;

static void push_summary(lua_State *L, const void *profile) {
    const TychoCpuSummary *summary = Tycho_GetCpuSummary(profile);
    lua_newtable(L);
    results_set_text(L, "title", summary->title);
    results_set_integer(L, "start_us", summary->start_microseconds);
    results_set_integer(L, "end_us", summary->end_microseconds);
    results_set_integer(L, "interval_us", summary->interval_microseconds);
    results_set_count(L, "ticks", summary->tick_count);
    results_set_count(L, "samples", summary->sample_count);
    results_set_count(L, "dropped_ticks", summary->dropped_tick_count);
    results_set_count(L, "dropped_events", summary->dropped_event_count);
}

static void push_lines(lua_State *L, const TychoLineTicks *lines, uint32_t count) {
    lua_newtable(L);
    for (const TychoLineTicks *line = lines; line < lines + count; line++) {
        lua_newtable(L);
        results_set_integer(L, "line", line->line);
        results_set_count(L, "ticks", line->ticks);
        results_set_integer(L, "us", line->microseconds);
        results_append(L);
    }
}

static void push_nodes(lua_State *L, const void *profile) {
    lua_newtable(L);
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        results_push_function(L, node->frame);
        if (node->calling_line > 0) results_set_integer(L, "calling_line", node->calling_line);
        results_set_count(L, "self_ticks", node->self_ticks);
        results_set_count(L, "total_ticks", node->total_ticks);
        results_set_integer(L, "self_us", node->self_microseconds);
        results_set_integer(L, "self_cpu_us", node->self_cpu_microseconds);
        results_set_integer(L, "total_us", node->total_microseconds);
        results_set_text(L, "deoptimize_reason", node->deoptimize_reason);
        push_lines(L, node->lines, node->line_count);
        lua_setfield(L, -2, "lines");
        push_lines(L, node->caller_lines, node->caller_line_count);
        lua_setfield(L, -2, "caller_lines");
        results_append_node(L, id, node->parent_id);
    }
}

static void push_samples(lua_State *L, const void *profile) {
    lua_newtable(L);
    const TychoCpuSample *sample;
    for (size_t i = 0; (sample = Tycho_GetCpuSample(profile, i)) != NULL; i++) {
        lua_newtable(L);
        results_set_integer(L, "time_us", sample->microseconds);
        results_set_integer(L, "node_id", sample->node_id);
        results_set_integer(L, "line", sample->line);
        results_append(L);
    }
}

static void push_cache_sites(lua_State *L, const void *profile) {
    lua_newtable(L);
    const TychoCacheSite *site;
    for (size_t i = 0; (site = Tycho_GetCacheSite(profile, i)) != NULL; i++) {
        results_push_function(L, site->frame);
        results_set_integer(L, "line", site->line);
        results_set_text(L, "reason", site->reason);
        results_set_boolean(L, "gave_up", site->gave_up);
        results_set_count(L, "count", site->count);
        results_append(L);
    }
}

static int profile_summary(lua_State *L) {
    return handle_read(L, &profile_type, push_summary);
}
static int profile_nodes(lua_State *L) {
    return handle_read(L, &profile_type, push_nodes);
}
static int profile_samples(lua_State *L) {
    return handle_read(L, &profile_type, push_samples);
}
static int profile_cache_sites(lua_State *L) {
    return handle_read(L, &profile_type, push_cache_sites);
}

static int profile_save(lua_State *L) {
    const char *path = handle_check_text_after(L, &profile_type);
    return results_from_status(L, Tycho_SaveCpuProfile(handle_check(L, &profile_type)->object, path));
}

static int profile_report(lua_State *L) {
    const TychoCpuProfile *profile = handle_check(L, &profile_type)->object;
    SinkMemory text = {0};
    return handle_return_text(L, Tycho_DumpCpuReport(profile, arguments_optional_top(L, 2), stream_collect, &text),
                              &text);
}

static void destroy_profile(void *profile) {
    Tycho_DeleteCpuProfile(profile);
}

static const luaL_Reg profile_methods[] = {
    {"save", profile_save},
    {"report", profile_report},
    {"summary", profile_summary},
    {"nodes", profile_nodes},
    {"samples", profile_samples},
    {"cache_sites", profile_cache_sites},
    {NULL, NULL},
};

static const HandleType profile_type = {"tycho.CpuProfile", profile_methods, destroy_profile};

// Keeps the coroutine among the options at index 2 alive, so that no other takes its address.
static TychoStatus start_for_coroutine(lua_State *L, const char *title, const TychoCpuOptions *options) {
    enum { COROUTINE = 3, ANCHORS, TITLE, PREVIOUS };
    lua_getfield(L, 2, "coroutine");
    luaL_getsubtable(L, LUA_REGISTRYINDEX, ANCHORED_COROUTINES);
    lua_pushstring(L, title);
    lua_pushvalue(L, TITLE);
    lua_rawget(L, ANCHORS);
    lua_pushvalue(L, TITLE);
    lua_pushvalue(L, COROUTINE);
    lua_rawset(L, ANCHORS);
    TychoStatus status = Tycho_StartProfiling(L, title, options);
    if (status != TYCHO_OK) {
        lua_settop(L, PREVIOUS);
        lua_rawset(L, ANCHORS);
    }
    return status;
}

// Searches the table at `index`, because making a Lua string of `title` could run out of memory.
static void release_coroutine(lua_State *L, int index, const char *title) {
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING || strcmp(lua_tostring(L, -2), title) != 0) continue;
        lua_pushvalue(L, -2);
        lua_pushnil(L);
        lua_rawset(L, index);
    }
}

static int start(lua_State *L) {
    static const OptionField fields[] = {
        {"interval_us", OPTION_UINT32, offsetof(TychoCpuOptions, interval_microseconds), 1, INT32_MAX},
        {"max_depth", OPTION_UINT32, offsetof(TychoCpuOptions, max_depth), 1, TYCHO_MAX_DEPTH},
        {"max_samples", OPTION_SIZE, offsetof(TychoCpuOptions, max_samples), 1, LUA_MAXINTEGER},
        {"coroutine", OPTION_COROUTINE, offsetof(TychoCpuOptions, coroutine), 0, 0},
        {"split_by_calling_line", OPTION_BOOLEAN, offsetof(TychoCpuOptions, split_by_calling_line), 0, 0},
        {"plain_names", OPTION_BOOLEAN, offsetof(TychoCpuOptions, plain_names), 0, 0},
        {"precise_timing", OPTION_BOOLEAN, offsetof(TychoCpuOptions, precise_timing), 0, 0},
        {"native", OPTION_BOOLEAN, offsetof(TychoCpuOptions, is_native), 0, 0},
        {0},
    };
    TychoCpuOptions options = {.size = sizeof options};
    const char *title = arguments_read_title_and_options(L, fields, &options);
    TychoStatus status =
        options.coroutine != NULL ? start_for_coroutine(L, title, &options) : Tycho_StartProfiling(L, title, &options);
    return results_from_recording(L, status, "CPU", title);
}

// The table is registered last, so that running out of memory cannot leave one that is not weak.
static void push_finished_profiles(lua_State *L) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, FINISHED_PROFILES) == LUA_TTABLE) return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_newtable(L);
    results_set_text(L, "__mode", "k");
    lua_setmetatable(L, -2);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, FINISHED_PROFILES);
}

static int stop(lua_State *L) {
    enum { ANCHORS = 2, FINISHED, HANDLE };
    const char *title = arguments_optional_text(L, 1);
    lua_settop(L, 1);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, ANCHORED_COROUTINES);
    push_finished_profiles(L);
    Handle *handle = handle_push(L, &profile_type);
    lua_pushvalue(L, HANDLE);
    lua_pushinteger(L, clock_now_nanoseconds());
    lua_rawset(L, FINISHED);

    TychoCpuProfile *profile;
    results_from_recording(L, Tycho_StopProfiling(L, title, &profile), "CPU", title);
    cpu_profiler_hide_from_host(profile);
    handle->object = profile;
    const TychoCpuSummary *summary = Tycho_GetCpuSummary(profile);
    release_coroutine(L, ANCHORS, summary->title);
    lua_settop(L, HANDLE);
    handle_add_pressure(L, summary->node_count * sizeof(TychoCpuNode) + summary->sample_count * sizeof(TychoCpuSample));
    return 1;
}

// Whether the profile at `index` stopped later than `time`, by the table of finished profiles at index 1.
static bool is_later(lua_State *L, int index, lua_Integer time) {
    lua_pushvalue(L, index);
    lua_rawget(L, 1);
    lua_Integer own_time = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return own_time > time;
}

static int profiles(lua_State *L) {
    lua_settop(L, 0);
    push_finished_profiles(L);
    lua_newtable(L);
    lua_Integer count = 0;
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
        const Handle *handle = luaL_checkudata(L, 3, profile_type.name);
        if (handle->is_deleted || handle->object == NULL) continue;
        lua_Integer place = ++count;
        for (; lua_rawgeti(L, 2, place - 1) != LUA_TNIL && is_later(L, -1, lua_tointeger(L, 4)); place--) {
            lua_rawseti(L, 2, place);
        }
        lua_copy(L, 3, -1);
        lua_rawseti(L, 2, place);
    }
    return 1;
}

static int delete_profiles(lua_State *L) {
    push_finished_profiles(L);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) handle_delete(luaL_checkudata(L, -2, profile_type.name));
    return 0;
}

static int collect_sample(lua_State *L) {
    return results_from_recording(L, Tycho_CollectSample(L), "CPU", "");
}

static int set_idle(lua_State *L) {
    luaL_checktype(L, 1, LUA_TBOOLEAN);
    return results_from_status(L, Tycho_SetIdle(L, lua_toboolean(L, 1)));
}

static int set_base_interval(lua_State *L) {
    lua_Integer microseconds = luaL_checkinteger(L, 1);
    luaL_argcheck(L, microseconds >= 1 && microseconds <= INT32_MAX, 1, "the interval must be from 1 to 2147483647");
    return results_from_status(L, Tycho_SetBaseInterval(L, (uint32_t)microseconds));
}

static int sampler_interval(lua_State *L) {
    lua_pushinteger(L, Tycho_GetSamplerInterval(L));
    return 1;
}

static int set_code_logging(lua_State *L) {
    static const char *const modes[] = {[TYCHO_LOGGING_LAZY] = "lazy", [TYCHO_LOGGING_EAGER] = "eager", NULL};
    return results_from_status(L, Tycho_SetCodeLogging(L, (TychoCodeLogging)luaL_checkoption(L, 1, NULL, modes)));
}

const luaL_Reg lua_module_cpu_functions[] = {
    {"start", start},
    {"stop", stop},
    {"profiles", profiles},
    {"delete_profiles", delete_profiles},
    {"collect_sample", collect_sample},
    {"set_idle", set_idle},
    {"set_base_interval", set_base_interval},
    {"sampler_interval", sampler_interval},
    {"set_code_logging", set_code_logging},
    {NULL, NULL},
};
