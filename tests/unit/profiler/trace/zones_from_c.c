// Zones, as a host opens them.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

static lua_State *L;
static TychoTracer *tracer;

// Like an engine that keeps only the main thread, these ignore the coroutine that they are given.
static int begin_pass(lua_State *thread) {
    (void)thread;
    cr_expect_eq(Tycho_BeginZone(L, "pass"), TYCHO_OK);
    return 0;
}

static int end_pass(lua_State *thread) {
    (void)thread;
    cr_expect_eq(Tycho_EndZone(L, "pass"), TYCHO_OK);
    return 0;
}

static int fail_in_zone(lua_State *thread) {
    Tycho_BeginZone(thread, "doomed");
    return luaL_error(thread, "no");
}

static void set_up(void) {
    L = luaL_newstate();
    luaL_openlibs(L);
    lua_gc(L, LUA_GCSTOP);
    lua_register(L, "begin_pass", begin_pass);
    lua_register(L, "end_pass", end_pass);
    lua_register(L, "fail_in_zone", fail_in_zone);
    cr_assert_eq(luaL_dostring(L, "function draw() end "
                                  "function frame() begin_pass() draw() end_pass() draw() end "
                                  "function paused() begin_pass() coroutine.yield() end_pass() end"),
                 LUA_OK);
    cr_assert_eq(Tycho_CreateTracer(L, NULL, &tracer), TYCHO_OK);
    cr_assert_eq(Tycho_BeginFrame(tracer, NULL), TYCHO_OK);
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(zones_from_c, .init = set_up, .fini = tear_down);

static void call(const char *name) {
    lua_getglobal(L, name);
    lua_pcall(L, 0, 0, 0);
}

// Returns the entries as "depth:name", with a + after a later part of a zone.
static const char *end_frame(void) {
    static char outline[512];
    cr_assert_eq(Tycho_EndFrame(tracer, NULL), TYCHO_OK);
    const TychoTracedFrame *frame = Tycho_GetTracedFrame(tracer, 0);
    size_t used = 0;
    for (uint32_t i = 0; i < frame->entry_count; i++) {
        used += (size_t)snprintf(outline + used, sizeof outline - used, "%s%" PRIu32 ":%s%s", i > 0 ? " " : "",
                                 frame->entries[i].depth, frame->entries[i].function->name,
                                 frame->is_continued[i] ? "+" : "");
    }
    return outline;
}

Test(zones_from_c, the_hosts_zones_hold_its_calls_and_outlast_their_errors) {
    char name[] = "logic";
    Tycho_BeginZone(L, name);
    strcpy(name, "audio");
    call("fail_in_zone");
    call("draw");
    cr_expect_eq(Tycho_EndZone(L, NULL), TYCHO_OK);
    Tycho_BeginZone(L, name);
    cr_expect_str_eq(end_frame(), "0:logic 1:fail_in_zone 2:doomed 1:draw 0:audio");
    cr_expect_eq(Tycho_GetTracedFrame(tracer, 0)->entries[0].function->kind, TYCHO_FRAME_ZONE);
}

Test(zones_from_c, the_parts_of_a_zone_leave_no_gap) {
    call("frame");
    cr_assert_str_eq(end_frame(), "0:frame 1:begin_pass 2:pass 1:pass+ 2:draw 1:end_pass 2:pass+ 1:draw");
    const TychoTraceEntry *entries = Tycho_GetTracedFrame(tracer, 0)->entries;
    cr_expect_eq(entries[2].start_nanoseconds + entries[2].duration_nanoseconds, entries[3].start_nanoseconds);
    cr_expect_eq(entries[3].start_nanoseconds + entries[3].duration_nanoseconds, entries[6].start_nanoseconds);
}

Test(zones_from_c, a_zone_belongs_to_the_running_coroutine) {
    lua_State *thread = lua_newthread(L);
    int count;
    lua_getglobal(thread, "paused");
    cr_assert_eq(lua_resume(thread, L, 0, &count), LUA_YIELD);
    cr_expect_eq(Tycho_EndZone(thread, NULL), TYCHO_ERROR_NOT_PROFILING);
    call("draw");
    cr_assert_eq(lua_resume(thread, L, 0, &count), LUA_OK);
    cr_expect_str_eq(end_frame(), "0:paused 1:begin_pass 2:pass 1:pass+ 2:coroutine.yield 0:draw "
                                  "0:paused 1:pass 2:coroutine.yield 1:end_pass 2:pass+");
}

Test(zones_from_c, misuse_changes_nothing) {
    cr_expect_eq(Tycho_BeginZone(L, NULL), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_BeginZone(L, ""), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_EndZone(L, NULL), TYCHO_ERROR_NOT_PROFILING);
    Tycho_BeginZone(L, "left open");
    cr_expect_eq(Tycho_EndZone(L, "another"), TYCHO_ERROR_NOT_PROFILING);
    call("draw");
    cr_expect_str_eq(end_frame(), "0:left open 1:draw");
    cr_expect_eq(Tycho_EndZone(L, NULL), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_eq(Tycho_BeginZone(L, "between"), TYCHO_ERROR_NOT_PROFILING);

    lua_State *bare = luaL_newstate();
    cr_expect_eq(Tycho_BeginZone(bare, "no tracer"), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_eq(Tycho_EndZone(bare, NULL), TYCHO_ERROR_NOT_PROFILING);
    lua_close(bare);
}

static void begin_small_frame(uint32_t entries) {
    Tycho_DeleteTracer(tracer);
    TychoTracerOptions options = {sizeof options, .entries = entries};
    cr_assert_eq(Tycho_CreateTracer(L, &options, &tracer), TYCHO_OK);
    cr_assert_eq(Tycho_BeginFrame(tracer, NULL), TYCHO_OK);
}

Test(zones_from_c, they_still_show_after_the_calls_have_filled_the_frame) {
    begin_small_frame(2);
    for (int count = 0; count < 3; count++) call("draw");
    Tycho_BeginZone(L, "render");
    call("frame");
    Tycho_EndZone(L, "render");
    Tycho_BeginZone(L, "audio");
    Tycho_EndZone(L, "audio");
    cr_expect_str_eq(end_frame(), "0:draw 0:draw 0:render 1:pass 0:audio");
    cr_expect_eq(Tycho_GetTracedFrame(tracer, 0)->dropped_entry_count, 6);
}

Test(zones_from_c, their_own_room_ends_too) {
    enum { ROOM = 1 + 1024, ZONE_COUNT = 2000 };
    begin_small_frame(1);
    for (int count = 0; count < ZONE_COUNT; count++) Tycho_BeginZone(L, "deep");
    for (int count = 0; count < ZONE_COUNT; count++) cr_assert_eq(Tycho_EndZone(L, NULL), TYCHO_OK);
    cr_expect_eq(Tycho_EndZone(L, NULL), TYCHO_ERROR_NOT_PROFILING);
    cr_assert_eq(Tycho_EndFrame(tracer, NULL), TYCHO_OK);
    cr_expect_eq(Tycho_GetTracedFrame(tracer, 0)->entry_count, ROOM);
    cr_expect_eq(Tycho_GetTracedFrame(tracer, 0)->dropped_entry_count, ZONE_COUNT - ROOM);
}
