// Fills each part of a recording past its limit, and holds its memory to the figures in docs/reference.md.
#include "lauxlib.h"

#include "profiler/cpu/recording.h"
#include "profiler/heap/recording.h"
#include "tests/no_memory/refusals.h"

#include <stdlib.h>
#include <string.h>

static void require_at_most(const char *what, size_t held_before, double mebibytes) {
    size_t bytes = refusals_held_bytes() - held_before;
    printf("%s: %.1f MiB\n", what, (double)bytes / (1 << 20));
    REQUIRE((double)bytes <= mebibytes * (1 << 20), "%s took more than %g MiB", what, mebibytes);
}

static const TychoFrame *add_function(FrameTable *frames, const char *chunk_name, const char *name, int line) {
    FunctionDescription function = {0, name, chunk_name, strlen(chunk_name), .line = line};
    return frame_table_get(frames, frame_table_add_lua(frames, &function));
}

static void fill_frame_table(void) {
    size_t held_before = refusals_held_bytes();
    FrameTable *frames = frame_table_create();
    static char text[8192];
    for (int number = 0; number <= MAX_TEXT_SCRIPTS + MAX_NAMED_SCRIPTS + 1; number++) {
        if (number <= MAX_TEXT_SCRIPTS) {
            snprintf(text, sizeof text, "return %-5000d", number);
        } else {
            snprintf(text, sizeof text, "=chunk %d", number);
        }
        bool is_past_limit = number == MAX_TEXT_SCRIPTS || number > MAX_TEXT_SCRIPTS + MAX_NAMED_SCRIPTS;
        const TychoFrame *frame = add_function(frames, text, "name", 1);
        REQUIRE(frame->kind == TYCHO_FRAME_LUA && (strcmp(frame->url, "(other chunks)") == 0) == is_past_limit,
                "chunk %d is %s", number, frame->url);
    }
    // Short names nearly fill the table, and long ones then use up the room for text.
    for (int line = 1; frame_table_count(frames) < MAX_FRAMES - 5000; line++) add_function(frames, "=", "f", line);
    memset(text, 'f', sizeof text - 1);
    for (int line = 1; add_function(frames, "=", text, line)->id != FRAME_DROPPED; line++) continue;
    REQUIRE(frame_table_count(frames) < MAX_FRAMES, "long names did not run out of room");
    require_at_most("functions and chunks", held_before, 220);
    frame_table_release(frames);
}

static void fill_cpu_recording(void) {
    enum { TICKS = 3 * MAX_UNTHINNED_SAMPLES, TICKS_PER_STACK = 2 };
    FrameTable *frames = frame_table_create();
    static Record record;
    record.frames[0] = record.frames[1] = add_function(frames, "=chunk", "name", 1)->id;
    size_t held_before = refusals_held_bytes();
    CpuRecording *recording =
        recording_create(frames, NULL, &(TychoCpuOptions){.max_depth = 2, .split_by_calling_line = true});
    recording_restart(recording, 0);
    for (int32_t tick = 1; tick <= TICKS; tick++) {
        recording_add_tick(recording, tick, TICK_BUSY);
        if (tick % TICKS_PER_STACK != 0) continue;
        // Every second stack is a new node, and each is a new line.
        record.lines[0] = tick / TICKS_PER_STACK / 2;
        record.lines[1] = tick / TICKS_PER_STACK;
        record.header = (RecordHeader){RECORD_STACK, .frame_count = 2};
        recording_add_record(recording, &record);
        record.header = (RecordHeader){RECORD_CACHE_MISS, 1, .reason = "a reason"};
        if (tick < TICKS / 16) recording_add_record(recording, &record);
    }
    require_at_most("a CPU recording", held_before, 180);

    TychoCpuProfile *profile = recording_finish(recording, TICKS);
    const TychoCpuSummary *summary = Tycho_GetCpuSummary(profile);
    REQUIRE(summary->node_count >= MAX_NODES - 1 && summary->tick_count == TICKS && summary->dropped_tick_count > 0 &&
                summary->dropped_event_count > 0,
            "the tree did not fill, or lost ticks");
    REQUIRE(summary->sample_count == TICKS / 4, "%zu samples were stored", summary->sample_count);
    for (size_t index = 0; index < summary->sample_count; index++) {
        const TychoCpuSample *sample = Tycho_GetCpuSample(profile, index);
        bool is_dropped = Tycho_GetCpuNode(profile, sample->node_id)->frame->id == FRAME_DROPPED;
        REQUIRE(sample->microseconds == 4 * ((int64_t)index + 1) &&
                    (is_dropped || sample->line == sample->microseconds / TICKS_PER_STACK),
                "sample %zu is out of place", index);
    }
    cpu_profile_destroy(profile);
    recording_destroy(recording);
    frame_table_release(frames);
}

static void fill_heap_recording(void) {
    enum { STACKS = 600000, LIVE_SAMPLES = (1 << 19) + 1, BYTES_PER_LIVE_SAMPLE = 90 }; // just past a doubling
    size_t held_before = refusals_held_bytes();
    HeapRecording *recording;
    REQUIRE(heap_recording_create(NULL, NULL, &recording) == TYCHO_OK, "cannot start");
    FrameId frame = FRAME_PROGRAM;
    int32_t line = 0;
    HeapAllocation allocation = {.cell = 8, .bytes = 64, .stack = {&frame, &line, 1}, .tag.text = "tag"};
    for (; line < STACKS; line++) {
        for (allocation.tag.number = 0; allocation.tag.number < 2; allocation.tag.number++) {
            heap_recording_add(recording, &allocation);
            heap_recording_remove(recording, allocation.cell);
        }
    }
    require_at_most("a heap recording", held_before, 40);
    held_before = refusals_held_bytes();
    for (int count = 0; count < LIVE_SAMPLES; count++, allocation.cell += 8) heap_recording_add(recording, &allocation);
    require_at_most("its samples", held_before, (double)LIVE_SAMPLES * BYTES_PER_LIVE_SAMPLE / (1 << 20));
    heap_recording_destroy(recording);
}

static void run(lua_State *L, const char *source) {
    REQUIRE(luaL_dostring(L, source) == LUA_OK, "%s", lua_tostring(L, -1));
}

static void fill_tracer(void) {
    lua_State *L = refusals_new_state();
    run(L, "profiler = require 'tycho.profiler' profiler.set_idle(false)");
    size_t held_before = refusals_held_bytes();
    run(L, "trace = profiler.tracer {frames = 2, keep_slowest = 1} local function call() trace:annotate '' end "
           "for _ = 1, 8 do trace:begin_frame() for _ = 1, 70000 do call() end trace:end_frame() end");
    require_at_most("a tracer with three frames", held_before, 3.7 + 3 * 3.2);
    lua_close(L);
}

// Each line of the chunk starts a stack of its own.
static void fill_stack_shots(void) {
    lua_State *L = refusals_new_state();
    run(L, "profiler = require 'tycho.profiler' profiler.stackshot() "
           "function descend(n) if n > 0 then descend(n - 1) else profiler.stackshot {frames = 20, top = 1} end end");
    size_t held_before = refusals_held_bytes();
    run(L, "load(('descend(14)\\n'):rep(10000), '=lines')()");
    require_at_most("a site of stack shots", held_before, 4.1);
    lua_close(L);
}

// Every request of this server has a new chunk, tag and label.
static void serve_with_everything_on(void) {
    lua_State *L = refusals_new_state();
    run(L, "profiler = require 'tycho.profiler' "
           "profiler.start {max_samples = 1, interval_us = 2e9} profiler.start_heap {interval_bytes = 1} "
           "local trace, count = profiler.tracer(), 0 "
           "function serve(requests) "
           "  for _ = 1, requests do "
           "    count = count + 1 "
           "    trace:begin_frame('request ' .. count) profiler.set_tag(('tag '):rep(100) .. count) "
           "    load('profiler.collect_sample() return {' .. count .. '}')() "
           "    trace:end_frame() "
           "    if count % 100 == 0 then collectgarbage() end "
           "  end "
           "end "
           "serve(17000)");
    run(L, "serve(1)"); // this caller is past the limit, as the next is
    size_t held_before = refusals_held_bytes();
    run(L, "serve(10000) assert(profiler.tag() == '(other tags)')");
    REQUIRE(refusals_held_bytes() < held_before + 10000, "it grew by %zu bytes", refusals_held_bytes() - held_before);
    run(L, "assert(profiler.stop():summary().dropped_ticks == 0)");
    lua_close(L);
}

int main(void) {
    fill_frame_table();
    fill_cpu_recording();
    fill_heap_recording();
    fill_tracer();
    fill_stack_shots();
    serve_with_everything_on();
    return EXIT_SUCCESS;
}
