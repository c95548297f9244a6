// See wait_reader.h. The server's thread times the rests, so a program that sleeps in a loop is woken for each slice.
#include "inspector/pprof/wait_reader.h"

enum {
    SLICE_NANOSECONDS = 3 * NANOSECONDS_PER_MILLISECOND / 2,
    REST_NANOSECONDS = NANOSECONDS_PER_MILLISECOND,
    REST_MILLISECONDS = 2, // less what rounding to whole ones takes
    MAX_PUT_OFF_MILLISECONDS = 200,
};

// The states of one thread share its slices, or their pauses would add up.
static _Thread_local struct {
    int64_t slice_end;
    uint32_t put_off_count; // of states since then; each waits longer than the one before, so that they spread out
} this_thread;

static void keep_result(WaitReader *reader, TychoWaitProfile *result) {
    Tycho_DeleteWaitProfile(reader->result);
    reader->result = result;
}

static void forget_scrapes(WaitReader *reader) {
    reader->scrape_count = 0;
    reader->last_wanted = 0;
    keep_result(reader, NULL);
}

uint64_t wait_reader_join(WaitReader *reader, Target *target) {
    reader->scrape_count++;
    reader->last_wanted = reader->last_begun + 1;
    wait_reader_pace(reader, target);
    return reader->last_wanted;
}

// Only the VM thread can end a count that has begun.
void wait_reader_leave(WaitReader *reader, Target *target) {
    if (--reader->scrape_count > 0) return;
    forget_scrapes(reader);
    if (reader->last_begun > reader->last_ended) target_ask(target);
}

int64_t wait_reader_pace(WaitReader *reader, Target *target) {
    if (deadline_has_passed(reader->next_slice)) {
        reader->next_slice = NEVER;
        reader->asked_at = deadline_after(0);
        target_ask(target);
    }
    return reader->next_slice;
}

// Returns false if the thread has just used up a slice.
static bool take_turn(void) {
    int64_t now = clock_now_nanoseconds();
    if (now >= this_thread.slice_end + REST_NANOSECONDS) {
        this_thread.slice_end = now + SLICE_NANOSECONDS;
        this_thread.put_off_count = 0;
    }
    this_thread.put_off_count += now >= this_thread.slice_end;
    return now < this_thread.slice_end;
}

static void run_slice(WaitReader *reader, lua_State *L) {
    CoroutineCount *count = reader->count;
    TychoWaitProfile *result = NULL;
    reader->last_begun += count == NULL;
    inspector_unlock();
    if (count == NULL) count = coroutine_count_begin(reader->recorder, L);
    bool has_ended =
        count == NULL || coroutine_count_advance(count, L, this_thread.slice_end, &result) != SURVEY_UNFINISHED;
    if (has_ended) coroutine_count_destroy(count);
    inspector_lock();
    reader->count = has_ended ? NULL : count;
    if (!has_ended) return;
    reader->last_ended = reader->last_begun;
    keep_result(reader, result);
}

void wait_reader_serve(WaitReader *reader, Target *target, lua_State *L, bool may_survey) {
    if (reader->next_slice == NEVER) {
        if (may_survey && reader->last_wanted > reader->last_ended && take_turn()) run_slice(reader, L);
        reader->next_slice = deadline_after(REST_MILLISECONDS + this_thread.put_off_count % MAX_PUT_OFF_MILLISECONDS);
        target_wake_servers(target);
    }
    if (reader->scrape_count > 0) return;
    wait_reader_give_way(reader);
    keep_result(reader, NULL);
}

void wait_reader_give_way(WaitReader *reader) {
    coroutine_count_destroy(reader->count);
    reader->count = NULL;
}

// The recorder drops the servers' recordings itself.
void wait_reader_reset_in_child(WaitReader *reader) {
    forget_scrapes(reader);
    reader->recording = NULL;
    reader->next_slice = 0;
}

void wait_reader_stop(WaitReader *reader) {
    if (reader->recording != NULL) wait_recorder_stop(reader->recorder, NULL, reader->recording);
    wait_reader_reset_in_child(reader);
    wait_reader_give_way(reader);
}
