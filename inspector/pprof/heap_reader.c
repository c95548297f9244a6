// See heap_reader.h. The server's thread times the rests, so a program that sleeps in a loop is woken for each slice.
#include "inspector/pprof/heap_reader.h"

#include "inspector/pprof/slices.h"

#include <stdlib.h>

static void free_if_unused(SharedReading *shared) {
    if (shared->reference_count > 0 || shared->is_held_by_reader) return;
    heap_reading_destroy(shared->reading);
    free(shared);
}

static void drop(SharedReading **held) {
    if (*held == NULL) return;
    (*held)->is_held_by_reader = false;
    free_if_unused(*held);
    *held = NULL;
}

// Where malloc cannot be sampled, Lua's heap still is.
static bool make_native(HeapRecording *recording, lua_State *L) {
    return heap_recorder_make_native(L, recording, HEAP_FOR_PPROF) != TYCHO_ERROR_OUT_OF_MEMORY;
}

bool heap_reader_start(HeapReader *reader, Target *target, lua_State *L) {
    if (reader->recording == NULL && heap_recorder_start_for(L, HEAP_FOR_PPROF, NULL, &reader->recording) != TYCHO_OK)
        return false;
    return !target->profiler->prefers_native_heap || make_native(reader->recording, L);
}

SharedReading *heap_reader_join(HeapReader *reader, Target *target) {
    if (reader->next == NULL) {
        if ((reader->next = malloc(sizeof *reader->next)) == NULL) return NULL;
        *reader->next = (SharedReading){.is_held_by_reader = true, .status = SURVEY_UNFINISHED};
    }
    reader->next->reference_count++;
    heap_reader_pace(reader, target);
    return reader->next;
}

// Only the VM thread can end a reading that has begun.
void heap_reader_leave(HeapReader *reader, Target *target, SharedReading *shared) {
    if (--shared->reference_count > 0) return;
    if (shared == reader->next) {
        drop(&reader->next);
    } else if (shared == reader->current) {
        target_ask(target);
    } else {
        free_if_unused(shared);
    }
}

int64_t heap_reader_pace(HeapReader *reader, Target *target) {
    if (deadline_has_passed(reader->next_slice)) {
        reader->next_slice = NEVER;
        reader->asked_at = deadline_after(0);
        target_ask(target);
    }
    return reader->next_slice;
}

static SurveyStatus run_slice(HeapReading **reading, HeapRecording *recording, lua_State *L) {
    int64_t deadline = 0;
    if (!slices_begin(L, &deadline)) return SURVEY_UNFINISHED;
    if (*reading == NULL) *reading = heap_reading_begin(L, recording);
    SurveyStatus status = *reading != NULL ? heap_reading_advance(*reading, L, deadline) : SURVEY_OUT_OF_MEMORY;
    slices_end(L);
    return status;
}

void heap_reader_serve(HeapReader *reader, Target *target, lua_State *L) {
    if (reader->current != NULL && reader->current->reference_count == 0) drop(&reader->current);
    if (reader->next_slice != NEVER) return;
    if (reader->current == NULL) {
        reader->current = reader->next;
        reader->next = NULL;
    }
    SharedReading *shared = reader->current;
    if (shared != NULL) {
        HeapReading *reading = shared->reading;
        // Only before a reading, which must not be given up half done.
        bool becomes_native = reading == NULL && reader->wants_native;
        inspector_unlock();
        bool has_memory = !becomes_native || make_native(reader->recording, L);
        SurveyStatus status = has_memory ? run_slice(&reading, reader->recording, L) : SURVEY_OUT_OF_MEMORY;
        inspector_lock();
        if (becomes_native) reader->wants_native = false;
        shared->reading = reading;
        shared->status = status;
        if (status != SURVEY_UNFINISHED || shared->reference_count == 0) drop(&reader->current);
        target_wake_servers(target);
    }
    reader->next_slice = slices_find_next();
}

void heap_reader_forget_scrapes(HeapReader *reader) {
    if (reader->current != NULL) reader->current->reference_count = 0;
    if (reader->next != NULL) reader->next->reference_count = 0;
    drop(&reader->next);
    reader->next_slice = 0;
}

void heap_reader_stop(HeapReader *reader) {
    heap_reader_forget_scrapes(reader);
    drop(&reader->current);
}
