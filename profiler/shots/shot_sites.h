// Counts the stacks that reach each marked line, and writes the hottest.
//
// Thread: one at a time.
// Invariants:
//   - Memory is bounded. Stacks that do not fit count as (dropped), and sites past the limit as "(other sites)".
//   - Writing allocates nothing and takes no lock, because a signal handler may call exit() from inside malloc.
#ifndef TYCHO_PROFILER_SHOTS_SHOT_SITES_H
#define TYCHO_PROFILER_SHOTS_SHOT_SITES_H

#include "profiler/output/sink.h"
#include "profiler/stacks/stack_table.h"

enum { MAX_SHOT_SITES = 256 };

// A name that C gave, or else a line of Lua.
typedef struct SiteKey {
    const char *name;
    FrameId frame;
    int32_t line;
} SiteKey;

typedef struct ShotSite {
    SiteKey key; // owns its name
    uint32_t top;
    uint64_t hit_count;
    StackTable *stacks;
    uint64_t *hits;    // by StackId
    StackId *ranking;  // scratch space for writing
    uint32_t capacity; // of those two
} ShotSite;

// An empty one is all zeros.
typedef struct ShotSites {
    uint32_t count;
    ShotSite sites[MAX_SHOT_SITES + 1];
} ShotSites;

// Returns the site, which it adds if it is new, or NULL if there is no memory.
ShotSite *shot_sites_find(ShotSites *sites, SiteKey key);

// Returns false if there is no memory.
bool shot_site_count_hit(ShotSite *site, const FrameId *frames, const int32_t *lines, uint32_t depth);

void shot_sites_write(Sink *sink, ShotSites *sites, const FrameTable *frames);
void shot_sites_clear(ShotSites *sites);

#endif
