// The sites that recent samples of malloc went to, by a hash of all that decided it. Most samples come from a few
// stacks, and then need not be looked up frame by frame. A hash has 64 bits, so it is taken for the stack itself.
//
// Thread: any that holds the lock for malloc's samples. Hashing needs no lock.
#ifndef TYCHO_PROFILER_HEAP_RECENT_SITES_H
#define TYCHO_PROFILER_HEAP_RECENT_SITES_H

#include "base/hash.h"
#include "profiler/heap/ledger.h"

enum { RECENT_SITE_BITS = 7 };

typedef struct RecentSite {
    uint64_t hash;
    uint32_t site;
} RecentSite;

// An empty one is all zeros. Empty it along with its ledger.
typedef struct RecentSites {
    RecentSite by_hash[1 << RECENT_SITE_BITS];
} RecentSites;

static inline uint64_t recent_sites_hash(uint64_t hash, uint64_t word) {
    return hash_mix(hash ^ word, HASH_MULTIPLIER) + HASH_MULTIPLIER;
}

// Returns DROPPED_SITE if it is not there.
static inline uint32_t recent_sites_find(const RecentSites *recent, uint64_t hash) {
    RecentSite entry = recent->by_hash[hash >> (64 - RECENT_SITE_BITS)];
    return entry.hash == hash ? entry.site : DROPPED_SITE;
}

// Returns `site`.
static inline uint32_t recent_sites_add(RecentSites *recent, uint64_t hash, uint32_t site) {
    recent->by_hash[hash >> (64 - RECENT_SITE_BITS)] = (RecentSite){hash, site};
    return site;
}

#endif
