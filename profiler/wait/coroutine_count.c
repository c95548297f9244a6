// See coroutine_count.h.
#include "profiler/wait/coroutine_count.h"

#include "base/address_map.h"
#include "base/clock.h"
#include "vm/observe/outside_frames.h"

#include <stdlib.h>

struct CoroutineCount {
    WaitWatch *watch;
    HeapSurvey *survey; // NULL if the state has no coroutines
    StackTable *stacks;
    WaitTotals totals;
};

static void ignore_sample(const HeapCell *cell, bool is_catching_up, void *context) {
    (void)cell, (void)is_catching_up, (void)context;
}

// Catching up meets every coroutine that has run meanwhile, even one that was dropped at once.
static void add_coroutine(lua_State *coroutine, bool is_catching_up, void *context) {
    CoroutineCount *count = context;
    if (!observe_is_waiting(coroutine) || (is_catching_up && observe_is_new_coroutine(coroutine))) return;
    YieldStack stack;
    yield_stack_read(&stack, count->watch->profiler, coroutine);
    wait_totals_add(&count->totals, stack_table_add(count->stacks, stack.frames, stack.lines, stack.count),
                    (WaitCounts){.waits = 1, .unfinished = 1});
    wait_watch_settle(count->watch, coroutine);
}

CoroutineCount *coroutine_count_begin(WaitRecorder *recorder, lua_State *L) {
    CoroutineCount *count = calloc(1, sizeof *count);
    if (count == NULL) return NULL;
    count->watch = wait_recorder_watch(recorder);
    count->stacks = stack_table_create(WAIT_STACK_TABLE_SIZE);
    bool needs_survey = observe_has_coroutines(L);
    if (needs_survey) count->survey = heap_survey_begin(L, ignore_sample, count);
    if (count->stacks == NULL || (needs_survey && count->survey == NULL)) {
        coroutine_count_destroy(count);
        return NULL;
    }
    if (needs_survey) heap_survey_report_threads(count->survey, add_coroutine);
    observe_begin_coroutine_epoch(L);
    return count;
}

SurveyStatus coroutine_count_advance(CoroutineCount *count, lua_State *L, int64_t deadline_nanoseconds,
                                     TychoWaitProfile **out_profile) {
    SurveyStatus status =
        count->survey != NULL ? heap_survey_advance(count->survey, L, deadline_nanoseconds) : SURVEY_FINISHED;
    if (status != SURVEY_FINISHED) return status;
    wait_watch_flush(count->watch);
    int64_t now = clock_now_microseconds();
    *out_profile = wait_profile_create((TychoWaitSummary){.start_microseconds = now, .end_microseconds = now},
                                       &count->totals, count->stacks, count->watch->profiler->frames);
    return *out_profile != NULL ? SURVEY_FINISHED : SURVEY_OUT_OF_MEMORY;
}

void coroutine_count_destroy(CoroutineCount *count) {
    if (count == NULL) return;
    if (count->survey != NULL) heap_survey_end(count->survey);
    stack_table_destroy(count->stacks);
    wait_totals_clear(&count->totals);
    free(count);
}

// ---- From outside ----

typedef struct OutsideCount {
    const Profiler *profiler;
    int64_t deadline_nanoseconds;
    StackTable *stacks;
    WaitTotals totals;
    AddressMap known_stacks; // by their keys
    YieldStack stack;        // filled from the end of its arrays, since the leaf comes first
} OutsideCount;

static bool add_outside_frame(void *context, const OutsideFrame *frame) {
    OutsideCount *count = context;
    YieldStack *stack = &count->stack;
    uint32_t index = WAIT_MAX_DEPTH - stack->count++;
    stack->lines[index] = index > 0 ? frame->line : 0;
    stack->frames[index] = index == 0              ? FRAME_TRUNCATED
                           : frame->native != NULL ? code_map_find_function_from_outside(count->profiler->code_map,
                                                                                         frame->native, frame->name)
                                                   : frame_table_add_lua(count->profiler->frames, &frame->function);
    return index > 0;
}

static StackId read_outside_stack(OutsideCount *count, const lua_State *coroutine) {
    YieldStack *stack = &count->stack;
    stack->count = 0;
    bool is_whole =
        observe_walk_coroutine_from_outside(count->profiler->observation, coroutine, add_outside_frame, count);
    uint32_t first = WAIT_MAX_DEPTH + 1 - stack->count;
    if (!is_whole && first > 0) return STACK_DROPPED;
    return stack_table_add(count->stacks, stack->frames + first, stack->lines + first, stack->count);
}

static bool add_outside_coroutine(void *context, const lua_State *coroutine, uint64_t key) {
    OutsideCount *count = context;
    const uint32_t *known = address_map_find(&count->known_stacks, key);
    StackId stack = known != NULL ? *known : read_outside_stack(count, coroutine);
    if (known == NULL) address_map_put(&count->known_stacks, key, stack);
    wait_totals_add(&count->totals, stack, (WaitCounts){.waits = 1, .unfinished = 1});
    return clock_now_nanoseconds() < count->deadline_nanoseconds;
}

TychoWaitProfile *coroutine_count_from_outside(const Profiler *profiler, int64_t deadline_nanoseconds) {
    OutsideCount count = {.profiler = profiler,
                          .deadline_nanoseconds = deadline_nanoseconds,
                          .stacks = stack_table_create(WAIT_STACK_TABLE_SIZE)};
    if (count.stacks == NULL) return NULL;
    bool is_whole = observe_visit_waiting_from_outside(profiler->observation, add_outside_coroutine, &count);
    int64_t now = clock_now_microseconds();
    TychoWaitSummary summary = {.start_microseconds = now, .end_microseconds = now, .may_include_garbage = true};
    TychoWaitProfile *profile = wait_profile_create(summary, &count.totals, count.stacks, profiler->frames);
    if (profile != NULL) profile->is_partial = !is_whole;
    stack_table_destroy(count.stacks);
    wait_totals_clear(&count.totals);
    address_map_clear(&count.known_stacks);
    return profile;
}
