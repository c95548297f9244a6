// One round of the sampler: it visits every host thread that runs Lua, finds out what that thread is doing, and gives
// the tick to the recordings of the state that it is running. Other states cost nothing. The gap in their recordings
// is filled when they next get a tick, or stop.
//
// Thread: any that holds the sampler's lock.
#ifndef TYCHO_PROFILER_CPU_TICKS_H
#define TYCHO_PROFILER_CPU_TICKS_H

#include "profiler/cpu/cadence.h"
#include "profiler/cpu/cpu_group.h"
#include "profiler/cpu/host_threads.h"

struct CpuGroup {
    CpuGroup *next;
    Cadence *cadence; // NULL once it has stopped
    CpuGroupTotals totals;
};

// Ticks for the cadences that are ticking. Returns whether any thread has run since the last round.
bool ticks_give_to_all(TickContext context);

// Gives out the ticks that the cadences have just skipped, in a time up to `until` in which no Lua code ran.
void ticks_give_skipped(int64_t until_microseconds);

void ticks_add_group(CpuGroup *group);
void ticks_remove_group(const CpuGroup *group);

// These three need the profiler's lock too. `thread` is the one that last ran the state, or NULL.

// Empties the recording, and starts it at `now`.
void ticks_begin(CpuRecording *recording, const HostThread *thread, int64_t now_microseconds);

// Fills the time from the recording's last tick until `end`, unless it is in a group.
void ticks_fill_gap(CpuRecording *recording, const HostThread *thread, int64_t end_microseconds);

// Moves the recording on to `now`, and counts the time since its last tick for nothing.
void ticks_leave_out(CpuRecording *recording, const HostThread *thread, int64_t now_microseconds);

// Tells that the system refused the sampler's thread until this time.
void ticks_note_refusal(int64_t until_microseconds);

#endif
