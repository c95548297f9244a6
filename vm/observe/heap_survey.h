// A survey finds the sampled cells that are live, a slice at a time, while the program runs. vm/survey/ has the code.
//
// Its first pass reads each object once. Then it catches up with what the program has moved meanwhile. So a cell that
// is live from start to end is reported, and one that is garbage from the start is not. None is reported twice.
//
// Thread: the VM's, where heap_walk.h may be used.
// Invariant: as in heap_walk.h, the collector does just what it would have done. It may run between slices.
#ifndef TYCHO_VM_OBSERVE_HEAP_SURVEY_H
#define TYCHO_VM_OBSERVE_HEAP_SURVEY_H

#include "vm/observe/heap_walk.h"

typedef struct HeapSurvey HeapSurvey;

typedef enum {
    SURVEY_UNFINISHED,
    SURVEY_FINISHED,
    SURVEY_OUT_OF_MEMORY,
    SURVEY_OUTRUN, // the program changes its heap faster than the survey reads it
} SurveyStatus;

// Catching up also meets each new cell that the program stored somewhere, for however short a time.
typedef void (*SurveyVisitor)(const HeapCell *cell, bool is_catching_up, void *context);

// A VM has one survey at a time. Returns NULL if there is no memory.
HeapSurvey *heap_survey_begin(lua_State *L, SurveyVisitor visit, void *context);

// Has the survey also report each live coroutine, once, with its own context. Call it before the first slice.
typedef void (*SurveyThreadVisitor)(lua_State *coroutine, bool is_catching_up, void *context);
void heap_survey_report_threads(HeapSurvey *survey, SurveyThreadVisitor visit);

// Does a little work, and then more until the monotonic clock has passed the deadline.
SurveyStatus heap_survey_advance(HeapSurvey *survey, lua_State *L, int64_t deadline_nanoseconds);

// Frees the survey, finished or not.
void heap_survey_end(HeapSurvey *survey);

#endif
