// What a CPU scrape has gathered from the states whose recordings have ended, and the profile that it makes of that.
//
// Thread: any that holds the lock.
#ifndef TYCHO_INSPECTOR_PPROF_CPU_TOTAL_H
#define TYCHO_INSPECTOR_PPROF_CPU_TOTAL_H

#include "base/text_set.h"
#include "inspector/net/connection.h"
#include "profiler/cpu/cpu_group.h"

enum { CPU_SCRAPE_INTERVAL_MICROSECONDS = 10000 }; // as Go's, since a fleet is profiled all the time

// Start it zeroed, but for the times.
typedef struct CpuTotal {
    int64_t start_nanoseconds;
    int64_t start_unix_nanoseconds;
    struct LabelledSum *sums; // the latest first
    uint32_t sum_count;
    TextSet files; // all that the states have loaded, so that a name does not depend on which were sampled
} CpuTotal;

// Copies what it needs. States that close during the scrape share one label once there are many. Returns false if there
// is no memory.
bool cpu_total_add(CpuTotal *total, const TychoCpuProfile *profile, const char *label, bool is_closing);

// Answers the request, which detaches its handler.
void cpu_total_send(CpuTotal *total, CpuGroupTotals group, Connection *connection);

void cpu_total_release(CpuTotal *total);

#endif
