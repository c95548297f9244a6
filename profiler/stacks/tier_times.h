// How the time of Lua's own instructions divides between machine code and the interpreter, and for the interpreter
// between lines and reasons.
//
// Thread: one at a time.
// Invariant: the two totals are whole. A line that finds no room counts only there.
#ifndef TYCHO_PROFILER_STACKS_TIER_TIMES_H
#define TYCHO_PROFILER_STACKS_TIER_TIMES_H

#include "base/address_map.h"
#include "profiler/stacks/frame_table.h"

typedef struct InterpretedLine {
    const TychoFrame *frame;
    int32_t line;
    const char *reason; // static text
    int64_t microseconds;
} InterpretedLine;

// All zeros is empty.
typedef struct TierTimes {
    int64_t machine_microseconds;
    int64_t interpreted_microseconds;
    InterpretedLine *lines; // one for each line and reason
    uint32_t line_count;
    uint32_t line_capacity;
    AddressMap positions;
} TierTimes;

// Without a reason, the time is that of machine code.
void tier_times_add(TierTimes *times, InterpretedLine added);

void tier_times_clear(TierTimes *times);

#endif
