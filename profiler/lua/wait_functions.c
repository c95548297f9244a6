// The Lua module's wait recordings and profiles.
//
// Thread: the VM thread.
#include "profiler/lua/arguments.h"
#include "profiler/lua/handle.h"
#include "profiler/lua/module.h"
#include "profiler/output/stream.h"

static const HandleType profile_type;

static void set_counts(lua_State *L, int64_t nanoseconds, uint64_t waits, uint64_t unfinished) {
    results_set_integer(L, "waited_ns", nanoseconds);
    results_set_count(L, "waits", waits);
    results_set_count(L, "unfinished", unfinished);
}

static void push_summary(lua_State *L, const void *profile) {
    const TychoWaitSummary *summary = Tycho_GetWaitSummary(profile);
    lua_newtable(L);
    results_set_text(L, "title", summary->title);
    results_set_integer(L, "start_us", summary->start_microseconds);
    results_set_integer(L, "end_us", summary->end_microseconds);
    results_set_count(L, "dropped_waits", summary->dropped_count);
    results_set_boolean(L, "sampled", summary->is_sampled);
    set_counts(L, summary->waited_nanoseconds, summary->wait_count, summary->unfinished_count);
}

static void push_sites(lua_State *L, const void *profile) {
    lua_newtable(L);
    const TychoWaitSite *site;
    for (size_t i = 0; (site = Tycho_GetWaitSite(profile, i)) != NULL; i++) {
        lua_newtable(L);
        set_counts(L, site->waited_nanoseconds, site->wait_count, site->unfinished_count);
        results_set_stack(L, site->stack);
        results_append(L);
    }
}

static int profile_summary(lua_State *L) {
    return handle_read(L, &profile_type, push_summary);
}
static int profile_sites(lua_State *L) {
    return handle_read(L, &profile_type, push_sites);
}

static int profile_save(lua_State *L) {
    const char *path = handle_check_text_after(L, &profile_type);
    return results_from_status(L, Tycho_SaveWaitProfile(handle_check(L, &profile_type)->object, path));
}

static int profile_report(lua_State *L) {
    const TychoWaitProfile *profile = handle_check(L, &profile_type)->object;
    SinkMemory text = {0};
    uint32_t top = arguments_optional_top(L, 2);
    return handle_return_text(L, Tycho_DumpWaitReport(profile, top, stream_collect, &text), &text);
}

static void destroy_profile(void *profile) {
    Tycho_DeleteWaitProfile(profile);
}

static const luaL_Reg profile_methods[] = {
    {"save", profile_save}, {"report", profile_report}, {"summary", profile_summary}, {"sites", profile_sites},
    {NULL, NULL},
};

static const HandleType profile_type = {"tycho.WaitProfile", profile_methods, destroy_profile};

static int start_wait(lua_State *L) {
    static const OptionField fields[] = {
        {"finished_only", OPTION_BOOLEAN, offsetof(TychoWaitOptions, finished_only), 0, 0},
        {0},
    };
    TychoWaitOptions options = {.size = sizeof options};
    const char *title = arguments_read_title_and_options(L, fields, &options);
    return results_from_recording(L, Tycho_StartWaitProfiling(L, title, &options), "wait", title);
}

// The recording stops last, so that a call that runs out of memory can be tried again.
static int return_profile(lua_State *L, bool stops) {
    enum { USUAL_DEPTH = 8 };
    const char *title = arguments_optional_text(L, 1);
    TychoWaitProfile *profile;
    results_from_recording(L, Tycho_ReadWaitProfile(L, title, &profile), "wait", title);
    handle_push_holding(L, &profile_type, profile);
    const TychoWaitSummary *summary = Tycho_GetWaitSummary(profile);
    if (stops) Tycho_StopWaitProfiling(L, summary->title, NULL);
    handle_add_pressure(L, summary->site_count * (sizeof(TychoWaitSite) + USUAL_DEPTH * sizeof(TychoStack)));
    return 1;
}

static int read_wait(lua_State *L) {
    return return_profile(L, false);
}
static int stop_wait(lua_State *L) {
    return return_profile(L, true);
}

const luaL_Reg lua_module_wait_functions[] = {
    {"start_wait", start_wait},
    {"read_wait", read_wait},
    {"stop_wait", stop_wait},
    {NULL, NULL},
};
