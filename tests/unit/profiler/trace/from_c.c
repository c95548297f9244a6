// The tracer, stack shots and the reports, as a host uses them.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include "profiler/formats/formats.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static lua_State *L;
static TychoTracer *tracer;
static SinkMemory text;

static void set_up(void) {
    L = luaL_newstate();
    luaL_openlibs(L);
    Tycho_PreloadModules(L);
    lua_gc(L, LUA_GCSTOP);
    cr_assert_eq(Tycho_CreateTracer(L, NULL, &tracer), TYCHO_OK);
}

static void tear_down(void) {
    if (L != NULL) lua_close(L);
    free(text.bytes);
}

TestSuite(from_c, .init = set_up, .fini = tear_down);

static void run(const char *code) {
    cr_assert(luaL_loadbuffer(L, code, strlen(code), "=test") == LUA_OK && lua_pcall(L, 0, 0, 0) == LUA_OK, "%s",
              lua_tostring(L, -1));
}

// Traces a call of the global `frame`, and returns its entries as "depth:name", with spaces between.
static const char *trace_frame(void) {
    static char outline[512];
    lua_getglobal(L, "frame");
    cr_assert_eq(Tycho_BeginFrame(tracer, NULL), TYCHO_OK);
    lua_pcall(L, 0, 0, 0);
    lua_getglobal(L, "after");
    lua_pcall(L, 0, 0, 0);
    cr_assert_eq(Tycho_EndFrame(tracer, NULL), TYCHO_OK);
    const TychoTracedFrame *frame = Tycho_GetTracedFrame(tracer, 0);
    size_t used = 0;
    for (uint32_t i = 0; i < frame->entry_count; i++) {
        used += (size_t)snprintf(outline + used, sizeof outline - used, "%s%" PRIu32 ":%s", i > 0 ? " " : "",
                                 frame->entries[i].depth, frame->entries[i].function->name);
    }
    return outline;
}

Test(from_c, an_error_that_reaches_the_host_closes_every_call) {
    run("local function inner() error 'no' end  function frame() inner() end  function after() end");
    cr_expect_str_eq(trace_frame(), "0:frame 1:inner 2:error 0:after");
}

static int continue_pause(lua_State *state, int status, lua_KContext context) {
    (void)status, (void)context;
    lua_getglobal(state, "after");
    lua_call(state, 0, 0);
    return 0;
}

static int pause_once(lua_State *state) {
    return lua_yieldk(state, 0, 0, continue_pause);
}

static int drive(lua_State *state) {
    int count;
    lua_State *thread = lua_newthread(state);
    lua_getglobal(thread, "body");
    while (lua_resume(thread, state, 0, &count) == LUA_YIELD) continue;
    return 0;
}

Test(from_c, a_coroutine_that_c_resumes_and_continues_stays_balanced) {
    lua_register(L, "pause", pause_once);
    lua_register(L, "frame", drive);
    run("function body() pause() end  function after() end");
    cr_expect_str_eq(trace_frame(), "0:frame 1:body 2:pause 1:body 2:pause 3:after 0:after");
}

static int annotate(lua_State *state) {
    return (int)Tycho_Annotate(tracer, lua_tostring(state, 1));
}

Test(from_c, an_annotation_goes_on_the_running_c_function_or_the_frame) {
    lua_register(L, "note", annotate);
    Tycho_BeginFrame(tracer, "label");
    run("note 'inside'");
    Tycho_Annotate(tracer, "outside");
    double seconds;
    cr_assert_eq(Tycho_EndFrame(tracer, &seconds), TYCHO_OK);

    const TychoTracedFrame *frame = Tycho_GetTracedFrame(tracer, 0);
    cr_expect_float_eq(seconds * 1e9, (double)frame->duration_nanoseconds, 1);
    cr_assert_eq(frame->annotation_count, 2);
    cr_expect(frame->annotations[0].entry == NULL && strcmp(frame->annotations[0].text, "outside") == 0);
    cr_expect_str_eq(frame->annotations[1].entry->function->name, "note");
    cr_expect_null(Tycho_GetTracedFrame(tracer, 1));
}

Test(from_c, misuse_is_a_status) {
    TychoTracer *other = tracer;
    cr_expect_eq(Tycho_EndFrame(tracer, NULL), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_eq(Tycho_Annotate(tracer, "early"), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_eq(Tycho_BeginFrame(NULL, ""), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_CreateTracer(L, &(TychoTracerOptions){.frames = 1}, &other), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_null(other);
    TychoTracerOptions huge = {.size = sizeof huge, .entries = TYCHO_MAX_TRACED_ENTRIES + 1};
    cr_expect_eq(Tycho_CreateTracer(L, &huge, &other), TYCHO_ERROR_INVALID_ARGUMENT);
    TychoTraceReportOptions negative = {.size = sizeof negative, .percent_cutoff = -1};
    cr_expect_eq(Tycho_DumpTraceReport(tracer, &negative, stream_collect, &text), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_SaveTrace(tracer, NULL, NULL), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_SaveTrace(tracer, ".", NULL), TYCHO_ERROR_IO);
    cr_expect_str_eq(Tycho_GetSaveError(), "cannot write '.': Is a directory");
    cr_expect_eq(Tycho_SaveCpuProfile(NULL, "a"), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_TakeStackShot(L, NULL, NULL), TYCHO_ERROR_INVALID_ARGUMENT);
}

Test(from_c, a_tracer_may_be_deleted_or_closed_in_mid_frame) {
    TychoTracer *other;
    cr_assert_eq(Tycho_CreateTracer(L, NULL, &other), TYCHO_OK);
    Tycho_BeginFrame(other, NULL);
    Tycho_BeginFrame(tracer, NULL);
    Tycho_DeleteTracer(other);
    run("");
    Tycho_BeginFrame(tracer, NULL);
    cr_expect_eq(Tycho_GetTracedFrame(tracer, 0)->entry_count, 1);
}

static int take_shot(lua_State *state) {
    return (int)Tycho_TakeStackShot(state, "spawn",
                                    &(TychoStackShotOptions){sizeof(TychoStackShotOptions), .frames = 2, .top = 1});
}

Test(from_c, stack_shots_are_printed_when_the_state_closes) {
    cr_redirect_stderr();
    lua_register(L, "spawn", take_shot);
    run("local function often() spawn() end\n for _ = 1, 3 do often() end\n spawn()");
    lua_close(L);
    L = NULL;
    cr_expect_stderr_eq_str("Stack shot at spawn: 4 hits from 2 stacks\n"
                            "  #1  75.0%  (3)\n"
                            "        spawn [built in]\n"
                            "        often test:1\n");
}

Test(from_c, a_forked_child_starts_empty_and_does_not_wait_for_the_printing_thread) {
    cr_redirect_stderr();
    Tycho_BeginFrame(tracer, NULL);
    Tycho_EndFrame(tracer, NULL);
    Tycho_TakeStackShot(L, "parent", NULL);
    pid_t child = fork();
    if (child == 0) {
        bool is_empty = Tycho_GetTracedFrame(tracer, 0) == NULL;
        lua_close(L);
        _exit(is_empty ? 0 : 1);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    lua_close(L);
    L = NULL;
    cr_expect_stderr_eq_str("Stack shot at parent: 1 hit from 1 stack\n  #1  100.0%  (1)\n        (program)\n");
}

static void format_tag(void *data, const char *tag, char *out, size_t size) {
    (void)data;
    snprintf(out, size, "<%s>", tag);
}

static void format_size(void *data, uint64_t bytes, char *out, size_t size) {
    (void)data;
    snprintf(out, size, "%" PRIu64 " pages", bytes / 4096);
}

static bool give_up(void *data, const char *bytes, size_t length) {
    (void)data, (void)bytes, (void)length;
    return false;
}

Test(from_c, the_host_dumps_and_formats_the_allocation_report) {
    TychoHeapProfile *profile;
    Tycho_StartHeapProfiling(L, NULL, &(TychoHeapOptions){.size = sizeof(TychoHeapOptions), .interval_bytes = 1});
    Tycho_SetAllocationTag(L, "ui");
    run("kept = string.rep('x', 100 * 4096)");
    cr_assert_eq(Tycho_StopHeapProfiling(L, NULL, &profile), TYCHO_OK);

    TychoAllocationReportOptions options = {sizeof options, 1, stream_collect, format_tag, format_size, &text};
    cr_assert_eq(Tycho_DumpAllocationReport(profile, &options), TYCHO_OK);
    cr_expect_not_null(strstr(text.bytes, "  #1  100 pages live ("), "%s", text.bytes);
    cr_expect_not_null(strstr(text.bytes, ", tag <ui>\n      string.rep [built in]\n      (main chunk) test:1\n"));
    cr_expect_not_null(strstr(text.bytes, "\nTotal: 100 pages live, "));
    cr_expect_null(strstr(text.bytes, "#2"));
    options.dumper = give_up;
    cr_expect_eq(Tycho_DumpAllocationReport(profile, &options), TYCHO_ERROR_IO);
}

Test(from_c, deleting_all_profiles_leaves_those_that_lua_holds) {
    run("local profiler = require 'tycho.profiler'  profiler.start 'mine'  held = profiler.stop()");
    Tycho_DeleteAllCpuProfiles(L);
    run("assert(held:summary().title == 'mine')");
}
