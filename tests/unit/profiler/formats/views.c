// Views that are built from stacks, as tycho-report builds them: their sums, outlines and formats.
#include "profiler/formats/formats.h"
#include "profiler/formats/protobuf.h"
#include "profiler/formats/view_sum.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT_WRITTEN(part) cr_expect_not_null(strstr(written(), part), "%s", written())
#define EXPECT_NOT_WRITTEN(part) cr_expect_null(strstr(written(), part), "%s", written())

static const TychoLibrary library = {"/lib/libdraw.so", "c0ffee", 0x7000000, 0x1000, 0x9000, 0x800};

static ViewSum *sum, *older_sum;
static View view, older;
static Sink sink;
static SinkMemory memory;

static void set_up(void) {
    sum = view_sum_create();
    sink_to_memory(&sink, &memory);
}

static void tear_down(void) {
    view_release(&view);
    view_release(&older);
    view_sum_destroy(sum);
    view_sum_destroy(older_sum);
    free(memory.bytes);
}

TestSuite(views, .init = set_up, .fini = tear_down);

static const char *written(void) {
    cr_assert_eq(sink_flush(&sink), 0);
    return memory.bytes;
}

static void forget_written(void) {
    written();
    memory.length = 0;
}

// A small letter is a function of app.lua, P is pcall, C is a module's function, M and N are inlined together in
// draw.c, S is stripped, and H is (native heap).
static SumFrame add_frame(char letter) {
    char name[] = {letter, '\0'};
    TychoFrame frame = {.kind = TYCHO_FRAME_LUA, .name = name, .url = "app.lua", .line = 1};
    if (letter == 'P' || letter == 'C')
        frame = (TychoFrame){.kind = TYCHO_FRAME_NATIVE, .name = letter == 'P' ? "pcall" : "db.step", .url = ""};
    if (letter == 'H') frame = (TychoFrame){.kind = TYCHO_FRAME_SPECIAL, .name = "(native heap)", .url = ""};
    if (letter == 'M' || letter == 'N' || letter == 'S') {
        frame =
            (TychoFrame){.kind = TYCHO_FRAME_MACHINE, .name = name, .url = "draw.c", .line = 5, .library = &library};
        frame.library_offset = 0x2000;
    }
    if (letter == 'S') {
        frame.url = library.path;
        frame.line = 0;
        frame.library_offset = 0x3000;
    }
    return view_sum_add_frame(sum, &frame);
}

// The letters run from the outermost frame. A digit after one is its line.
static void add_cost(const char *letters, ViewCost cost) {
    SumStack stack = SUM_EMPTY_STACK;
    while (*letters != '\0') {
        SumCall call = {.frame = add_frame(*letters++)};
        if (*letters >= '1' && *letters <= '9') call.line = *letters++ - '0';
        stack = view_sum_push(sum, stack, call);
    }
    cr_assert(view_sum_add_cost(sum, stack, &cost));
}

static void add_ticks(const char *letters, int64_t ticks) {
    add_cost(letters, (ViewCost){.values = {ticks, ticks * 1000000, ticks * 1000000}});
}

static void read_view(ViewKind kind) {
    view_release(&view);
    view = (View){.kind = kind};
    cr_assert(view_sum_read(sum, &view));
}

// What has been added so far becomes `older`.
static void start_newer(ViewKind kind) {
    older = (View){.kind = kind};
    cr_assert(view_sum_read(older_sum = sum, &older));
    sum = view_sum_create();
}

static uint32_t find_function(const View *in, const char *name) {
    for (uint32_t i = 0; i < in->function_count; i++) {
        if (strcmp(in->functions[i].frame->name, name) == 0) return i;
    }
    return NO_FUNCTION;
}

// ---- Sums ----

Test(views, adding_a_view_again_adds_values_and_no_stacks) {
    add_cost("a1b2C", (ViewCost){.values = {1, 10, 1, 10}, .tag = "t"});
    add_cost("a3b2C", (ViewCost){.values = {2, 20, 1, 10}});
    add_cost("Ha1M6", (ViewCost){.values = {1, 5, 1, 5}});
    start_newer(VIEW_LIVE_HEAP);
    for (int i = 0; i < 1000; i++) cr_assert(view_sum_add(sum, &older));
    read_view(VIEW_LIVE_HEAP);
    cr_expect(view.node_count == older.node_count && view.cost_count == 3);
    format_write_report(&sink, &view, 2);
    cr_expect_str_eq(written(), "Heap profile: 24.4 KiB live (19.5 KiB Lua, 4.9 KiB native)\n"
                                "\nLargest lines\n"
                                "  80.0%   19.5 KiB  b  app.lua:2\n"
                                "  20.0%    4.9 KiB  a  app.lua:1\n"
                                "\nLargest stacks\n"
                                "  #1  9.8 KiB live (40.0%), 2000 allocations, 1000 frees\n"
                                "      db.step [built in]\n      b app.lua:2\n      a app.lua:3\n"
                                "  #2  9.8 KiB live (40.0%), 1000 allocations, 0 frees, tag t\n"
                                "      db.step [built in]\n      b app.lua:2\n      a app.lua:1\n"
                                "\nTotal: 24.4 KiB live, 4000 allocations, 1000 frees; 3 unique stacks, 0 dropped\n");
}

Test(views, a_sum_refuses_what_would_overflow) {
    ViewCost half = {.values = {INT64_C(1) << 59}};
    add_cost("a", half);
    add_cost("b", half);
    cr_expect_not(view_sum_add_cost(sum, SUM_EMPTY_STACK, &(ViewCost){.values = {1}}));
    cr_expect_eq(view_sum_error(sum), ERANGE);
    cr_expect_eq(view_sum_push(sum, SUM_FAILED, (SumCall){.frame = SUM_FAILED}), SUM_FAILED);
}

Test(views, counts_that_a_file_did_not_have_are_not_reported) {
    add_cost("a", (ViewCost){.values[VALUE_LIVE_BYTES] = 100});
    read_view(VIEW_LIVE_HEAP);
    format_write_report(&sink, &view, 1);
    EXPECT_WRITTEN("Heap profile: 100 B live\n");
    EXPECT_WRITTEN("#1  100 B live (100.0%)\n");
}

// ---- Outlines ----

Test(views, mutual_recursion_folds_and_says_what_went_back) {
    add_ticks("mab", 1);
    add_ticks("mabababa", 2);
    add_ticks("mababababc", 7);
    read_view(VIEW_CPU);
    top_write_tree(&sink, &view);
    EXPECT_WRITTEN(" 100.0%    10.0 ms  20.0%    2.00 ms    a app.lua:1, recursive to depth 4\n"
                   "  80.0%    8.00 ms  10.0%    1.00 ms      b app.lua:1, recursive to depth 4, 100.0% with its calls "
                   "of functions above\n"
                   "  70.0%    7.00 ms  70.0%    7.00 ms        c app.lua:1\n");
}

Test(views, a_helper_that_comes_twice_is_not_folded) {
    add_ticks("mPaPb", 1);
    add_ticks("mecedef", 1);
    add_ticks("mPrPrPrPrPs", 1);
    read_view(VIEW_CPU);
    Outline outline;
    cr_assert(outline_fold(&outline, &view, NULL));
    cr_expect_eq(outline.tree.node_count, strlen("_m"
                                                 "PaPb"
                                                 "ecedef"
                                                 "rPs"));
    outline_release(&outline);
}

static bool has_call(uint32_t caller, uint32_t callee) {
    for (uint32_t i = 1; i < view.node_count; i++) {
        if (view.nodes[i].function == callee && view.nodes[view.nodes[i].parent].function == caller) return true;
    }
    return false;
}

static void check_outline(const Outline *folded, const Outline *turned) {
    int64_t self[8] = {0}, first_row[8] = {0};
    for (uint32_t i = 1; i < folded->tree.node_count; i++) {
        const ViewNode *node = &folded->tree.nodes[i];
        self[node->function] += node->self;
        cr_assert(has_call(folded->tree.nodes[node->parent].function, node->function));
        cr_assert(node->total <= folded->figures[i].unfolded);
        cr_assert(folded->figures[i].unfolded <= view.functions[node->function].total);
    }
    for (uint32_t i = 1; i < turned->tree.node_count; i++) {
        const ViewNode *node = &turned->tree.nodes[i];
        cr_assert(node->self >= 0 && node->total == turned->figures[i].total[SIDE_NEWER]);
        if (node->parent == 0) first_row[node->function] = node->total;
        if (node->parent != 0) cr_assert(has_call(node->function, turned->tree.nodes[node->parent].function));
    }
    for (uint32_t i = 0; i < view.function_count; i++)
        cr_assert(self[i] == view.functions[i].self && first_row[i] == self[i]);
    cr_assert(folded->tree.nodes[0].total == view.nodes[0].total && turned->tree.nodes[0].total == view.nodes[0].total);
}

Test(views, outlines_of_random_stacks_have_true_weights_and_only_real_calls) {
    unsigned seed = 1;
    for (int round = 0; round < 200; round++) {
        view_sum_destroy(sum);
        sum = view_sum_create();
        for (int stack = 0; stack <= round % 12; stack++) {
            char letters[24] = "";
            for (int i = rand_r(&seed) % 23; i >= 0; i--) letters[i] = "abPcdM"[rand_r(&seed) % (2 + round % 5)];
            add_ticks(letters, 1 + rand_r(&seed) % 9);
        }
        read_view(VIEW_CPU);
        Outline folded, turned;
        cr_assert(outline_fold(&folded, &view, NULL));
        cr_assert(outline_turn_over(&turned, &folded, round % 2 * 0.1));
        check_outline(&folded, &turned);
        outline_release(&folded);
        outline_release(&turned);
    }
}

// ---- Flame graphs ----

static long find_hue(const char *title) {
    const char *box = strstr(written(), title);
    cr_assert_not_null(box, "no %s in %s", title, written());
    return strtol(strstr(box, "hsl(") + 4, NULL, 10);
}

Test(views, a_comparison_colours_gain_and_loss_but_not_noise) {
    add_ticks("ma", 2000);
    add_ticks("mb", 2000);
    add_ticks("mg", 400);
    start_newer(VIEW_CPU);
    add_ticks("mb", 1050);
    add_ticks("ma", 1500);
    add_cost("mb", (ViewCost){.values[VALUE_WALL_NANOSECONDS] = 5000000000}); // waiting for a processor
    read_view(VIEW_CPU);
    uint32_t functions[8];
    for (uint32_t i = 0; i < older.function_count; i++)
        functions[i] = find_function(&view, older.functions[i].frame->name);
    Baseline baseline = {&older, functions, .scale = 0.5, .sample_weight = 1e6};
    flame_graph_write_with(&sink, &view, (FlameGraphOptions){.baseline = &baseline});
    EXPECT_WRITTEN("compared: 2.20 s before, 2.55 s after (+15.9%)");
    cr_expect_eq(find_hue("<title>a app.lua:1\n1.00 s before, 1.50 s after (+50.0%)"), 4);
    cr_expect_eq(find_hue("<title>g app.lua:1\n200 ms before, 0 ns after (-100.0%)"), 212);
    cr_expect_eq(find_hue("<title>b app.lua:1\n1.00 s before, 1.05 s after (+5.0%)"), 35);
}

Test(views, bottom_up_sums_a_function_over_its_callers) {
    add_ticks("ax", 3);
    add_ticks("bx", 1);
    add_ticks("b", 1);
    read_view(VIEW_CPU);
    flame_graph_write_with(&sink, &view, (FlameGraphOptions){.is_bottom_up = true});
    EXPECT_WRITTEN("data-box=\"0 4000000 1 1 80.0\"><title>x app.lua:1\n4.00 ms (80.0%)</title>");
    EXPECT_WRITTEN("data-box=\"3000000 1000000 2 1 40.0\"><title>b app.lua:1\n1.00 ms (20.0%)</title>");
}

Test(views, bottom_up_does_not_repeat_a_long_path_for_every_function) {
    SumStack stack = SUM_EMPTY_STACK;
    for (int line = 1; line <= 1000; line++) {
        TychoFrame frame = {.kind = TYCHO_FRAME_LUA, .name = "f", .url = "app.lua", .line = line};
        stack = view_sum_push(sum, stack, (SumCall){.frame = view_sum_add_frame(sum, &frame)});
        if (line > 900) cr_assert(view_sum_add_cost(sum, stack, &(ViewCost){.values = {1}}));
    }
    read_view(VIEW_SAMPLES);
    Outline folded, turned;
    cr_assert(outline_fold(&folded, &view, NULL) && outline_turn_over(&turned, &folded, 0));
    cr_expect_eq(turned.tree.node_count, 1 + 100 * TURNED_OVER_DEPTH);
    outline_release(&folded);
    outline_release(&turned);
}

// ---- Machine frames ----

static void read_native_view(void) {
    add_ticks("a2CM6N7", 5);
    add_ticks("a3CM8", 3);
    add_ticks("a3CS", 32);
    read_view(VIEW_CPU);
}

Test(views, c_time_is_in_its_own_line_and_in_that_of_its_lua_caller) {
    read_native_view();
    format_write_report(&sink, &view, 3);
    EXPECT_WRITTEN("  80.0%    32.0 ms  80.0%    32.0 ms  S  libdraw.so\n");
    EXPECT_WRITTEN("Hottest lines\n  87.5%    35.0 ms  a  app.lua:3\n  12.5%    5.00 ms  a  app.lua:2\n\n"
                   "Hottest lines of C\n  12.5%    5.00 ms  N  draw.c:7\n   7.5%    3.00 ms  M  draw.c:8\n");
}

Test(views, machine_frames_are_marked_in_folded_stacks_flame_graphs_and_devtools) {
    read_native_view();
    folded_write(&sink, &view);
    EXPECT_WRITTEN("a app.lua:1;db.step;M draw.c:5 [native] 3\n");
    EXPECT_WRITTEN("a app.lua:1;db.step;S [native] 32\n");
    flame_graph_write(&sink, &view);
    EXPECT_WRITTEN(">native code<");
    cr_expect(find_hue("<title>a ") < 60 && labs(find_hue("<title>M ") - 115) <= 20 && find_hue("<title>db.") > 180);
    format_write(&sink, &view, FORMAT_DEVTOOLS);
    EXPECT_WRITTEN("\"url\":\"draw.c\",\"lineNumber\":4,\"columnNumber\":0},\"frameKind\":\"machine\",\"library\":0");
    EXPECT_WRITTEN("\"url\":\"/lib/libdraw.so\",\"lineNumber\":-1");
    EXPECT_WRITTEN("\"positionTicks\":[{\"line\":7,\"ticks\":5}],\"callerTicks\":[{\"line\":2,\"ticks\":5}]");
}

static bool has_bytes(const SinkMemory *wanted) {
    return memmem(written(), memory.length, wanted->bytes, wanted->length) != NULL;
}

// Whether some message has these fields in a row, or the table has this string.
static bool pprof_has(const NumberField *fields, const char *text) {
    static Sink part;
    SinkMemory wanted = {0};
    sink_to_memory(&part, &wanted);
    if (fields != NULL) protobuf_write_numbers(&part, fields);
    if (text != NULL) protobuf_begin_bytes(&part, 6, strlen(text));
    if (text != NULL) sink_text(&part, text);
    cr_assert_eq(sink_flush(&part), 0);
    written();
    bool has = has_bytes(&wanted);
    free(wanted.bytes);
    return has;
}

Test(views, pprof_has_the_library_and_an_address_in_it_for_each_line) {
    read_native_view();
    format_write(&sink, &view, FORMAT_PPROF);
    cr_expect(pprof_has((NumberField[]){{1, 2}, {2, 0x7001000}, {3, 0x7009000}, {4, 0x800}, {0}}, NULL));
    cr_expect(pprof_has(NULL, "/lib/libdraw.so") && pprof_has(NULL, "c0ffee") && pprof_has(NULL, "M"));
    cr_expect(pprof_has((NumberField[]){{2, 2}, {3, 0x7003000}, {0}}, NULL));
    for (uint64_t line = 0; line < 4; line++)
        cr_expect_eq(pprof_has((NumberField[]){{2, 2}, {3, 0x7002000 + line}, {0}}, NULL), line < 3);
}

Test(views, much_time_in_modules_suggests_native_frames) {
    add_ticks("aP", 100);
    add_ticks("aC", 20);
    read_view(VIEW_CPU);
    format_write_report(&sink, &view, 3);
    EXPECT_NOT_WRITTEN("--cpu-prof-native");
    add_ticks("aC", 80);
    read_view(VIEW_CPU);
    format_write_report(&sink, &view, 3);
    EXPECT_WRITTEN("\n50.0% of the CPU time is in the host or in C modules; --cpu-prof-native");
    forget_written();
    add_ticks("aCM", 1);
    read_view(VIEW_CPU);
    format_write_report(&sink, &view, 3);
    EXPECT_NOT_WRITTEN("--cpu-prof-native");
}

Test(views, a_heap_stack_shows_its_lua_function_under_much_c) {
    add_cost("Ha2CMNMNMNMNMNMNMNMNMNMS", (ViewCost){.values = {1, 9, 1, 9}});
    read_view(VIEW_PEAK_HEAP);
    format_write_report(&sink, &view, 1);
    EXPECT_WRITTEN("9 B live at the peak (0 B Lua, 9 B native)\n");
    EXPECT_WRITTEN("1 block, native\n      S libdraw.so\n");
    EXPECT_WRITTEN("      ... 14 more in C\n      db.step [built in]\n      a app.lua:2\n      (native heap)\n");
    format_write(&sink, &view, FORMAT_PPROF);
    cr_expect(pprof_has(NULL, "tycho: kind=peak"));
}

// ---- Waits ----

Test(views, waits_are_weighed_by_time_and_not_by_number) {
    add_cost("a", (ViewCost){.values = {1, 3000}});
    add_cost("b", (ViewCost){.values = {50, 1000}});
    read_view(VIEW_WAIT);
    folded_write(&sink, &view);
    cr_expect_str_eq(written(), "(tycho kind=wait unit=microseconds interval=0) 0\na app.lua:1 3\nb app.lua:1 1\n");
    format_write(&sink, &view, FORMAT_DEVTOOLS);
    EXPECT_WRITTEN("\"hitCount\":1,\"costs\":[{\"values\":[50,1000]}]");
    EXPECT_WRITTEN("\"startTime\":1000000,\"endTime\":1000004,\"samples\":[2,2,2,3],\"timeDeltas\":[0,1,1,1]");
    format_write(&sink, &view, FORMAT_PPROF);
    cr_expect(pprof_has(NULL, "contentions") && pprof_has(NULL, "delay"));
}

Test(views, a_made_up_timeline_is_in_eighths_of_a_millisecond) {
    add_cost("a", (ViewCost){.values = {3, 20000000, 20000000}});
    read_view(VIEW_CPU);
    format_write(&sink, &view, FORMAT_DEVTOOLS);
    EXPECT_WRITTEN("\"endTime\":1020000,\"samples\":[2,2,2],\"timeDeltas\":[0,6625,6750]");
}

Test(views, a_made_up_timeline_is_bounded) {
    add_ticks("a", 1000000000);
    add_ticks("b", 1);
    read_view(VIEW_CPU);
    format_write(&sink, &view, FORMAT_DEVTOOLS);
    EXPECT_WRITTEN(",2,3],\"timeDeltas\"");
    cr_expect_lt(memory.length, 2000000);
}

// ---- One function, and one file ----

Test(views, callers_and_callees_count_a_stack_once) {
    add_ticks("af2f2f3", 4);
    add_ticks("bf2C", 5);
    add_ticks("b", 1);
    read_view(VIEW_CPU);
    callers_write(&sink, &view, find_function(&view, "f"), 2);
    cr_expect_str_eq(written(), "\n              self             total\n"
                                "  40.0%    4.00 ms  90.0%    9.00 ms  f app.lua:1\n"
                                "\nCallers\n"
                                "  50.0%    5.00 ms  b app.lua:1\n"
                                "  40.0%    4.00 ms  a app.lua:1\n"
                                "  ... and 1 more\n"
                                "\nCallees\n"
                                "  50.0%    5.00 ms  db.step\n"
                                "  40.0%    4.00 ms  f app.lua:1 (itself)\n"
                                "\nHottest lines\n"
                                "  50.0%    5.00 ms  f  app.lua:2\n"
                                "  40.0%    4.00 ms  f  app.lua:3\n");
}

Test(views, annotated_source_has_each_lines_own_cost_and_total) {
    add_ticks("f2f2f4", 4);
    add_ticks("f2C", 5);
    add_ticks("f9", 1);
    read_view(VIEW_CPU);
    static const char text[] = "one\r\n\ttwo\n\nfour\x1b";
    annotated_source_write(&sink, &view, "app.lua", text, strlen(text));
    cr_expect_str_eq(written(), "\napp.lua\n              self             total\n"
                                "                                      1  one\n"
                                "                    90.0%    9.00 ms  2      two\n"
                                "                                      3\n"
                                "  40.0%    4.00 ms  40.0%    4.00 ms  4  four" TEXT_REPLACEMENT "\n"
                                "\n1.00 ms is on lines that the file does not have. It may have changed since.\n");
}
