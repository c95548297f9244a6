// Each recorder, through tycho.h. What a recording lost must be counted, and what it kept must be true.
#include "profiler/heap/reading.h"
#include "tests/no_memory/profiler/trials.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// Deep and long enough to make every table grow, with a line that defeats its inline cache.
static const char program[] = "Tree = {}\n"
                              "function Tree.grow(depth)\n"
                              "  local node = {depth}\n"
                              "  if depth > 0 then node[2] = Tree.grow(depth - 1) end\n"
                              "  return node\n"
                              "end\n"
                              "kept = Tree.grow(40)\n"
                              "for _, record in ipairs {{x = 1}, {a = 1, x = 1}, {b = 1, x = 1}} do\n"
                              "  local _ = record.x\n"
                              "end";

static const TychoCpuOptions cpu_options = {sizeof cpu_options, NEVER_MICROSECONDS, .plain_names = true};

// ---- CPU ----

static void check_ticks(const TychoCpuProfile *profile) {
    const TychoCpuSummary *summary = Tycho_GetCpuSummary(profile);
    uint64_t ticks_by_line[COUNTED_LINES] = {0}, taken = 0, placed = 0;
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        for (uint32_t i = 0; i < node->line_count; i++) ticks_by_line[node->lines[i].line] += node->lines[i].ticks;
    }
    for (int line = 0; line < COUNTED_LINES; line++) {
        REQUIRE(ticks_by_line[line] <= samples_by_line[line], "line %d has ticks that are not its own", line);
        taken += samples_by_line[line];
        placed += ticks_by_line[line];
    }
    REQUIRE(summary->tick_count == taken && placed + summary->dropped_tick_count == taken,
            "a tick is neither on its line nor counted as dropped");
    REQUIRE(refusals_count() > 0 || (placed == taken && summary->sample_count == taken), "ticks were lost needlessly");

    // The program's last samples are on its last three lines.
    const TychoCpuSample *last = Tycho_GetCpuSample(profile, summary->sample_count - 1);
    REQUIRE(last != NULL && (last->line >= 8 || last->line == 0), "the samples stop before the end");
}

static void check_cache_sites(const TychoCpuProfile *profile) {
    static uint64_t all_events;
    uint64_t events = Tycho_GetCpuSummary(profile)->dropped_event_count;
    const TychoCacheSite *site;
    for (size_t i = 0; (site = Tycho_GetCacheSite(profile, i)) != NULL; i++) {
        REQUIRE(site->frame->kind == TYCHO_FRAME_LUA, "a cache site is in %s", site->frame->name);
        events += site->count;
    }
    if (refusals_count() == 0) all_events = events;
    REQUIRE(events == all_events && events > 0, "a cache's report is neither listed nor counted as dropped");
}

static void record_cpu(void) {
    lua_State *L = refusals_new_small_state();
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_StartProfiling(L, "title", &cpu_options));
    sample_each_line(L);
    run_chunk(L, program);
    TychoCpuProfile *profile;
    REQUIRE_RETRY_WORKS(Tycho_StopProfiling(L, "title", &profile));
    check_ticks(profile);
    check_cache_sites(profile);
    lua_close(L);
}

static void count_creations(void *count, const TychoCodeEvent *event) {
    *(int *)count += event->kind == TYCHO_CODE_CREATE && event->frame->name[0] != '\0';
}

static void follow_code(void) {
    lua_State *L = refusals_new_small_state();
    int creation_count = 0;
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_SetSourceCallback(L, NULL, NULL));
    REQUIRE_RETRY_WORKS(Tycho_SetCodeLogging(L, TYCHO_LOGGING_EAGER));
    REQUIRE_RETRY_WORKS(Tycho_SubscribeToCodeEvents(L, count_creations, &creation_count));
    run_chunk(L, program);
    REQUIRE(creation_count == 2, "%d functions were announced", creation_count);
    lua_close(L);
}

// The child's sampler thread is started from inside Lua code, where there is nobody to tell.
static void record_in_a_child_without_threads(void) {
    lua_State *L = refusals_new_small_state();
    REQUIRE(Tycho_StartProfiling(L, NULL, &cpu_options) == TYCHO_OK, "cannot start");
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        refusals_refuse_all(REFUSE_THREAD);
        run_chunk(L, program);
        TychoCpuProfile *profile;
        REQUIRE(Tycho_StopProfiling(L, NULL, &profile) == TYCHO_OK, "cannot stop");
        REQUIRE(Tycho_GetCpuSummary(profile)->dropped_tick_count > 0, "the child's time is missing without a word");
        _exit(EXIT_SUCCESS);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "the child failed");
    lua_close(L);
}

// ---- Heap ----

static void check_bytes(const TychoHeapProfile *profile) {
    static TychoHeapCounts whole;
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    if (refusals_count() == 0) whole = summary->total;
    REQUIRE(summary->total.allocated_bytes == whole.allocated_bytes && whole.live_bytes > 0, "bytes were lost");
    REQUIRE(summary->total.frees >= whole.frees && summary->total.frees <= whole.frees + summary->lost_sample_count,
            "live blocks count as freed without a word");

    uint64_t without_stack = 0;
    const TychoAllocationSite *site;
    for (size_t i = 0; (site = Tycho_GetAllocationSite(profile, i)) != NULL; i++) {
        bool is_dropped = false;
        for (const TychoStack *stack = site->stack; stack != NULL; stack = stack->caller) {
            is_dropped = is_dropped || strcmp(stack->frame->name, "(dropped)") == 0;
        }
        REQUIRE(is_dropped || strcmp(site->tag, "trees") == 0, "a site has the tag '%s'", site->tag);
        if (is_dropped) without_stack += site->counts.allocations;
    }
    REQUIRE(without_stack == summary->dropped_stack_count, "the count of dropped stacks is wrong");
}

static void record_heap(void) {
    lua_State *L = refusals_new_small_state();
    lua_gc(L, LUA_GCSTOP);
    run_chunk(L, "cache = setmetatable({}, {__mode = 'k'}) local key = {} cache[cache] = key cache[key] = {}");
    REQUIRE(luaL_loadstring(L, program) == LUA_OK, "cannot load");
    TychoHeapOptions options = {sizeof options, .interval_bytes = 1};
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_SetAllocationTag(L, "trees"));
    REQUIRE_RETRY_WORKS(Tycho_StartHeapProfiling(L, "title", &options));
    lua_call(L, 0, 0);
    TychoHeapProfile *profile;
    REQUIRE_RETRY_WORKS(Tycho_StopHeapProfiling(L, "title", &profile));
    check_bytes(profile);
    lua_close(L);
}

static TychoStatus read_in_slices(lua_State *L, HeapRecording *recording, uint64_t *out_live_bytes) {
    HeapReading *reading = heap_reading_begin(L, recording);
    SurveyStatus status = reading != NULL ? SURVEY_UNFINISHED : SURVEY_OUT_OF_MEMORY;
    while (status == SURVEY_UNFINISHED) {
        status = heap_reading_advance(reading, L, 0);
        lua_getglobal(L, "rotate");
        lua_call(L, 0, 0);
    }
    TychoHeapProfile *marked = NULL, *unmarked = heap_reading_make_profile(profiler_find(L), recording, NULL, false);
    if (status == SURVEY_FINISHED) marked = heap_reading_make_profile(profiler_find(L), recording, reading, false);
    if (marked != NULL) *out_live_bytes = Tycho_GetHeapSummary(marked)->total.live_bytes;
    TychoStatus result = marked != NULL && unmarked != NULL ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
    Tycho_DeleteHeapProfile(marked);
    Tycho_DeleteHeapProfile(unmarked);
    heap_reading_destroy(reading);
    return result;
}

static void survey_heap(void) {
    lua_State *L = refusals_new_small_state();
    run_chunk(L, "function rotate() for i = 2, #list do list[i - 1], list[i] = list[i], list[i - 1] end end");
    HeapRecording *recording = NULL;
    TychoHeapOptions options = {sizeof options, .interval_bytes = 1};
    REQUIRE(heap_recorder_start(L, NULL, &options, &recording) == TYCHO_OK, "cannot start");
    run_chunk(L, "list, cache = {}, setmetatable({}, {__mode = 'k'}) "
                 "for i = 1, 300 do list[i] = {} cache[list[i]] = {} end rotate() collectgarbage()");
    uint64_t whole = Tycho_GetHeapSummary(heap_recorder_read(L, recording))->total.live_bytes, found = 0;
    refusals_begin();
    REQUIRE_RETRY_WORKS(read_in_slices(L, recording, &found));
    REQUIRE(found == whole, "a reading lost live bytes without a word");
    lua_close(L);
}

static TychoStatus write_snapshot(lua_State *L, Text *text) {
    text->length = 0;
    return Tycho_WriteHeapSnapshot(L, text_append, text);
}

// The heap does not change, so neither may its snapshot, ids included.
static void take_snapshots(void) {
    static Text first, second;
    lua_State *L = refusals_new_small_state();
    run_chunk(L, "local Class = {__name = 'Class'} local key = setmetatable({}, Class) "
                 "held = {key, [key] = {}, [1.5] = function() return key end} "
                 "weak = setmetatable({[key] = {}}, {__mode = 'k'})");
    refusals_begin();
    REQUIRE_RETRY_WORKS(write_snapshot(L, &first));
    REQUIRE_RETRY_WORKS(write_snapshot(L, &second));
    bool lost_a_name = strstr(first.bytes, "(dropped)") != NULL || strstr(second.bytes, "(dropped)") != NULL;
    REQUIRE(lost_a_name ? refusals_count() > 0 : strcmp(first.bytes, second.bytes) == 0, "the snapshots differ");
    refusals_end();
    run_chunk(L, "collectgarbage() assert(weak[held[1]])");
    lua_close(L);
}

// ---- Stack shots and the tracer ----

static int counted_shots;

static int take_shot(lua_State *L) {
    long refused_before = refusals_count();
    TychoStatus status = Tycho_TakeStackShot(L, "site", NULL);
    REQUIRE(status == TYCHO_OK || (is_shortage(status) && refusals_count() > refused_before), "a shot failed");
    counted_shots += status != TYCHO_ERROR_OUT_OF_MEMORY;
    return 0;
}

static void take_shots(void) {
    lua_State *L = refusals_new_small_state();
    lua_register(L, "shoot", take_shot);
    counted_shots = 0;
    capture_stderr();
    refusals_begin();
    run_chunk(L, "local function descend(depth) shoot() if depth > 0 then descend(depth - 1) end end descend(9)");
    lua_close(L);
    const char *report = release_stderr();
    char heading[64];
    snprintf(heading, sizeof heading, "Stack shot at site: %d hit", counted_shots);
    REQUIRE(counted_shots == 0 || strstr(report, heading) != NULL || strstr(report, "not enough memory") != NULL,
            "%d shots were counted, but the report is: %s", counted_shots, report);
}

static void trace_frames(void) {
    enum { FRAME_COUNT = 3, CALLS_IN_A_FRAME = 2 };
    lua_State *L = refusals_new_small_state();
    lua_gc(L, LUA_GCSTOP);
    TychoTracerOptions options = {sizeof options, .entries = 8, .annotation_bytes = 8};
    TychoTracer *tracer;
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_CreateTracer(L, &options, &tracer));
    size_t kept_count = 0;
    for (uint64_t number = 1; number <= FRAME_COUNT; number++) {
        REQUIRE_RETRY_WORKS(Tycho_BeginFrame(tracer, "label"));
        long refused_earlier = refusals_count();
        run_chunk(L, "local function step() end step()");
        TychoStatus status = Tycho_EndFrame(tracer, NULL);
        REQUIRE(Tycho_Annotate(tracer, "late") == TYCHO_ERROR_NOT_PROFILING, "the frame is still open");
        if (status == TYCHO_ERROR_OUT_OF_MEMORY && refusals_count() > 0) continue;
        const TychoTracedFrame *frame = Tycho_GetTracedFrame(tracer, kept_count++);
        REQUIRE(status == TYCHO_OK && frame->number == number && frame->entry_count == CALLS_IN_A_FRAME, "wrong frame");
        const char *name = frame->entries[1].function->name;
        bool may_be_dropped = refusals_count() > refused_earlier;
        REQUIRE(strcmp(name, "step") == 0 || (may_be_dropped && strcmp(name, "(dropped)") == 0), "%s was called", name);
    }
    REQUIRE(Tycho_GetTracedFrame(tracer, kept_count) == NULL, "a frame was kept though that failed");
    lua_close(L);
}

static int take_sample(lua_State *L) {
    Tycho_CollectSample(L);
    return 0;
}

// A name that cannot be stored gives way to a poorer one, and the sample still counts.
static void name_functions(void) {
    lua_State *L = refusals_new_small_state();
    REQUIRE(Tycho_StartProfiling(L, NULL, &cpu_options) == TYCHO_OK, "cannot start");
    refusals_begin();
    lua_pushlightuserdata(L, L);
    lua_pushcclosure(L, take_sample, 1);
    REQUIRE_RETRY_WORKS(Tycho_NameFunction(L, -1, "given"));
    lua_setglobal(L, "named");
    lua_newuserdatauv(L, 1, 0);
    lua_newtable(L);
    REQUIRE_RETRY_WORKS(Tycho_NameUserdata(L, -1, "World"));
    lua_pushcfunction(L, take_sample);
    lua_setfield(L, -2, "__call");
    lua_setmetatable(L, -2);
    lua_setglobal(L, "hidden");
    run_chunk(L, "local world = hidden hidden = nil named() world()");
    refusals_end();
    TychoCpuProfile *profile;
    REQUIRE(Tycho_StopProfiling(L, NULL, &profile) == TYCHO_OK && Tycho_GetCpuSummary(profile)->tick_count == 2,
            "a sample was lost");
    const char *name = Tycho_GetCpuNode(profile, Tycho_GetCpuSample(profile, 1)->node_id)->frame->name;
    REQUIRE(refusals_count() > 0 || strcmp(name, "World:__call") == 0, "the method is %s", name);
    lua_close(L);
}

void try_recorders(void) {
    refusals_try_each("CPU recording", REFUSE_MALLOC | REFUSE_THREAD, record_cpu);
    refusals_try_each("code events", REFUSE_MALLOC, follow_code);
    refusals_try_each("names", REFUSE_MALLOC, name_functions);
    record_in_a_child_without_threads();
    refusals_try_each("heap recording", REFUSE_MALLOC, record_heap);
    refusals_try_each("heap reading", REFUSE_MALLOC, survey_heap);
    refusals_try_each("snapshots", REFUSE_MALLOC, take_snapshots);
    refusals_try_each("stack shots", REFUSE_MALLOC | REFUSE_THREAD, take_shots);
    refusals_try_each("tracer", REFUSE_MALLOC, trace_frames);
}
