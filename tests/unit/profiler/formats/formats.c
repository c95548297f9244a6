// The view and the formats, on a profile that is made by hand so that every figure is known.
#include "profiler/formats/formats.h"

#include "profiler/cpu/cpu_profile.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static const TychoFrame root = {FRAME_ROOT, TYCHO_FRAME_SPECIAL, "(root)", "", 0, 0, 0, false, NULL, NULL, 0};
static const TychoFrame idle = {FRAME_IDLE, TYCHO_FRAME_SPECIAL, "(idle)", "", 0, 0, 0, false, NULL, NULL, 0};
static const TychoFrame walk = {20, TYCHO_FRAME_LUA, "walk", "tree.lua", 1, 3, 6, false, NULL, NULL, 0};
static const TychoFrame rep = {31, TYCHO_FRAME_NATIVE, "string.rep", "", 0, 0, 0, false, NULL, NULL, 0};

// walk takes 1 ms and waits for 2; it calls itself, which takes 3 and calls string.rep for 4.
static TychoCpuNode nodes[] = {
    {1, 0, 2, 0, &root, 0, 0, NULL, 0, 10, 0, 10000, 0, NULL, NULL, 0},
    {2, 1, 3, 0, &walk, 0, 1, (TychoLineTicks[]){{4, 1, 1000, 1000}}, 1, 10, 1000, 10000, 1000, NULL, NULL, 0},
    {3, 2, 0, 4, &idle, 0, 0, NULL, 2, 2, 2000, 2000, 0, NULL, NULL, 0},
    {4, 2, 5, 0, &walk, 0, 2, (TychoLineTicks[]){{4, 2, 2000, 2000}, {5, 1, 1000, 1000}}, 3, 7, 3000, 7000, 3000, NULL,
     NULL, 0},
    {5, 4, 0, 0, &rep, 0, 0, NULL, 4, 4, 4000, 4000, 4000, NULL,
     (TychoLineTicks[]){{5, 3, 3000, 3000}, {6, 1, 1000, 1000}}, 2},
};
static const TychoCpuProfile profile = {
    .summary = {"test", 9007199254740993, 9007199254750993, 1000, 5, 2, 2, 10, 0, 0},
    .nodes = nodes,
    .samples = (TychoCpuSample[]){{9007199254741993, 2, 4}, {9007199254743000, 5, 0}},
    .cache_sites = (TychoCacheSite[]){{&walk, 5, false, "a second shape", 2}, {&walk, 5, true, "many shapes", 1}},
};

static View view;
static Sink sink;
static SinkMemory memory;

static void set_up(void) {
    cr_assert(view_of_cpu_profile(&view, &profile));
    sink_to_memory(&sink, &memory);
}

static void tear_down(void) {
    view_release(&view);
    free(memory.bytes);
}

static const char *written(void) {
    cr_assert_eq(sink_flush(&sink), 0);
    return memory.bytes;
}

TestSuite(formats, .init = set_up, .fini = tear_down);

Test(formats, top_counts_a_recursive_function_once_and_sums_its_lines_with_their_c_calls) {
    top_write_cpu(&sink, &view, 3);
    cr_expect_str_eq(
        written(),
        "CPU profile \"test\": 10.0 ms, 10 samples, one every 1.00 ms\n"
        "\n"
        "Hottest functions\n"
        "              self             total\n"
        "  40.0%    4.00 ms 100.0%    10.0 ms  walk        tree.lua:3\n"
        "  40.0%    4.00 ms  40.0%    4.00 ms  string.rep\n"
        "  20.0%    2.00 ms  20.0%    2.00 ms  (idle)\n"
        "\n"
        "Hottest lines\n"
        "  40.0%    4.00 ms  walk  tree.lua:5\n"
        "  30.0%    3.00 ms  walk  tree.lua:4\n"
        "  10.0%    1.00 ms  walk  tree.lua:6\n"
        "\n"
        "Lines that defeated the inline caches\n"
        "  10.0%    1.00 ms  walk  tree.lua:5\n"
        "  Each met too many table shapes, which slows its field accesses. To fix that, give the tables that\n"
        "  reach it the same keys in the same order: list every field in one constructor, even if it is nil.\n");
}

Test(formats, the_cache_section_leaves_out_lines_that_cost_nothing) {
    // Line 4 is hot but its cache has settled, line 6 is slow only in what it calls, and line 7 has no ticks.
    view.cache_sites = (TychoCacheSite[]){{&walk, 4, false, "", 1}, {&walk, 6, true, "", 1}, {&walk, 7, true, "", 1}};
    view.cache_site_count = 3;
    top_write_cpu(&sink, &view, 3);
    cr_expect_null(strstr(written(), "cache"), "%s", written());
}

Test(formats, the_tree_folds_recursion_and_puts_the_heaviest_child_first) {
    top_write_tree(&sink, &view);
    cr_expect_str_eq(written(), "\nCall tree, down to 0.5%\n"
                                "             total              self\n"
                                " 100.0%    10.0 ms  40.0%    4.00 ms  walk tree.lua:3, recursive to depth 2\n"
                                "  40.0%    4.00 ms  40.0%    4.00 ms    string.rep\n"
                                "  20.0%    2.00 ms  20.0%    2.00 ms    (idle)\n");
}

Test(formats, folded_has_a_line_for_each_stack) {
    folded_write(&sink, &view);
    cr_expect_str_eq(written(), "walk tree.lua:3 1\n"
                                "walk tree.lua:3;(idle) 2\n"
                                "walk tree.lua:3;walk tree.lua:3 3\n"
                                "walk tree.lua:3;walk tree.lua:3;string.rep 4\n");
}

Test(formats, flame_graph_boxes_are_as_wide_as_their_share) {
    flame_graph_write(&sink, &view);
    const char *box = strstr(written(), "<title>(idle)\n2.00 ms (20.0%)");
    cr_assert_not_null(box);
    const char *expected = "<rect x=\"483.2\" y=\"134\" width=\"232.6\""; // after 40% of 1168, less the gap
    cr_expect_eq(strncmp(strstr(box, "<rect"), expected, strlen(expected)), 0, "%.200s", box);
}

Test(formats, devtools_gets_exact_times_where_the_samples_are_closer_than_an_eighth) {
    TychoCpuProfile fine = profile;
    fine.summary.interval_microseconds = 50;
    devtools_write_cpu_profile(&(Json){.sink = &sink}, &fine);
    cr_expect_not_null(strstr(written(), "\"startTime\":9007199254740993,\"endTime\":9007199254750993,"
                                         "\"samples\":[2,5],\"timeDeltas\":[1000,1007]"));
}

Test(formats, devtools_gets_times_in_eighths_of_a_millisecond_and_lines_from_zero) {
    devtools_write_cpu_profile(&(Json){.sink = &sink}, &profile);
    const char *text = written();
    cr_expect_not_null(strstr(text, "\"startTime\":9007199254741000,\"endTime\":9007199254751000,"
                                    "\"samples\":[2,5],\"timeDeltas\":[1000,1000]"));
    cr_expect_not_null(strstr(text, "{\"id\":2,\"callFrame\":{\"functionName\":\"walk\",\"scriptId\":\"1\","
                                    "\"url\":\"tree.lua\",\"lineNumber\":2,\"columnNumber\":6},\"hitCount\":1,"
                                    "\"children\":[3,4],\"positionTicks\":[{\"line\":4,\"ticks\":1}]}"));
    cr_expect_not_null(
        strstr(text, "\"hitCount\":4,\"callerTicks\":[{\"line\":5,\"ticks\":3},{\"line\":6,\"ticks\":1}]}"));
    cr_expect_not_null(strstr(text, "\"scriptId\":\"0\",\"url\":\"\",\"lineNumber\":-1,\"columnNumber\":-1"));
}

typedef struct Bytes {
    const uint8_t *at;
    const uint8_t *end;
} Bytes;

static uint64_t read_varint(Bytes *bytes) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        cr_assert_lt(bytes->at, bytes->end);
        value |= (uint64_t)(*bytes->at & 0x7F) << shift;
        if (*bytes->at++ < 0x80) return value;
    }
}

// Moves on to the next field with this number and a length, and returns its content; or nothing.
static Bytes find_field(Bytes *bytes, uint64_t field) {
    while (bytes->at < bytes->end) {
        uint64_t key = read_varint(bytes);
        uint64_t value = read_varint(bytes);
        if ((key & 7) == 0) continue;
        bytes->at += value;
        cr_assert_leq(bytes->at, bytes->end);
        if (key >> 3 == field) return (Bytes){bytes->at - value, bytes->at};
    }
    return (Bytes){0};
}

typedef struct Totals {
    uint64_t values[3];
    int labelled_count;
} Totals;

static Totals sum_pprof_samples(void) {
    enum { SAMPLE = 2, VALUES = 2, LABEL = 3 };
    Totals totals = {0};
    Bytes file = {(const uint8_t *)written(), NULL};
    file.end = file.at + memory.length;
    for (Bytes sample; (sample = find_field(&file, SAMPLE)).at != NULL;) {
        Bytes values = find_field(&sample, VALUES);
        for (size_t i = 0; i < 3 && values.at < values.end; i++) totals.values[i] += read_varint(&values);
        totals.labelled_count += find_field(&sample, LABEL).at != NULL;
    }
    return totals;
}

Test(formats, pprof_counts_waiting_as_wall_and_not_as_cpu) {
    pprof_write(&sink, &(PprofPart){&view, NULL}, 1, PPROF_WITH_WAITING);
    Totals totals = sum_pprof_samples();
    cr_expect_arr_eq(totals.values, ((uint64_t[]){10, 8000000, 10000000}), sizeof totals.values);
    cr_expect_eq(totals.labelled_count, 0);
}

Test(formats, pprof_merges_states_under_labels) {
    pprof_write(&sink, (PprofPart[]){{&view, "first"}, {&view, "second"}}, 2, PPROF_WITHOUT_WAITING);
    Totals totals = sum_pprof_samples();
    cr_expect_arr_eq(totals.values, ((uint64_t[]){16, 16000000, 0}), sizeof totals.values);
    cr_expect_eq(totals.labelled_count, 10);
    cr_expect_not_null(memmem(memory.bytes, memory.length, "second", 6));
}
