// The mixing step behind every hash in the VM.
#ifndef TYCHO_BASE_HASH_H
#define TYCHO_BASE_HASH_H

#include "base/portable.h"

// 2^64 divided by the golden ratio: odd, with no pattern in its bits.
#define HASH_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

// Multiplies to 128 bits and folds the halves, so that every bit of either input reaches every bit of the result.
ALWAYS_INLINE uint64_t hash_mix(uint64_t left, uint64_t right) {
    __extension__ unsigned __int128 product = (unsigned __int128)left * right;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#endif
