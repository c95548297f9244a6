// See reading.h.
#include "profiler/heap/reading.h"

#include "base/grow.h"
#include "profiler/heap/heap_profile.h"

#include <string.h>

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

// ---- Finding the live samples ----

// The first pass has counted what each place held. A new cell that catching up meets has replaced one of those, or come
// after it.
static void add_sample(const HeapCell *cell, bool is_catching_up, void *context) {
    HeapReading *reading = context;
    const HeapSample *sample = heap_recording_find(reading->recording, (uintptr_t)cell);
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
    bool has_nothing_to_find = reading->recording->sample_slots.count == 0;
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

// ---- Copying the recording ----
//
// Its sites and stacks only grow, and each refers to what was there before it. So the samples are copied first, then
// the sites, and then the stacks.

enum { BATCH_BYTES = 16 * 1024 };

typedef enum { COPY_SAMPLES, COPY_SITES } CopiedArray;

// Returns NULL if there is no memory. Touching new memory is slow, so that is left until the lock is free.
static void *copy_array(Profiler *profiler, const HeapRecording *recording, CopiedArray which, uint32_t *out_count) {
    mutex_lock(&profiler->lock);
    *out_count = which == COPY_SAMPLES ? recording->slot_count : recording->site_count;
    mutex_unlock(&profiler->lock);
    size_t item_bytes = which == COPY_SAMPLES ? sizeof(HeapSample) : sizeof(HeapSite);
    size_t total = *out_count * item_bytes, step = BATCH_BYTES / item_bytes * item_bytes;
    char *copy = malloc(total + 1);
    for (size_t offset = 0; copy != NULL && offset < total; offset += step) {
        char batch[BATCH_BYTES];
        size_t length = total - offset < step ? total - offset : step;
        mutex_lock(&profiler->lock);
        const char *items = which == COPY_SAMPLES ? (const char *)recording->samples : (const char *)recording->sites;
        memcpy(batch, items + offset, length);
        mutex_unlock(&profiler->lock);
        memcpy(copy + offset, batch, length);
    }
    return copy;
}

static bool copy_stacks(Profiler *profiler, const HeapRecording *recording, StackTable *copy) {
    enum { BATCH_ENTRIES = BATCH_BYTES / sizeof(StackEntry) };
    uint32_t count = BATCH_ENTRIES;
    for (StackId first = FIXED_STACK_COUNT; count == BATCH_ENTRIES; first += count) {
        StackEntry batch[BATCH_ENTRIES];
        mutex_lock(&profiler->lock);
        for (count = 0; count < BATCH_ENTRIES && first + count < stack_table_count_entries(recording->stacks); count++)
            batch[count] = stack_table_get(recording->stacks, first + count);
        mutex_unlock(&profiler->lock);
        for (uint32_t index = 0; index < count; index++) {
            if (stack_table_extend(copy, batch[index]) != first + index) return false;
        }
    }
    return true;
}

TychoHeapProfile *heap_reading_make_profile(Profiler *profiler, const HeapRecording *recording,
                                            const HeapReading *reading) {
    mutex_lock(&profiler->lock);
    HeapRecording copy = {.title = recording->title,
                          .options = recording->options,
                          .start_microseconds = recording->start_microseconds,
                          .dropped_count = recording->dropped_count + stack_table_count_dropped(recording->stacks),
                          .lost_count = recording->lost_count,
                          .collected = recording->collected};
    copy.collected_microseconds = atomic_load(&recording->collected_microseconds);
    mutex_unlock(&profiler->lock);
    copy.slot_count = reading != NULL ? reading->sample_count : 0;
    copy.samples = reading != NULL ? reading->samples : copy_array(profiler, recording, COPY_SAMPLES, &copy.slot_count);
    copy.sites = copy_array(profiler, recording, COPY_SITES, &copy.site_count);
    copy.stacks = stack_table_create(copy.options.stack_table_size);

    bool is_whole = (reading != NULL || copy.samples != NULL) && copy.sites != NULL && copy.stacks != NULL &&
                    copy_stacks(profiler, recording, copy.stacks);
    TychoHeapProfile *profile = is_whole ? heap_profile_create(&copy, profiler->frames, reading != NULL) : NULL;
    if (reading == NULL) free(copy.samples);
    free(copy.sites);
    stack_table_destroy(copy.stacks);
    return profile;
}
