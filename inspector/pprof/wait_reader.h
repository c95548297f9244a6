// Counts one target's suspended coroutines, for all the scrapes that want to know, in slices with rests between them.
// It also keeps the recording that /debug/pprof/block reads.
//
// Thread: any that holds the lock, except where a function says otherwise.
#ifndef TYCHO_INSPECTOR_PPROF_WAIT_READER_H
#define TYCHO_INSPECTOR_PPROF_WAIT_READER_H

#include "inspector/target/target.h"
#include "profiler/wait/coroutine_count.h"

// Start it zeroed. Counts are numbered from 1 as they begin.
typedef struct WaitReader {
    WaitRecorder *recorder;   // once the target has been prepared
    WaitRecording *recording; // NULL until the totals are first asked for
    uint32_t scrape_count;    // that have joined
    uint64_t last_begun;
    uint64_t last_ended;
    uint64_t last_wanted;
    CoroutineCount *count;    // begun and not ended, or NULL; only the VM thread changes it
    TychoWaitProfile *result; // of `last_ended`; NULL if that failed
    int64_t next_slice;       // when to ask the VM thread again; NEVER while it has been asked
    int64_t asked_at;
} WaitReader;

// Returns the number of a count that has not begun yet. That one will do, or any later one.
uint64_t wait_reader_join(WaitReader *reader, Target *target);
void wait_reader_leave(WaitReader *reader, Target *target);

// Asks the VM thread for a slice if it has rested. Returns when to call this again.
int64_t wait_reader_pace(WaitReader *reader, Target *target);

// On the VM thread: does a slice if that is due and `may_survey`. It lets go of the lock meanwhile.
void wait_reader_serve(WaitReader *reader, Target *target, lua_State *L, bool may_survey);

// On the VM thread: ends its survey, so that another can begin. The count starts over afterwards.
void wait_reader_give_way(WaitReader *reader);

// Forgets its scrapes and ends its recording, as for a forked child.
void wait_reader_reset(WaitReader *reader);

// On the VM thread, once every scrape has left.
void wait_reader_stop(WaitReader *reader);

#endif
