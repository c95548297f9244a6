// See namesake_numbers.h.
#include "profiler/stacks/namesake_numbers.h"

#include "base/hash.h"

#include <stdatomic.h>

enum { SLOT_COUNT = 1 << 16, MAX_PROBES = 4096 };

// A slot has a name's hash in its high half, and an identity's in the low. None is ever emptied, so a function's number
// is its place among those of its name on the way from that name's first slot.
static _Atomic uint64_t slots[SLOT_COUNT];

uint32_t namesake_number(uint64_t name_hash, uint64_t identity) {
    uint64_t name = hash_mix(name_hash, HASH_MULTIPLIER) | (uint64_t)1 << 63;
    uint32_t own = (uint32_t)hash_mix(identity, HASH_MULTIPLIER), number = 1;
    uint64_t entry = name >> 32 << 32 | own;
    for (uint64_t probe = 0, step = name >> 16 | 1; probe < MAX_PROBES; probe++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&slots[(name + probe * step) % SLOT_COUNT], &found, entry) || found == entry)
            return number;
        number += found >> 32 == name >> 32;
    }
    return identity == 0 ? 1 : own | 1U << 31;
}
