// See coroutine_count.h.
#include "profiler/wait/coroutine_count.h"

#include "base/clock.h"
#include "profiler/wait/outside_waits.h"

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

TychoWaitProfile *coroutine_count_from_outside(const Profiler *profiler, int64_t deadline_nanoseconds) {
    OutsideWaits list = {0};
    TychoWaitProfile *profile = NULL;
    if (outside_waits_read(&list, profiler, deadline_nanoseconds)) {
        WaitTotals totals = {0};
        for (uint32_t index = 0; index < list.count; index++)
            wait_totals_add(&totals, list.waits[index].stack, (WaitCounts){.waits = 1, .unfinished = 1});
        int64_t now = clock_now_microseconds();
        TychoWaitSummary summary = {.start_microseconds = now, .end_microseconds = now, .may_include_garbage = true};
        profile = wait_profile_create(summary, &totals, list.stacks, profiler->frames);
        wait_totals_clear(&totals);
    }
    if (profile != NULL) profile->is_partial = list.is_partial;
    outside_waits_clear(&list);
    return profile;
}
