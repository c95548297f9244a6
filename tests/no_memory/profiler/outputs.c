// Every file format and report. Each is whole or fails, and a save that fails leaves the older file as it was.
#include "tests/no_memory/profiler/trials.h"

#include "profiler/formats/formats.h"
#include "profiler/formats/view_sum.h"

#include <errno.h>

static lua_State *L;
static TychoCpuProfile *cpu_profile;
static TychoHeapProfile *heap_profile;
static TychoTracer *tracer;

// The first letter says what is written. Without an extension it is a report, which goes to a TychoWriter.
static const char *const outputs[] = {
    "cpu",        "cpu.cpuprofile", "cpu.pprof", "cpu.folded",
    "cpu.svg",    "cpu.txt",        "heap",      "heap.heapprofile",
    "heap.pprof", "heap.folded",    "heap.svg",  "heap.txt",
    "trace",      "trace.json",     "trace.txt", "snapshot.heapsnapshot",
};
static const char *output;
static Text written, whole;

static TychoStatus save(void) {
    switch (output[0]) {
    case 'c': return Tycho_SaveCpuProfile(cpu_profile, output);
    case 'h': return Tycho_SaveHeapProfile(heap_profile, output);
    case 't': return Tycho_SaveTrace(tracer, output, NULL);
    default: return Tycho_SaveHeapSnapshot(L, output);
    }
}

static TychoStatus save_over_older_file(void) {
    FILE *file = fopen(output, "w");
    REQUIRE(file != NULL && fputs("older", file) >= 0 && fclose(file) == 0, "cannot write %s", output);
    TychoStatus status = save();
    text_read_file(&written, output);
    REQUIRE(empty_folder() == 1, "a temporary file was left");
    if (status == TYCHO_OK) return status;
    REQUIRE(strcmp(written.bytes, "older") == 0, "the older file was damaged");
    REQUIRE(strstr(Tycho_GetSaveError(), output) != NULL, "the message is: %s", Tycho_GetSaveError());
    return status;
}

static TychoStatus dump(void) {
    written.length = 0;
    TychoAllocationReportOptions options = {sizeof options, .dumper = text_append, .data = &written};
    switch (output[0]) {
    case 'c': return Tycho_DumpCpuReport(cpu_profile, 0, text_append, &written);
    case 'h': return Tycho_DumpAllocationReport(heap_profile, &options);
    default: return Tycho_DumpTraceReport(tracer, NULL, text_append, &written);
    }
}

// A row of a report may go without the source line that it would have quoted.
static bool is_whole_but_for_quotes(void) {
    const char *expected = whole.bytes;
    for (const char *byte = written.bytes; *byte != '\0'; byte++, expected++) {
        if (*byte == '\n' && strncmp(expected, "  ", 2) == 0) expected += strcspn(expected, "\n");
        if (*byte != *expected) return false;
    }
    return *expected == '\0';
}

static void write_output(void) {
    const char *extension = strchr(output, '.');
    refusals_begin();
    REQUIRE_RETRY_WORKS(extension != NULL ? save_over_older_file() : dump());
    if (refusals_count() == 0) whole = written;
    if (extension == NULL || strcmp(extension, ".txt") == 0) {
        REQUIRE(is_whole_but_for_quotes(), "the report is: %s", written.bytes);
        return;
    }
    // These hold a reading of the calendar.
    bool varies = strcmp(output, "heap.pprof") == 0 || strcmp(output, "heap.heapprofile") == 0;
    REQUIRE(written.length == whole.length && (varies || memcmp(written.bytes, whole.bytes, whole.length) == 0),
            "the file is not whole");
}

// Adds C code with a library, which the recordings do not have.
static bool add_machine_stack(ViewSum *sum) {
    TychoLibrary library = {"/lib/libdraw.so", "ab", .code_end = 4096};
    TychoFrame frame = {.kind = TYCHO_FRAME_MACHINE, .name = "draw", .url = "draw.c", .line = 1, .library = &library};
    SumCall call = {.frame = view_sum_add_frame(sum, &frame), .line = 2};
    SumStack stack = view_sum_push(sum, view_sum_push(sum, SUM_EMPTY_STACK, call), call);
    return view_sum_add_cost(sum, stack, &(ViewCost){.values = {1, 1000, 1000, 1000}});
}

static void write_all_of_view(Sink *sink, const View *view) {
    for (Format format = FORMAT_DEVTOOLS; format <= FORMAT_TEXT; format++) format_write(sink, view, format);
    uint32_t functions[64];
    REQUIRE(view->function_count <= 64, "too many functions");
    for (uint32_t i = 0; i < view->function_count; i++) functions[i] = i < 2 ? i : NO_FUNCTION;
    flame_graph_write_with(sink, view, (FlameGraphOptions){true, &(Baseline){view, functions, .scale = 1}});
    callers_write(sink, view, 1, 10);
    annotated_source_write(sink, view, "draw.c", "one\ntwo\n", 8);
}

static int count_bytes(void *count, const char *bytes, size_t length) {
    (void)bytes;
    *(size_t *)count += length;
    return 0;
}

// As tycho-report does it: from a sum, without the recording.
static void write_sum(Sink *sink) {
    bool is_cpu = output[0] == 'c';
    View recorded, view = {.kind = is_cpu ? VIEW_CPU : VIEW_ALLOCATED_HEAP};
    bool has_view =
        is_cpu ? view_of_cpu_profile(&recorded, cpu_profile) : view_of_heap_profile(&recorded, heap_profile);
    ViewSum *sum = view_sum_create();
    if (has_view && sum != NULL && view_sum_add(sum, &recorded) && add_machine_stack(sum) &&
        view_sum_read(sum, &view)) {
        write_all_of_view(sink, &view);
    } else {
        sink_fail(sink, ENOMEM);
    }
    view_release(&view);
    view_release(&recorded);
    view_sum_destroy(sum);
}

static TychoStatus measure_sum(size_t *out_length) {
    static Sink sink;
    *out_length = 0;
    sink_to_callback(&sink, count_bytes, out_length);
    write_sum(&sink);
    return stream_status(sink_flush(&sink));
}

static void try_sum(void) {
    static size_t whole_length;
    size_t length = 0;
    refusals_begin();
    REQUIRE_RETRY_WORKS(measure_sum(&length));
    if (refusals_count() == 0) whole_length = length;
    REQUIRE(length == whole_length, "the output is not whole");
}

void try_outputs(void) {
    L = refusals_new_small_state();
    TychoCpuOptions cpu_options = {sizeof cpu_options, NEVER_MICROSECONDS, .split_by_calling_line = true};
    TychoHeapOptions heap_options = {sizeof heap_options, .interval_bytes = 1};
    REQUIRE(Tycho_StartProfiling(L, "title", &cpu_options) == TYCHO_OK &&
                Tycho_StartHeapProfiling(L, "title", &heap_options) == TYCHO_OK &&
                Tycho_SetAllocationTag(L, "tag") == TYCHO_OK && Tycho_CreateTracer(L, NULL, &tracer) == TYCHO_OK &&
                Tycho_BeginFrame(tracer, "label") == TYCHO_OK,
            "cannot start");
    sample_each_line(L);
    run_chunk(L, "local function copy(record) return {record.x} end\n"
                 "kept = {copy {x = 1}, copy {a = 1, x = 1}, copy {b = 1, x = 1}}");
    REQUIRE(Tycho_EndFrame(tracer, NULL) == TYCHO_OK && Tycho_StopProfiling(L, NULL, &cpu_profile) == TYCHO_OK &&
                Tycho_StopHeapProfiling(L, NULL, &heap_profile) == TYCHO_OK,
            "cannot stop");
    for (size_t index = 0; index < sizeof outputs / sizeof *outputs; index++) {
        output = outputs[index];
        refusals_try_each(output, REFUSE_MALLOC, write_output);
    }
    refusals_try_each(output = "cpu sum", REFUSE_MALLOC, try_sum);
    refusals_try_each(output = "heap sum", REFUSE_MALLOC, try_sum);
    lua_close(L);
}
