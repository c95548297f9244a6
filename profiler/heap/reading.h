// Reads a recording without holding the program up: the VM thread finds the live samples a slice at a time, and another
// thread makes the profile.
//
// Thread: the VM thread, where the C API could be called, except where a function says otherwise.
#ifndef TYCHO_PROFILER_HEAP_READING_H
#define TYCHO_PROFILER_HEAP_READING_H

#include "profiler/heap/recorder.h"
#include "vm/observe/heap_survey.h"

typedef struct HeapReading HeapReading;

// A state has one unfinished reading at a time, whose recording must not be cleared or stopped meanwhile. Returns NULL
// if there is no memory.
HeapReading *heap_reading_begin(lua_State *L, HeapRecording *recording);

// As heap_survey_advance. Any other result than SURVEY_UNFINISHED finishes the reading.
SurveyStatus heap_reading_advance(HeapReading *reading, lua_State *L, int64_t deadline_nanoseconds);

// Once it is finished, on any thread.
void heap_reading_destroy(HeapReading *reading);

// On any thread: makes a profile from a reading that ended with SURVEY_FINISHED, or with NULL, as of the last completed
// collection. It holds the profiler's lock only for moments. Delete the profile before the state closes. Returns NULL
// if there is no memory. Without `shows_native`, a native recording gives what any other would.
TychoHeapProfile *heap_reading_make_profile(Profiler *profiler, const HeapRecording *recording,
                                            const HeapReading *reading, bool shows_native);

#endif
