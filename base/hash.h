// The steps that hashes are made of.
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

// FNV-1a: short, and fast enough for texts that are seldom hashed. `hash` is a seed, or the hash of what came before.
static inline uint64_t hash_fnv(uint64_t hash, const char *bytes, size_t length) {
    for (size_t index = 0; index < length; index++) hash = (hash ^ (uint8_t)bytes[index]) * UINT64_C(0x100000001B3);
    return hash;
}

#endif
