// See shares.h.
#include "profiler/coverage/shares.h"

#include "base/shared_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Any further counts of a stretch are for its own process alone to write, as all are if there is no shared memory.
enum { MAX_SHARED_COUNTS = 1 << 22, SHARED_BYTES = MAX_SHARED_COUNTS * sizeof(uint64_t) };

typedef struct Stretch {
    struct Stretch *earlier;
    _Atomic uint64_t *claimed;
    size_t count_count;
    uint64_t counts[]; // as they stood at its end; after the claim, this process's share
} Stretch;

static bool is_shared(const Stretch *stretch, size_t index) {
    return stretch->claimed != NULL && index < MAX_SHARED_COUNTS;
}

static void end_stretch(CoverageShares *shares, const CoverageReading *reading) {
    size_t bytes = reading->count_count * sizeof *reading->counts;
    Stretch *stretch = reading->coverage != NULL ? malloc(sizeof *stretch + bytes) : NULL;
    if (stretch == NULL) {
        shares->is_out_of_memory = true;
        return;
    }
    *stretch = (Stretch){shares->latest, shares->claimed, reading->count_count};
    memcpy(stretch->counts, reading->counts, bytes);
    shares->latest = stretch;
    shares->claimed = NULL;
}

void shares_prepare_fork(CoverageShares *shares) {
    int host_error = errno;
    if (shares->claimed == NULL) shares->claimed = shared_memory_create(SHARED_BYTES);
    errno = host_error;
}

void shares_inherit(CoverageShares *shares, Coverage *coverage) {
    CoverageReading reading;
    coverage_read(coverage, &reading);
    end_stretch(shares, &reading);
    coverage_release_reading(&reading);
}

// Raises `claimed` to `count`, and returns by how much.
static uint64_t claim_up_to(_Atomic uint64_t *claimed, uint64_t count) {
    uint64_t before = 0;
    while (before < count && !atomic_compare_exchange_weak(claimed, &before, count)) continue;
    return before < count ? count - before : 0;
}

void shares_claim(CoverageShares *shares, CoverageReading *reading) {
    if (shares->claimed == NULL && shares->latest == NULL) return;
    end_stretch(shares, reading);
    if (shares->is_out_of_memory) return;
    memset(reading->counts, 0, reading->count_count * sizeof *reading->counts);
    for (Stretch *stretch = shares->latest; stretch != NULL; stretch = stretch->earlier) {
        const Stretch *earlier = stretch->earlier;
        for (size_t index = 0; index < stretch->count_count; index++) {
            uint64_t start = earlier != NULL && index < earlier->count_count ? earlier->counts[index] : 0;
            uint64_t share = stretch->counts[index] > start ? stretch->counts[index] - start : 0;
            if (is_shared(stretch, index)) {
                share = claim_up_to(&stretch->claimed[index], share);
            } else if (stretch != shares->latest) {
                share = 0;
            }
            stretch->counts[index] = share;
            reading->counts[index] += share;
        }
    }
}

void shares_give_back(CoverageShares *shares) {
    for (Stretch *stretch = shares->latest; stretch != NULL; stretch = stretch->earlier) {
        for (size_t index = 0; index < stretch->count_count && is_shared(stretch, index); index++) {
            if (stretch->counts[index] > 0) atomic_fetch_sub(&stretch->claimed[index], stretch->counts[index]);
            stretch->counts[index] = 0;
        }
    }
}

void shares_release(CoverageShares *shares) {
    shared_memory_release((void *)shares->claimed, SHARED_BYTES);
    for (Stretch *stretch = shares->latest, *earlier; stretch != NULL; stretch = earlier) {
        earlier = stretch->earlier;
        shared_memory_release((void *)stretch->claimed, SHARED_BYTES);
        free(stretch);
    }
    *shares = (CoverageShares){0};
}
