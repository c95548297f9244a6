// One frame of the text report, from entries with known times.
#include "profiler/output/stream.h"
#include "profiler/trace/frame_report.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ENTRIES = 200000, MICROSECOND = 1000 };

static const TychoFrame update = {.id = 1, .kind = TYCHO_FRAME_NATIVE, .name = "update"};
static const TychoFrame think = {.id = 2, .kind = TYCHO_FRAME_NATIVE, .name = "think"};
static const TychoFrame move = {.id = 3, .kind = TYCHO_FRAME_NATIVE, .name = "move"};
static const TychoFrame render = {.id = 4, .kind = TYCHO_FRAME_ZONE, .name = "render"};

static TychoTraceEntry entries[MAX_ENTRIES];
static bool is_continued[MAX_ENTRIES];
static TychoTraceAnnotation annotations[MAX_ENTRIES];
static TychoTracedFrame frame = {.entries = entries, .annotations = annotations, .is_continued = is_continued};
static SinkMemory text;

static void tear_down(void) {
    free(text.bytes);
}

TestSuite(folded_report, .fini = tear_down);

static void add(uint32_t depth, const TychoFrame *function, int64_t microseconds) {
    entries[frame.entry_count++] = (TychoTraceEntry){function, 0, microseconds * MICROSECOND, depth};
    if (depth == 0) frame.duration_nanoseconds += microseconds * MICROSECOND;
}

static void annotate(const char *note) {
    annotations[frame.annotation_count++] = (TychoTraceAnnotation){&entries[frame.entry_count - 1], note};
}

static void write_frame(Sink *sink, const void *shortest_nanoseconds) {
    frame_report_write(sink, &(WorkingFolder){0}, &frame, *(const double *)shortest_nanoseconds);
    sink_byte(sink, '\0');
}

static const char *report(double shortest_microseconds) {
    double shortest = shortest_microseconds * MICROSECOND;
    text.length = 0;
    cr_assert_eq(stream_to_writer(stream_collect, &text, write_frame, &shortest), TYCHO_OK);
    return text.bytes;
}

Test(folded_report, alternating_calls_fold_and_pass_the_cutoff_by_their_sum) {
    add(0, &update, 20000);
    for (int i = 0; i < 5000; i++) {
        add(1, &think, 2);
        add(2, &move, 1);
        add(1, &move, 1);
    }
    cr_expect_str_eq(report(200), "  100.0%    20.0 ms  update\n"
                                  "   50.0%    10.0 ms    think  (5000 calls, the slowest 2.00 us)\n"
                                  "   25.0%    5.00 ms      move  (5000 calls, the slowest 1.00 us)\n"
                                  "   25.0%    5.00 ms    move  (5000 calls, the slowest 1.00 us)\n"
                                  "\n"
                                  "   calls      total        own  function\n"
                                  "       1    20.0 ms    5.00 ms  update\n"
                                  "    5000    10.0 ms    5.00 ms  think\n"
                                  "   10000    10.0 ms    10.0 ms  move\n");
    cr_expect(strstr(report(6000), "(10000 under the cut-off)\n") != NULL, "%s", text.bytes);
}

Test(folded_report, a_slow_call_keeps_a_row_of_its_own_with_its_callees) {
    for (int i = 0; i < 1001; i++) {
        add(0, &think, i == 700 ? 2000 : 2);
        add(1, &move, i == 700 ? 1000 : 1);
    }
    cr_expect(strstr(report(0), "   50.0%    2.00 ms  think  (1000 calls, the slowest 2.00 us)\n"
                                "   25.0%    1.00 ms    move  (1000 calls, the slowest 1.00 us)\n"
                                "   50.0%    2.00 ms  think\n"
                                "   25.0%    1.00 ms    move\n") != NULL,
              "%s", text.bytes);
}

Test(folded_report, recursion_counts_once_in_a_total) {
    add(0, &think, 100);
    add(1, &move, 80);
    add(2, &think, 50);
    add(0, &think, 100);
    cr_expect(strstr(report(0), "       3     200 us     170 us  think\n"
                                "       1    80.0 us    30.0 us  move\n") != NULL,
              "%s", text.bytes);
}

Test(folded_report, an_annotated_call_stands_alone_or_leaves_its_text_on_the_folded_row) {
    for (int i = 0; i < 101; i++) {
        add(0, &think, 10);
        if (i == 50) annotate("the boss");
    }
    cr_expect(strstr(report(0), "10.0 us  think  -- the boss\n") != NULL, "%s", text.bytes);
    cr_expect(strstr(report(100), "think  (101 calls, the slowest 10.0 us)\n                       -- the boss\n") !=
                  NULL,
              "%s", text.bytes);
}

Test(folded_report, repeated_annotations_are_counted) {
    for (int i = 0; i < 1000; i++) {
        add(0, &think, 10);
        annotate(i == 7 ? "stuck" : i % 2 == 0 ? "idle" : "chasing");
    }
    cr_expect(strstr(report(0), "  -- idle (500 times)  -- chasing (499 times)  -- stuck\n") != NULL, "%s", text.bytes);
}

Test(folded_report, the_parts_of_a_zone_are_one_call) {
    add(0, &update, 10);
    add(1, &render, 10);
    is_continued[frame.entry_count] = true;
    add(0, &render, 90);
    cr_expect(strstr(report(0), "90.0 us  render [zone]  (continued)\n") != NULL, "%s", text.bytes);
    cr_expect(strstr(text.bytes, "       1     100 us     100 us  render [zone]\n") != NULL, "%s", text.bytes);
}

Test(folded_report, the_deepest_recursion_needs_no_c_stack) {
    for (uint32_t depth = 0; depth < MAX_ENTRIES; depth++) add(depth, &think, 1000);
    cr_expect(strstr(report(0), "  200000    1.00 ms    1.00 ms  think\n") != NULL);
}
