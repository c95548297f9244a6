// Heap profiles, the allocation report and snapshots, as a host uses them.
#include "profiler/formats/formats.h"
#include "profiler/heap/recorder.h"
#include "tests/unit/profiler/heap/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(heap_api, .init = open_state, .fini = close_state);

static const TychoHeapOptions exact = {.size = sizeof exact, .interval_bytes = 1};

static TychoHeapProfile *read_profile(const char *title) {
    TychoHeapProfile *profile = NULL;
    cr_assert_eq(Tycho_ReadHeapProfile(L, title, &profile), TYCHO_OK);
    return profile;
}

static const TychoHeapNode *find_node(const TychoHeapProfile *profile, const char *name) {
    const TychoHeapNode *node;
    for (uint32_t id = 1; (node = Tycho_GetHeapNode(profile, id)) != NULL; id++) {
        if (strcmp(node->frame->name, name) == 0) return node;
    }
    cr_assert_fail("no node is called %s", name);
    return NULL;
}

Test(heap_api, titles_and_options_are_checked) {
    TychoHeapProfile *profile = NULL;
    cr_expect_eq(Tycho_StopHeapProfiling(L, NULL, &profile), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_eq(Tycho_ClearHeapProfiling(L, NULL), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_eq(Tycho_StartHeapProfiling(L, "a", &(TychoHeapOptions){0}), TYCHO_ERROR_INVALID_ARGUMENT);
    TychoHeapOptions too_deep = {.size = sizeof too_deep, .max_depth = TYCHO_MAX_DEPTH + 1};
    cr_expect_eq(Tycho_StartHeapProfiling(L, "a", &too_deep), TYCHO_ERROR_INVALID_ARGUMENT);

    for (int number = 0; number < TYCHO_MAX_RECORDINGS; number++) {
        cr_assert_eq(Tycho_StartHeapProfiling(L, lua_pushfstring(L, "%d", number), NULL), TYCHO_OK);
        lua_pop(L, 1);
    }
    cr_expect_eq(Tycho_StartHeapProfiling(L, "7", NULL), TYCHO_ERROR_ALREADY_PROFILING);
    cr_expect_eq(Tycho_StartHeapProfiling(L, "more", NULL), TYCHO_ERROR_TOO_MANY_RECORDINGS);
    cr_expect_eq(Tycho_ReadHeapProfile(L, "7", NULL), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_StopHeapProfiling(L, "7", NULL), TYCHO_OK);
    cr_assert_eq(Tycho_StopHeapProfiling(L, "", &profile), TYCHO_OK);
    cr_expect_str_eq(Tycho_GetHeapSummary(profile)->title, "99");
    cr_expect_eq(Tycho_GetHeapSummary(profile)->interval_bytes, 524288);
    cr_expect_null(Tycho_GetHeapNode(profile, 0));
}

Test(heap_api, a_private_recording_is_not_the_latest) {
    HeapRecording *recording = NULL;
    cr_assert_eq(heap_recorder_start(L, NULL, NULL, &recording), TYCHO_OK);
    cr_expect_eq(Tycho_StopHeapProfiling(L, NULL, NULL), TYCHO_ERROR_NOT_PROFILING);
}

Test(heap_api, the_host_is_charged_for_what_it_allocates_itself) {
    cr_assert_eq(Tycho_StartHeapProfiling(L, NULL, &exact), TYCHO_OK);
    size_t before = count_heap_bytes();
    lua_newuserdatauv(L, 3000, 0);
    size_t bytes = count_heap_bytes() - before;
    cr_expect_eq(find_node(read_profile(NULL), "(program)")->self_bytes, bytes);
    lua_pop(L, 1);
    const TychoHeapCounts *counts = &find_node(read_profile(NULL), "(program)")->self;
    cr_expect(counts->live_bytes == 0 && counts->allocated_bytes == bytes && counts->frees == 1);
}

Test(heap_api, nodes_keep_their_ids_and_samples_their_order) {
    run("kept = {} function first() kept[1] = ('a'):rep(5000) end function second() kept[2] = ('b'):rep(7000) end");
    cr_assert_eq(Tycho_StartHeapProfiling(L, NULL, &exact), TYCHO_OK);
    run("first()");
    TychoHeapProfile *early = read_profile(NULL);
    run("second()");
    TychoHeapProfile *late = read_profile(NULL);

    const TychoHeapNode *first = find_node(late, "first");
    cr_expect_eq(first->id, find_node(early, "first")->id);
    cr_expect(!first->is_builtin && first->frame->script_id != 0);
    const TychoHeapNode *repeat = Tycho_GetHeapNode(late, first->first_child_id);
    cr_expect_str_eq(repeat->frame->name, "string.rep");
    cr_expect(repeat->is_builtin && repeat->parent_id == first->id && repeat->self_bytes >= 5000);
    cr_expect_eq(Tycho_GetHeapNode(late, 1)->total_bytes, Tycho_GetHeapSummary(late)->total.live_bytes);

    uint64_t ordinal = 0, bytes = 0;
    const TychoHeapSample *sample;
    for (size_t index = 0; (sample = Tycho_GetHeapSample(late, index)) != NULL; index++) {
        cr_expect_gt(sample->ordinal, ordinal);
        ordinal = sample->ordinal;
        bytes += sample->node_id == repeat->id ? sample->scaled_bytes : 0;
    }
    cr_expect_eq(bytes, repeat->self_bytes);
    Tycho_DeleteHeapProfile(early);
}

Test(heap_api, a_full_stack_table_loses_no_bytes) {
    TychoHeapOptions small = {.size = sizeof small, .interval_bytes = 1, .stack_table_size = 5};
    cr_assert_eq(Tycho_StartHeapProfiling(L, "small", &small), TYCHO_OK);
    cr_assert_eq(Tycho_StartHeapProfiling(L, "large", &exact), TYCHO_OK);
    run("local function nest(depth) return depth > 0 and {{}, nest(depth - 1)} end kept = nest(20)");
    const TychoHeapSummary *large = Tycho_GetHeapSummary(read_profile("large"));
    TychoHeapProfile *profile = read_profile("small");
    cr_expect_eq(Tycho_GetHeapSummary(profile)->total.live_bytes, large->total.live_bytes);
    cr_expect_gt(Tycho_GetHeapSummary(profile)->dropped_stack_count, 0);
    cr_expect_eq(large->dropped_stack_count, 0);
    cr_expect_gt(find_node(profile, "(dropped)")->self_bytes, 0);

    cr_assert_eq(Tycho_ClearHeapProfiling(L, "small"), TYCHO_OK);
    run("kept = nil collectgarbage()");
    cr_assert_eq(Tycho_ClearHeapProfiling(L, "small"), TYCHO_OK);
    const TychoHeapSummary *cleared = Tycho_GetHeapSummary(read_profile("small"));
    cr_expect(cleared->site_count == 0 && cleared->dropped_stack_count == 0 && cleared->unique_stack_count == 0);
}

Test(heap_api, a_forked_child_starts_with_an_empty_recording) {
    cr_assert_eq(Tycho_StartHeapProfiling(L, NULL, &exact), TYCHO_OK);
    lua_newuserdatauv(L, 50000, 0);
    pid_t child = fork();
    if (child == 0) {
        lua_newuserdatauv(L, 3000, 0);
        TychoHeapProfile *profile = NULL;
        Tycho_ReadHeapProfile(L, NULL, &profile);
        _exit((int)(Tycho_GetHeapSummary(profile)->total.live_bytes / 1000));
    }
    int status = 0;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    cr_expect_eq(Tycho_GetHeapSummary(read_profile(NULL))->total.live_bytes / 1000, 50);
}

Test(heap_api, tags_past_the_limit_share_one_row) {
    for (int number = 0; number < 5000; number++) {
        cr_assert_eq(Tycho_SetAllocationTag(L, lua_pushfstring(L, "request %d", number)), TYCHO_OK);
        lua_pop(L, 1);
    }
    cr_expect_str_eq(Tycho_GetAllocationTag(L), "(other tags)");
    Tycho_SetAllocationTag(L, "request 12");
    cr_expect_str_eq(Tycho_GetAllocationTag(L), "request 12");
    Tycho_SetAllocationTag(L, NULL);
    cr_expect_str_eq(Tycho_GetAllocationTag(L), "");
}

static void shout_tag(void *data, const char *tag, char *out, size_t out_size) {
    (void)data;
    snprintf(out, out_size, "<<%s>>", tag);
}

static void count_pages(void *data, uint64_t bytes, char *out, size_t out_size) {
    (void)data;
    snprintf(out, out_size, "%d pages", (int)(bytes / 4096));
}

static bool refuse(void *data, const char *bytes, size_t length) {
    (void)bytes, (void)length;
    ++*(int *)data;
    return false;
}

Test(heap_api, the_report_ranks_tags_and_takes_the_hosts_formatting) {
    cr_assert_eq(Tycho_StartHeapProfiling(L, NULL, &exact), TYCHO_OK);
    const char *tags[] = {"ui", "physics", "sound"};
    const size_t page_counts[] = {20, 30, 10};
    for (int index = 0; index < 3; index++) {
        Tycho_SetAllocationTag(L, tags[index]);
        lua_newuserdatauv(L, page_counts[index] * 4096, 0);
    }
    TychoHeapProfile *profile = read_profile(NULL);
    cr_expect_eq(Tycho_GetHeapSummary(profile)->unique_stack_count, 1);
    cr_expect_str_eq(Tycho_GetAllocationSite(profile, 0)->tag, "physics");
    cr_expect_null(Tycho_GetAllocationSite(profile, 3));

    SinkMemory text = {0};
    TychoAllocationReportOptions options = {sizeof options, 2, stream_collect, shout_tag, count_pages, &text};
    cr_assert_eq(Tycho_DumpAllocationReport(profile, &options), TYCHO_OK);
    cr_expect(strstr(text.bytes, "<<physics>>") != NULL &&
              strstr(text.bytes, "<<physics>>") < strstr(text.bytes, "<<ui>>"));
    cr_expect(strstr(text.bytes, "30 pages") != NULL && strstr(text.bytes, "60 pages") != NULL, "%s", text.bytes);
    cr_expect_null(strstr(text.bytes, "sound"));
    free(text.bytes);
}

Test(heap_api, without_the_mark_a_profile_says_that_it_may_hold_garbage) {
    HeapRecording *recording = NULL;
    cr_assert_eq(heap_recorder_start(L, NULL, &exact, &recording), TYCHO_OK);
    lua_newuserdatauv(L, 3000, 0);
    lua_pop(L, 1);
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(heap_recorder_read_unmarked(profiler_find(L), recording));
    cr_expect(summary->may_include_garbage && summary->total.live_bytes >= 3000);
    lua_gc(L, LUA_GCCOLLECT);
    cr_expect_lt(Tycho_GetHeapSummary(heap_recorder_read_unmarked(profiler_find(L), recording))->total.live_bytes,
                 3000);
}

Test(heap_api, a_snapshot_stops_when_its_writer_does_and_leaves_no_trace) {
    run("kept = {} for i = 1, 20000 do kept[i] = {} end");
    SinkMemory first = {0}, second = {0};
    size_t bytes = count_heap_bytes();
    cr_assert_eq(Tycho_WriteHeapSnapshot(L, stream_collect, &first), TYCHO_OK);
    int call_count = 0;
    cr_expect_eq(Tycho_WriteHeapSnapshot(L, refuse, &call_count), TYCHO_ERROR_IO);
    cr_expect_eq(call_count, 1);
    cr_assert_eq(Tycho_WriteHeapSnapshot(L, stream_collect, &second), TYCHO_OK);
    cr_expect(strcmp(first.bytes, second.bytes) == 0);
    cr_expect_eq(count_heap_bytes(), bytes);
    cr_expect_eq(Tycho_WriteHeapSnapshot(L, NULL, NULL), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_SaveHeapSnapshot(L, "/dev/full"), TYCHO_ERROR_IO);
    free(first.bytes);
    free(second.bytes);
}

Test(heap_api, without_the_mark_an_array_that_has_grown_since_the_collection_has_its_size_of_then) {
    HeapRecording *recording = NULL;
    run("kept = {} collectgarbage 'stop'");
    cr_assert_eq(heap_recorder_start(L, NULL, &exact, &recording), TYCHO_OK);
    run("for i = 1, 65536 do kept[i] = i end collectgarbage() kept[65537] = 0");
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(heap_recorder_read_unmarked(profiler_find(L), recording));
    cr_expect(summary->total.live_bytes >> 20 == 1 && summary->uncollected_bytes >> 20 == 2);
    cr_expect(summary->start_microseconds <= summary->collected_microseconds &&
              summary->collected_microseconds <= summary->end_microseconds);
    run("collectgarbage()");
    summary = Tycho_GetHeapSummary(heap_recorder_read_unmarked(profiler_find(L), recording));
    cr_expect(summary->total.live_bytes >> 20 == 2 && summary->uncollected_bytes == 0);
}
