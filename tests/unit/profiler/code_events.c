// Code events, as a host's subscriber and a profile see them.
#include "profiler/state/profiler.h"
#include "tests/unit/profiler/cpu_support.h"

enum { MAX_FUNCTIONS = 20000 };

// A subscriber's own code map, which every event must agree with.
static struct {
    uint64_t last_id;
    size_t counts[TYCHO_CODE_REPORT_BUILTIN + 1];
    uintptr_t addresses[MAX_FUNCTIONS];
    const TychoFrame *frames[MAX_FUNCTIONS];
    size_t format_reports;
    size_t old_function_reports;
} seen;

static lua_State *L;

static void follow(void *data, const TychoCodeEvent *event) {
    cr_assert(data == &seen && event->id > seen.last_id && event->function_id < MAX_FUNCTIONS);
    seen.last_id = event->id;
    seen.counts[event->kind]++;
    uintptr_t *address = &seen.addresses[event->function_id];
    if (event->kind == TYCHO_CODE_REPORT_BUILTIN) {
        seen.format_reports += strcmp(event->frame->name, "string.format") == 0;
    } else if (event->kind == TYCHO_CODE_CREATE) {
        cr_assert(*address == 0 && event->bytes > 0);
        *address = event->address;
        seen.frames[event->function_id] = event->frame;
        seen.old_function_reports += strcmp(event->frame->name, "old") == 0;
    } else {
        cr_assert_eq(*address, event->kind == TYCHO_CODE_MOVE ? event->previous_address : event->address);
        cr_assert_eq(event->frame, seen.frames[event->function_id]);
        *address = event->kind == TYCHO_CODE_DELETE ? 0 : event->address;
    }
}

static void set_up(void) {
    L = support_new_state();
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(code_events, .init = set_up, .fini = tear_down, .timeout = 120);

Test(code_events, a_subscriber_first_hears_of_what_exists) {
    support_run(L, "function old() end");
    cr_assert_eq(Tycho_SubscribeToCodeEvents(L, follow, &seen), TYCHO_OK);
    cr_expect(seen.old_function_reports == 1 && seen.format_reports == 1);
    cr_assert_eq(Tycho_SubscribeToCodeEvents(L, NULL, NULL), TYCHO_OK);
    uint64_t last_id = seen.last_id;
    support_run(L, "function new() end");
    cr_expect_eq(seen.last_id, last_id);
}

Test(code_events, a_profile_stays_right_across_moves_and_deletes) {
    cr_assert_eq(Tycho_SubscribeToCodeEvents(L, follow, &seen), TYCHO_OK);
    const TychoCpuProfile *profile = support_record(
        L, (TychoCpuOptions){.split_by_calling_line = true},
        "local kept, padding = {}, ('x = x + 1 '):rep(20)\n"
        "for i = 1, 2000 do\n"
        "  kept[i] = load(('local function f%d()\\nsample() end return f%d, function() %s end'):format(i, i, padding))()\n"
        "  kept[i + 0.5] = load(padding)\n"
        "end\n"
        "kept[7]() kept[1000]() kept[7] = nil\n"
        "for key in pairs(kept) do if key % 10 ~= 0 then kept[key] = nil end end\n"
        "collectgarbage() collectgarbage() kept[1000]() kept[1990]()");
    cr_expect(seen.counts[TYCHO_CODE_MOVE] > 100 && seen.counts[TYCHO_CODE_DELETE] > 5000);
    const char *expected[] = {"(main chunk);f7;sample", "(main chunk);f1000;sample", "(main chunk);f1000;sample",
                              "(main chunk);f1990;sample"};
    for (size_t index = 0; index < 4; index++) {
        support_expect_sample(profile, index, expected[index]);
        cr_expect_eq(Tycho_GetCpuNode(profile, Tycho_GetCpuSample(profile, index)->node_id)->calling_line, 2);
    }
}

Test(code_events, a_line_that_meets_many_shapes_is_reported_with_its_reasons) {
    cr_assert_eq(Tycho_SubscribeToCodeEvents(L, follow, &seen), TYCHO_OK);
    const TychoCpuProfile *profile = support_record(
        L, (TychoCpuOptions){0},
        "local function steady(t) return t.x end\n"
        "local function varied(t)\n"
        "  return t.x\n"
        "end\n"
        "local shapes = {{x=1}, {a=1,x=1}, {b=1,x=1}, {c=1,x=1}, {d=1,x=1}, {e=1,x=1}, {f=1,x=1}, {g=1,x=1}}\n"
        "for i = 1, 2000 do steady(shapes[1]) varied(shapes[i % 8 + 1]) end\n"
        "varied(setmetatable({}, {__index = sample}))");
    cr_expect(seen.counts[TYCHO_CODE_DEOPTIMIZE] > 0 && seen.counts[TYCHO_CODE_DISABLE_OPTIMIZATION] > 0);
    bool has_given_up = false;
    const TychoCacheSite *site;
    for (size_t index = 0; (site = Tycho_GetCacheSite(profile, index)) != NULL; index++) {
        cr_expect_str_neq(site->frame->name, "steady");
        if (strcmp(site->frame->name, "varied") != 0) continue;
        cr_expect(site->line == 3 && site->count > 0 && site->reason[0] != '\0');
        has_given_up |= site->gave_up;
    }
    cr_expect(has_given_up);
    cr_expect_not_null(support_find(profile, "varied")->deoptimize_reason);
}

Test(code_events, lazy_logging_looks_up_only_what_is_sampled_and_eager_logging_everything) {
    support_run(L, "function before() end");
    support_start(L, "", (TychoCpuOptions){0});
    const FrameTable *frames = profiler_find(L)->frames;
    uint32_t count = frame_table_count(frames);
    support_run(L, "function lazily() end");
    cr_expect_eq(frame_table_count(frames), count);
    cr_assert_eq(Tycho_SetCodeLogging(L, TYCHO_LOGGING_EAGER), TYCHO_OK);
    cr_expect_geq(frame_table_count(frames), count + 2);
    support_run(L, "function eagerly() end");
    cr_expect_str_eq(frame_table_get(frames, frame_table_count(frames) - 1)->name, "eagerly");
    cr_expect_eq(Tycho_SetCodeLogging(L, (TychoCodeLogging)7), TYCHO_ERROR_INVALID_ARGUMENT);
}
