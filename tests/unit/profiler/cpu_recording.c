// The ring, the call tree and a recording, fed with made-up ticks and stacks.
#include "profiler/cpu/recording.h"

#include "tests/unit/profiler/cpu_support.h"

static FrameTable *frames;
static FrameId outer, parse, render, native;
static Record record;
static bool has_slept = true;

static FrameId add_function(const char *name, int line) {
    return frame_table_add_lua(frames, &(FunctionDescription){0, name, "@app.lua", 8, .line = line});
}

static void set_up(void) {
    frames = frame_table_create();
    outer = add_function("outer", 1);
    parse = add_function("parse", 10);
    render = add_function("render", 20);
    native = frame_table_add_native(frames, "io.read");
}

static void tear_down(void) {
    frame_table_release(frames);
}

TestSuite(cpu_recording, .init = set_up, .fini = tear_down);

static CpuRecording *begin(size_t max_samples) {
    CpuRecording *recording =
        recording_create(frames, NULL, &(TychoCpuOptions){.max_depth = 8, .max_samples = max_samples});
    recording_restart(recording, 1000);
    return recording;
}

static void answer(CpuRecording *recording, FrameId leaf, int32_t line, bool is_collecting) {
    record.header = (RecordHeader){RECORD_STACK, 2, .is_collecting = is_collecting, .has_slept = has_slept};
    record.frames[0] = outer;
    record.frames[1] = leaf;
    record.lines[1] = line;
    recording_add_record(recording, &record);
}

static TychoCpuProfile *end(CpuRecording *recording) {
    TychoCpuProfile *profile = recording_finish(recording, 9000);
    recording_destroy(recording);
    return profile;
}

Test(cpu_recording, stacks_with_the_same_caller_share_its_node) {
    CpuRecording *recording = begin(SIZE_MAX);
    recording_add_tick(recording, 1100, TICK_BUSY);
    answer(recording, parse, 11, false);
    recording_add_tick(recording, 1400, TICK_BUSY);
    answer(recording, render, 21, false);
    TychoCpuProfile *profile = end(recording);

    cr_assert_eq(profile->summary.node_count, 4);
    const TychoCpuNode *caller = support_find(profile, "outer");
    cr_expect_eq(caller->self_ticks, 0);
    cr_expect_eq(caller->total_ticks, 2);
    cr_expect_eq(caller->total_microseconds, 400);
    const TychoCpuNode *first = Tycho_GetCpuNode(profile, caller->first_child_id);
    cr_expect_str_eq(first->frame->name, "parse");
    cr_expect_eq(Tycho_GetCpuNode(profile, first->next_sibling_id)->self_microseconds, 300);
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, one_stack_places_all_waiting_ticks_at_their_own_times) {
    CpuRecording *recording = begin(SIZE_MAX);
    for (int tick = 1; tick <= 300; tick++) recording_add_tick(recording, 1000 + 10 * tick, TICK_BUSY);
    answer(recording, native, 0, false);
    answer(recording, parse, 11, false);
    TychoCpuProfile *profile = end(recording);

    cr_expect_eq(support_find(profile, "io.read")->self_ticks, 300);
    cr_expect_null(support_find(profile, "parse"), "a stack that no tick waited for counts for nothing");
    for (int tick = 1; tick <= 300; tick++) cr_assert_eq(profile->samples[tick - 1].microseconds, 1000 + 10 * tick);
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, waiting_and_collecting_go_under_the_stack) {
    CpuRecording *recording = begin(SIZE_MAX);
    recording_add_tick(recording, 1100, TICK_BUSY);
    recording_add_tick(recording, 1200, TICK_STOPPED_AFTER_WORK);
    recording_add_tick(recording, 1300, TICK_STOPPED);
    answer(recording, native, 0, false);
    recording_add_tick(recording, 1400, TICK_STOPPED_AFTER_WORK);
    answer(recording, parse, 11, false);
    recording_add_tick(recording, 1500, TICK_BUSY);
    answer(recording, parse, 12, true);
    recording_add_tick(recording, 1600, TICK_BUSY);
    recording_add_tick(recording, 1700, TICK_IDLE);
    record.header = (RecordHeader){.kind = RECORD_STACK};
    recording_add_record(recording, &record);
    TychoCpuProfile *profile = end(recording);

    const char *expected[] = {"outer;io.read",
                              "outer;io.read;(idle)",
                              "outer;io.read;(idle)",
                              "outer;parse",
                              "outer;parse;(garbage collector)",
                              "(program)",
                              "(idle)"};
    for (size_t index = 0; index < sizeof expected / sizeof *expected; index++) {
        support_expect_sample(profile, index, expected[index]);
    }
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, a_call_that_is_preempted_and_also_sleeps_is_idle_only_for_the_sleep) {
    CpuRecording *recording = begin(SIZE_MAX);
    recording_add_tick(recording, 1300, TICK_RUNNABLE);
    recording_add_tick(recording, 1400, TICK_STOPPED);
    answer(recording, native, 0, false);
    TychoCpuProfile *profile = end(recording);
    const TychoCpuNode *node = support_find(profile, "io.read");
    cr_expect(node->self_microseconds == 300 && node->self_cpu_microseconds == 0);
    cr_expect_eq(node->total_microseconds, 400);
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, waiting_for_a_processor_is_the_functions_time_but_not_cpu_time) {
    CpuRecording *recording = begin(SIZE_MAX);
    has_slept = false;
    recording_add_tick(recording, 1100, TICK_BUSY);
    recording_add_tick(recording, 1400, TICK_STOPPED);
    answer(recording, native, 0, false);
    TychoCpuProfile *profile = end(recording);
    const TychoCpuNode *node = support_find(profile, "io.read");
    cr_expect(node->self_microseconds == 400 && node->self_cpu_microseconds == 100);
    cr_expect_null(support_find(profile, "(idle)"));
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, lines_are_summed_and_sorted_and_counted_past_the_cap) {
    CpuRecording *recording = begin(2);
    const int32_t lines[] = {13, 11, 13, 12, 13};
    for (int tick = 0; tick < 5; tick++) {
        recording_add_tick(recording, 1100 + 100 * tick, TICK_BUSY);
        answer(recording, parse, lines[tick], false);
    }
    TychoCpuProfile *profile = end(recording);

    cr_expect_eq(profile->summary.sample_count, 2);
    cr_expect_eq(profile->summary.tick_count, 5);
    const TychoCpuNode *node = support_find(profile, "parse");
    cr_assert_eq(node->line_count, 3);
    cr_expect(node->lines[0].line == 11 && node->lines[1].line == 12 && node->lines[2].line == 13);
    cr_expect(node->lines[2].ticks == 3 && node->lines[2].microseconds == 300);
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, a_gap_has_the_ticks_that_would_have_fallen_in_it_and_needs_no_stack) {
    CpuRecording *recording = begin(SIZE_MAX);
    recording->options.interval_microseconds = 100;
    recording_add_tick(recording, 1100, TICK_BUSY);
    recording_add_gap(recording, 5100, 0, 1000, TICK_AT_REST);
    answer(recording, parse, 11, false);
    recording_add_gap(recording, 5200, 1, 5000, TICK_AT_REST);
    cr_expect_not(recording_has_waiting_ticks(recording));
    TychoCpuProfile *profile = end(recording);

    const TychoCpuNode *others = support_find(profile, "(other states)"), *idle = support_find(profile, "(idle)");
    cr_expect(others->self_ticks == 11 && others->self_microseconds == 1100 && others->self_cpu_microseconds == 0);
    cr_expect(idle->self_ticks == 30 && idle->self_microseconds == 3000 && idle->parent_id == 1);
    const int64_t times[] = {1100, 1200, 2100, 2200, 5100, 5200};
    cr_assert_eq(profile->summary.sample_count, 6);
    for (size_t index = 0; index < 6; index++) cr_expect_eq(profile->samples[index].microseconds, times[index]);
    support_expect_sample(profile, 0, "outer;parse");
    support_expect_sample(profile, 1, "(other states)");
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, a_timers_time_becomes_whole_ticks_and_the_rest_is_carried_over) {
    CpuRecording *recording = begin(SIZE_MAX);
    recording->options.interval_microseconds = 1000;
    recording_add_cpu_time(recording, 2500);
    answer(recording, parse, 11, false);
    recording_add_cpu_time(recording, 2500);
    answer(recording, render, 21, false);
    TychoCpuProfile *profile = end(recording);
    cr_expect_eq(support_find(profile, "parse")->self_cpu_microseconds, 2000);
    cr_expect_eq(support_find(profile, "render")->self_ticks, 3);
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, a_stack_with_no_room_is_counted_as_dropped) {
    CpuRecording *recording = begin(SIZE_MAX);
    recording_add_tick(recording, 1100, TICK_BUSY);
    answer(recording, FRAME_DROPPED, 0, false);
    TychoCpuProfile *profile = end(recording);
    cr_expect_eq(profile->summary.dropped_tick_count, 1);
    support_expect_sample(profile, 0, "(dropped)");
    Tycho_DeleteCpuProfile(profile);
}

Test(cpu_recording, the_ring_keeps_order_across_its_end_and_refuses_when_full) {
    static TickRing ring;
    static Record popped;
    uint32_t pushed_count = 0, popped_count = 0;
    for (int round = 0; round < 40; round++) {
        for (;; pushed_count++) {
            record.header = (RecordHeader){.frame_count = pushed_count % 97 + 1};
            record.frames[pushed_count % 97] = pushed_count;
            record.lines[pushed_count % 97] = -(int32_t)pushed_count;
            if (!tick_ring_push(&ring, &record)) break;
        }
        for (; tick_ring_pop(&ring, &popped); popped_count++) {
            cr_assert_eq(popped.header.frame_count, popped_count % 97 + 1);
            cr_assert_eq(popped.frames[popped_count % 97], popped_count);
            cr_assert_eq(popped.lines[popped_count % 97], -(int32_t)popped_count);
        }
        cr_assert_eq(popped_count, pushed_count);
    }
    cr_expect_gt(pushed_count, 500);
}
