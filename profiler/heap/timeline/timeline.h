// The allocation timeline: how much of what each interval of time allocated is still there, and ids for objects that
// rise from one interval to the next.
//
// It hears of every allocation and every free, so closing an interval reads nothing of the heap. Closing only sets ids
// aside; an object takes one of its interval's at its first census. Until the timeline is settled, garbage counts up to
// its sweep, and a block counts in the interval that allocated it rather than in its owner's.
//
// Thread: the VM thread, where the C API could be called.
// Invariant: a state has at most one. Closing the state ends it.
#ifndef TYCHO_PROFILER_HEAP_TIMELINE_TIMELINE_H
#define TYCHO_PROFILER_HEAP_TIMELINE_TIMELINE_H

#include "profiler/heap/snapshot.h"
#include "profiler/state/profiler.h"

typedef struct Timeline Timeline;

// The objects that exist make up the first interval, which it closes. Returns 0 or an errno value, which is EBUSY if
// the state has one already.
int timeline_start(lua_State *L, bool records_stacks, Timeline **out_timeline);
void timeline_destroy(Timeline *timeline);

// Closes the present interval. Returns false if it has to stay open, for want of memory or of ids.
bool timeline_close_interval(Timeline *timeline);

// Closes the last interval, and makes all totals those of a snapshot. Returns 0 or an errno value.
int timeline_settle(Timeline *timeline, lua_State *L);

// Of the interval that was closed last.
uint32_t timeline_last_id(const Timeline *timeline);
int64_t timeline_last_unix_microseconds(const Timeline *timeline);

// Writes the number, objects and bytes of each closed interval that has changed since the last call.
void timeline_write_changes(Timeline *timeline, Json *json);

// What a snapshot needs to show the intervals and the stacks.
SnapshotExtension timeline_extend_snapshot(Timeline *timeline);

#endif
