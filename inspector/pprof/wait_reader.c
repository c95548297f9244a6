// See wait_reader.h. The server's thread times the rests, so a program that sleeps in a loop is woken for each slice.
#include "inspector/pprof/wait_reader.h"

#include "inspector/pprof/slices.h"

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

static void run_slice(WaitReader *reader, lua_State *L) {
    int64_t deadline = 0;
    if (!slices_begin(L, &deadline)) return;
    CoroutineCount *count = reader->count;
    TychoWaitProfile *result = NULL;
    reader->last_begun += count == NULL;
    inspector_unlock();
    if (count == NULL) count = coroutine_count_begin(reader->recorder, L);
    bool has_ended = count == NULL || coroutine_count_advance(count, L, deadline, &result) != SURVEY_UNFINISHED;
    if (has_ended) coroutine_count_destroy(count);
    slices_end(L);
    inspector_lock();
    reader->count = has_ended ? NULL : count;
    if (!has_ended) return;
    reader->last_ended = reader->last_begun;
    keep_result(reader, result);
}

void wait_reader_serve(WaitReader *reader, Target *target, lua_State *L, bool may_survey) {
    if (reader->next_slice == NEVER) {
        if (may_survey && reader->last_wanted > reader->last_ended) run_slice(reader, L);
        reader->next_slice = slices_find_next();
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

void wait_reader_reset(WaitReader *reader) {
    forget_scrapes(reader);
    if (reader->recording != NULL) wait_recorder_stop(reader->recorder, NULL, reader->recording);
    reader->recording = NULL;
    reader->next_slice = 0;
}

void wait_reader_stop(WaitReader *reader) {
    wait_reader_reset(reader);
    wait_reader_give_way(reader);
}
