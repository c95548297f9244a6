// Reading and freeing a finished CPU profile. See cpu_profile.h.
#include "profiler/cpu/cpu_profile.h"

#include <stdlib.h>

void cpu_profile_destroy(TychoCpuProfile *profile) {
    free((char *)profile->summary.title);
    free(profile->nodes);
    free(profile->samples);
    free(profile->cache_sites);
    tier_times_clear(&profile->tier_times);
    free(profile->line_ticks);
    free(profile->machine_ticks);
    free(profile);
}

const TychoCpuSummary *Tycho_GetCpuSummary(const TychoCpuProfile *profile) {
    return profile != NULL ? &profile->summary : NULL;
}

const TychoCpuNode *Tycho_GetCpuNode(const TychoCpuProfile *profile, uint32_t id) {
    return profile != NULL && id >= 1 && id <= profile->summary.node_count ? &profile->nodes[id - 1] : NULL;
}

const TychoCpuSample *Tycho_GetCpuSample(const TychoCpuProfile *profile, size_t index) {
    return profile != NULL && index < profile->summary.sample_count ? &profile->samples[index] : NULL;
}

const TychoCacheSite *Tycho_GetCacheSite(const TychoCpuProfile *profile, size_t index) {
    return profile != NULL && index < profile->summary.cache_site_count ? &profile->cache_sites[index] : NULL;
}
