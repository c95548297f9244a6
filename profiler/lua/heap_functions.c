// The Lua module's heap recordings and profiles, allocation tags and snapshots.
//
// Thread: the VM thread.
#include "profiler/lua/arguments.h"
#include "profiler/lua/handle.h"
#include "profiler/lua/module.h"
#include "profiler/output/stream.h"

static const HandleType profile_type;

static const char *const memory_names[] = {
    [TYCHO_MEMORY_LUA] = "lua", [TYCHO_MEMORY_NATIVE] = "native", [TYCHO_MEMORY_EXTERNAL] = "external"};

static void set_counts(lua_State *L, const TychoHeapCounts *counts) {
    results_set_count(L, "allocations", counts->allocations);
    results_set_count(L, "frees", counts->frees);
    results_set_count(L, "allocated_bytes", counts->allocated_bytes);
    results_set_count(L, "live_bytes", counts->live_bytes);
}

static void set_part(lua_State *L, TychoMemoryKind memory, const TychoHeapCounts *counts) {
    lua_newtable(L);
    set_counts(L, counts);
    lua_setfield(L, -2, memory_names[memory]);
}

static void push_summary(lua_State *L, const void *profile) {
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    lua_newtable(L);
    results_set_text(L, "title", summary->title);
    results_set_integer(L, "start_us", summary->start_microseconds);
    results_set_integer(L, "end_us", summary->end_microseconds);
    results_set_count(L, "interval_bytes", summary->interval_bytes);
    results_set_boolean(L, "allocated", summary->shows_allocated);
    results_set_count(L, "unique_stacks", summary->unique_stack_count);
    results_set_count(L, "dropped_stacks", summary->dropped_stack_count);
    results_set_count(L, "lost_samples", summary->lost_sample_count);
    results_set_boolean(L, "peak", summary->shows_peak);
    results_set_boolean(L, "native", summary->is_native);
    if (summary->shows_peak) {
        results_set_integer(L, "peak_us", summary->peak_microseconds);
        results_set_count(L, "peak_bytes", summary->peak_bytes);
    }
    set_counts(L, &summary->total);
    lua_newtable(L);
    set_part(L, TYCHO_MEMORY_LUA, &summary->lua);
    set_part(L, TYCHO_MEMORY_NATIVE, &summary->native);
    set_part(L, TYCHO_MEMORY_EXTERNAL, &summary->external);
    lua_setfield(L, -2, "by_memory");
}

static void push_nodes(lua_State *L, const void *profile) {
    lua_newtable(L);
    const TychoHeapNode *node;
    for (uint32_t id = 1; (node = Tycho_GetHeapNode(profile, id)) != NULL; id++) {
        results_push_function(L, node->frame);
        results_set_boolean(L, "is_builtin", node->is_builtin);
        results_set_count(L, "self_bytes", node->self_bytes);
        results_set_count(L, "total_bytes", node->total_bytes);
        set_counts(L, &node->self);
        results_append_node(L, id, node->parent_id);
    }
}

static void push_samples(lua_State *L, const void *profile) {
    lua_newtable(L);
    const TychoHeapSample *sample;
    for (size_t i = 0; (sample = Tycho_GetHeapSample(profile, i)) != NULL; i++) {
        lua_newtable(L);
        results_set_count(L, "ordinal", sample->ordinal);
        results_set_integer(L, "node_id", sample->node_id);
        results_set_count(L, "bytes", sample->bytes);
        results_set_count(L, "scaled_bytes", sample->scaled_bytes);
        results_set_text(L, "memory", memory_names[sample->memory]);
        results_append(L);
    }
}

static void push_sites(lua_State *L, const void *profile) {
    lua_newtable(L);
    const TychoAllocationSite *site;
    for (size_t i = 0; (site = Tycho_GetAllocationSite(profile, i)) != NULL; i++) {
        lua_newtable(L);
        results_set_text(L, "tag", site->tag);
        results_set_text(L, "memory", memory_names[site->memory]);
        results_set_integer(L, "node_id", site->node_id);
        set_counts(L, &site->counts);
        results_set_stack(L, site->stack);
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
static int profile_sites(lua_State *L) {
    return handle_read(L, &profile_type, push_sites);
}

static int profile_save(lua_State *L) {
    const char *path = handle_check_text_after(L, &profile_type);
    return results_from_status(L, Tycho_SaveHeapProfile(handle_check(L, &profile_type)->object, path));
}

static int profile_report(lua_State *L) {
    const TychoHeapProfile *profile = handle_check(L, &profile_type)->object;
    SinkMemory text = {0};
    TychoAllocationReportOptions options = {
        .size = sizeof options, .top = arguments_optional_top(L, 2), .dumper = stream_collect, .data = &text};
    return handle_return_text(L, Tycho_DumpAllocationReport(profile, &options), &text);
}

static void destroy_profile(void *profile) {
    Tycho_DeleteHeapProfile(profile);
}

static const luaL_Reg profile_methods[] = {
    {"save", profile_save},
    {"report", profile_report},
    {"summary", profile_summary},
    {"nodes", profile_nodes},
    {"samples", profile_samples},
    {"sites", profile_sites},
    {NULL, NULL},
};

static const HandleType profile_type = {"tycho.HeapProfile", profile_methods, destroy_profile};

static int start_heap(lua_State *L) {
    static const OptionField fields[] = {
        {"interval_bytes", OPTION_UINT64, offsetof(TychoHeapOptions, interval_bytes), 1, LUA_MAXINTEGER},
        {"max_depth", OPTION_UINT32, offsetof(TychoHeapOptions, max_depth), 1, TYCHO_MAX_DEPTH},
        {"stack_table_size", OPTION_UINT32, offsetof(TychoHeapOptions, stack_table_size), 1, INT32_MAX},
        {"seed", OPTION_UINT64, offsetof(TychoHeapOptions, seed), 1, LUA_MAXINTEGER},
        {"allocated", OPTION_BOOLEAN, offsetof(TychoHeapOptions, shows_allocated), 0, 0},
        {"peak", OPTION_BOOLEAN, offsetof(TychoHeapOptions, shows_peak), 0, 0},
        {"native", OPTION_BOOLEAN, offsetof(TychoHeapOptions, is_native), 0, 0},
        {0},
    };
    TychoHeapOptions options = {.size = sizeof options};
    const char *title = arguments_read_title_and_options(L, fields, &options);
    if (options.shows_peak && options.shows_allocated)
        return luaL_error(L, "options 'peak' and 'allocated' cannot be used together");
    return results_from_recording(L, Tycho_StartHeapProfiling(L, title, &options), "heap", title);
}

// The handle is allocated after the profile is made, so that the profile does not count it. The recording stops last,
// so that a call that runs out of memory can be tried again.
static int return_profile(lua_State *L, bool stops) {
    const char *title = arguments_optional_text(L, 1);
    TychoHeapProfile *profile;
    results_from_recording(L, Tycho_ReadHeapProfile(L, title, &profile), "heap", title);
    handle_push_holding(L, &profile_type, profile);
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    if (stops) Tycho_StopHeapProfiling(L, summary->title, NULL);
    handle_add_pressure(L, summary->node_count * sizeof(TychoHeapNode) +
                               summary->sample_count * sizeof(TychoHeapSample) +
                               summary->site_count * sizeof(TychoAllocationSite));
    return 1;
}

static int read_heap(lua_State *L) {
    return return_profile(L, false);
}
static int stop_heap(lua_State *L) {
    return return_profile(L, true);
}

static int clear_heap(lua_State *L) {
    const char *title = arguments_optional_text(L, 1);
    return results_from_recording(L, Tycho_ClearHeapProfiling(L, title), "heap", title);
}

static int tag(lua_State *L) {
    lua_pushstring(L, Tycho_GetAllocationTag(L));
    return 1;
}

static int set_tag(lua_State *L) {
    const char *text = arguments_optional_text(L, 1);
    lua_pushstring(L, Tycho_GetAllocationTag(L));
    results_from_status(L, Tycho_SetAllocationTag(L, text));
    lua_pop(L, 1);
    return 1;
}

static int snapshot(lua_State *L) {
    return results_from_status(L, Tycho_SaveHeapSnapshot(L, arguments_check_text(L, 1)));
}

const luaL_Reg lua_module_heap_functions[] = {
    {"start_heap", start_heap},
    {"read_heap", read_heap},
    {"stop_heap", stop_heap},
    {"clear_heap", clear_heap},
    {"tag", tag},
    {"set_tag", set_tag},
    {"snapshot", snapshot},
    {NULL, NULL},
};
