// Counts the live, suspended coroutines by stack, a slice at a time, with a survey of the heap. Each is counted at most
// once, where it stands when the survey meets it. Each has its wait settled too, as watch.h describes.
//
// Thread: the VM thread, where the C API could be called, except where a function says otherwise.
#ifndef TYCHO_PROFILER_WAIT_COROUTINE_COUNT_H
#define TYCHO_PROFILER_WAIT_COROUTINE_COUNT_H

#include "profiler/wait/recorder.h"
#include "vm/observe/heap_survey.h"

typedef struct CoroutineCount CoroutineCount;

// No other survey may run until it is destroyed. Returns NULL if there is no memory.
CoroutineCount *coroutine_count_begin(WaitRecorder *recorder, lua_State *L);

// As heap_survey_advance. With SURVEY_FINISHED it gives a profile, which is in no list.
SurveyStatus coroutine_count_advance(CoroutineCount *count, lua_State *L, int64_t deadline_nanoseconds,
                                     TychoWaitProfile **out_profile);

// NULL is allowed.
void coroutine_count_destroy(CoroutineCount *count);

// On any thread, for a state that cannot be reached: counts its suspended coroutines, abandoned or not, until the
// deadline. Returns a profile that is in no list, or NULL if there is no memory.
TychoWaitProfile *coroutine_count_from_outside(const Profiler *profiler, int64_t deadline_nanoseconds);

#endif
