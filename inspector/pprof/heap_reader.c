// See heap_reader.h. The server's thread times the rests, so a program that sleeps in a loop is woken for each slice.
#include "inspector/pprof/heap_reader.h"

#include <stdlib.h>

enum {
    SLICE_NANOSECONDS = 2 * NANOSECONDS_PER_MILLISECOND,
    REST_MILLISECONDS = 2, // less what rounding to whole ones takes
    MAX_PUT_OFF_MILLISECONDS = 200,
    MIN_REST_NANOSECONDS = NANOSECONDS_PER_MILLISECOND,
    IDLE_REST_NANOSECONDS = 10 * NANOSECONDS_PER_MILLISECOND,
};

// The states of one thread share its slices, or their pauses would add up.
static _Thread_local struct {
    int64_t spent_nanoseconds; // since its last rest
    uint32_t put_off_count;    // of states since then; each waits longer than the one before, so that they spread out
    // Of its latest work.
    const HeapRecording *recording;
    int64_t ended_at;
    int64_t cpu_nanoseconds;
} this_thread;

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

static bool is_running_lua(lua_State *L) {
    lua_Debug frame;
    return lua_getstack(L, 0, &frame) && lua_getinfo(L, "S", &frame) && frame.what[0] != 'C';
}

// A program has not had its turn just because the system ran something else. One whose loop woke up for this has.
static bool has_rested(const HeapRecording *recording, lua_State *L, int64_t now) {
    int64_t rest = now - this_thread.ended_at;
    if (rest < MIN_REST_NANOSECONDS) return false;
    return rest >= IDLE_REST_NANOSECONDS || (recording == this_thread.recording && !is_running_lua(L)) ||
           cpu_clock_read(cpu_clock_of_current_thread()) - this_thread.cpu_nanoseconds >= MIN_REST_NANOSECONDS;
}

static SurveyStatus run_slice(HeapReading **reading, HeapRecording *recording, lua_State *L) {
    int64_t start = clock_now_nanoseconds();
    if (has_rested(recording, L, start)) this_thread.spent_nanoseconds = this_thread.put_off_count = 0;
    if (this_thread.spent_nanoseconds >= SLICE_NANOSECONDS) {
        this_thread.put_off_count++;
        return SURVEY_UNFINISHED;
    }
    if (*reading == NULL && (*reading = heap_reading_begin(L, recording)) == NULL) return SURVEY_OUT_OF_MEMORY;
    SurveyStatus status = heap_reading_advance(*reading, L, start + SLICE_NANOSECONDS - this_thread.spent_nanoseconds);
    this_thread.recording = recording;
    this_thread.ended_at = clock_now_nanoseconds();
    this_thread.cpu_nanoseconds = cpu_clock_read(cpu_clock_of_current_thread());
    this_thread.spent_nanoseconds += this_thread.ended_at - start;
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
    reader->next_slice = deadline_after(REST_MILLISECONDS + this_thread.put_off_count % MAX_PUT_OFF_MILLISECONDS);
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
