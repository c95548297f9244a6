// Recordings that are to be added up. See cpu_group.h.
#include "profiler/cpu/cpu_group.h"

#include "profiler/cpu/sampler_thread.h"
#include "profiler/cpu/ticks.h"

#include <stdlib.h>

TychoStatus cpu_group_start(uint32_t interval_microseconds, CpuGroup **out) {
    *out = NULL;
    CpuGroup *group = calloc(1, sizeof *group);
    if (group == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    mutex_lock(&sampler_lock);
    TychoStatus status = sampler_thread_join_cadence(interval_microseconds, false, &group->cadence);
    if (status == TYCHO_OK) {
        group->totals.thread_nanoseconds = -host_threads_read_cpu_nanoseconds();
        ticks_add_group(group);
        *out = group;
    }
    mutex_unlock(&sampler_lock);
    if (status != TYCHO_OK) free(group);
    return status;
}

CpuGroupTotals cpu_group_stop(CpuGroup *group) {
    mutex_lock(&sampler_lock);
    if (group->cadence != NULL) {
        group->totals.thread_nanoseconds += host_threads_read_cpu_nanoseconds();
        ticks_remove_group(group);
        sampler_thread_leave_cadence(group->cadence);
        group->cadence = NULL;
    }
    mutex_unlock(&sampler_lock);
    return group->totals;
}

void cpu_group_destroy(CpuGroup *group) {
    if (group != NULL) cpu_group_stop(group);
    free(group);
}
