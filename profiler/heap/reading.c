// See reading.h.
#include "profiler/heap/reading.h"

#include "base/grow.h"
#include "profiler/heap/heap_profile.h"
#include "profiler/heap/recording_copy.h"

struct HeapReading {
    HeapSurvey *survey; // NULL once it is finished
    HeapRecording *recording;
    uint64_t last_old_ordinal;
    bool is_out_of_memory;
    // Copies, since a cell that was live when the survey met it may be freed before the end.
    HeapSample *samples;
    uint32_t sample_count;
    uint32_t sample_capacity;
};

// The first pass has counted what each place held. A new cell that catching up meets has replaced one of those, or come
// after it.
static void add_sample(const HeapCell *cell, bool is_catching_up, void *context) {
    HeapReading *reading = context;
    const HeapSample *sample = ledger_find(&reading->recording->lua, (uintptr_t)cell);
    if (sample == NULL || (is_catching_up && sample->ordinal > reading->last_old_ordinal)) return;
    HeapSample *samples =
        grow_array(reading->samples, reading->sample_count, &reading->sample_capacity, sizeof *samples);
    if (samples == NULL) {
        reading->is_out_of_memory = true;
        return;
    }
    reading->samples = samples;
    samples[reading->sample_count] = *sample;
    samples[reading->sample_count++].is_marked = true;
}

HeapReading *heap_reading_begin(lua_State *L, HeapRecording *recording) {
    HeapReading *reading = malloc(sizeof *reading);
    if (reading == NULL) return NULL;
    *reading = (HeapReading){.recording = recording, .last_old_ordinal = recording->last_ordinal};
    reading->survey = heap_survey_begin(L, add_sample, reading);
    if (reading->survey != NULL) return reading;
    free(reading);
    return NULL;
}

SurveyStatus heap_reading_advance(HeapReading *reading, lua_State *L, int64_t deadline_nanoseconds) {
    bool has_nothing_to_find = reading->recording->lua.sample_slots.count == 0;
    SurveyStatus status =
        has_nothing_to_find ? SURVEY_FINISHED : heap_survey_advance(reading->survey, L, deadline_nanoseconds);
    if (status == SURVEY_UNFINISHED) return status;
    heap_survey_end(reading->survey);
    reading->survey = NULL;
    return reading->is_out_of_memory ? SURVEY_OUT_OF_MEMORY : status;
}

void heap_reading_destroy(HeapReading *reading) {
    if (reading == NULL) return;
    if (reading->survey != NULL) heap_survey_end(reading->survey);
    free(reading->samples);
    free(reading);
}

TychoHeapProfile *heap_reading_make_profile(Profiler *profiler, const HeapRecording *recording,
                                            const HeapReading *reading, bool shows_native) {
    CopyRequest request = {.profiler_lock = &profiler->lock,
                           .leaves_out_lua_samples = reading != NULL,
                           .leaves_out_native = !shows_native};
    HeapRecording copy;
    bool is_whole = recording_copy_make(recording, request, &copy);
    if (reading != NULL) {
        copy.lua.samples = reading->samples;
        copy.lua.slot_count = reading->sample_count;
    }
    TychoHeapProfile *profile = is_whole ? heap_profile_create(&copy, profiler->frames, reading != NULL) : NULL;
    if (reading != NULL) copy.lua.samples = NULL;
    recording_copy_release(&copy);
    return profile;
}
