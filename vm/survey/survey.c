// A survey's life and its slices. See heap_survey.h and survey.h.
#include "vm/survey/survey.h"

#include "base/clock.h"
#include "vm/observe/observation_state.h"

enum {
    WORK_BETWEEN_CLOCKS = 1024,
    // A survey gives up after this much work, and one more for each byte of the heap: several times one pass.
    SPARE_WORK = 1 << 24,
};

HeapSurvey *heap_survey_begin(lua_State *L, SurveyVisitor visit, void *context) {
    HeapSurvey *survey = calloc(1, sizeof *survey);
    if (survey == NULL) return NULL;
    survey->vm = L->vm;
    survey->visit = visit;
    survey->context = context;
    survey->max_work = heap_used_bytes(&L->vm->heap) + SPARE_WORK;
    observation_of(L->vm)->survey = survey;
    barrier_set_surveyor(L->vm, &survey_barriers);
    return survey;
}

void heap_survey_report_threads(HeapSurvey *survey, SurveyThreadVisitor visit) {
    survey->visit_thread = visit;
}

static void stop_watching(HeapSurvey *survey) {
    barrier_set_surveyor(survey->vm, NULL);
    observation_of(survey->vm)->survey = NULL;
    survey->is_releasing = true;
}

// Returns true if it has caught up. The roots are noted before the slice for what they are now, and after it for the
// threads that will run on.
static bool scan_until(HeapSurvey *survey, lua_State *L, int64_t deadline_nanoseconds) {
    (survey->has_begun ? survey_note_roots : survey_reach_roots)(survey, L);
    survey->has_begun = true;
    survey->catch_up_slices += survey->is_catching_up;
    do {
        for (uint64_t end = survey->work + WORK_BETWEEN_CLOCKS; survey->work < end;) {
            if (!survey_scan_some(survey)) return true;
        }
        if (survey->work > survey->max_work) survey->status = SURVEY_OUTRUN;
    } while (survey->status == SURVEY_UNFINISHED && clock_now_nanoseconds() < deadline_nanoseconds);
    survey_note_roots(survey, L);
    return false;
}

SurveyStatus heap_survey_advance(HeapSurvey *survey, lua_State *L, int64_t deadline_nanoseconds) {
    if (!survey->is_releasing) {
        if (survey->status == SURVEY_UNFINISHED && !scan_until(survey, L, deadline_nanoseconds))
            return SURVEY_UNFINISHED;
        if (survey->status == SURVEY_UNFINISHED) survey->status = SURVEY_FINISHED;
        stop_watching(survey);
    }
    while (marks_release_some(&survey->marks)) {
        if (clock_now_nanoseconds() >= deadline_nanoseconds) return SURVEY_UNFINISHED;
    }
    return survey->status;
}

void heap_survey_end(HeapSurvey *survey) {
    if (!survey->is_releasing) stop_watching(survey);
    while (marks_release_some(&survey->marks)) continue;
    work_list_clear(&survey->queued);
    work_list_clear(&survey->queued_large);
    work_list_clear(&survey->changed);
    free(survey);
}
