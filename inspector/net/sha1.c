// Follows FIPS 180-4, section 6.1. See sha1.h.
#include "inspector/net/sha1.h"

#include <stdint.h>

enum { BLOCK_BYTES = 64, BLOCK_WORDS = 16, ROUNDS = 80, STATE_WORDS = 5, LENGTH_BYTES = 8 };

static uint32_t rotate_left(uint32_t word, int count) {
    return word << count | word >> (32 - count);
}

// The message is followed by a one bit, zeros, and its length in bits.
static uint8_t read_padded(const char *bytes, size_t length, size_t padded_length, size_t offset) {
    if (offset <= length) return offset < length ? (uint8_t)bytes[offset] : 0x80;
    size_t from_end = padded_length - 1 - offset;
    return from_end < LENGTH_BYTES ? (uint8_t)((uint64_t)length * 8 >> 8 * from_end) : 0;
}

static uint32_t mix(int round, uint32_t b, uint32_t c, uint32_t d) {
    if (round < 20) return ((b & c) | (~b & d)) + 0x5A827999;
    if (round < 40) return (b ^ c ^ d) + 0x6ED9EBA1;
    if (round < 60) return ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC;
    return (b ^ c ^ d) + 0xCA62C1D6;
}

static void absorb(uint32_t state[static STATE_WORDS], uint32_t words[static ROUNDS]) {
    for (int round = BLOCK_WORDS; round < ROUNDS; round++) {
        words[round] = rotate_left(words[round - 3] ^ words[round - 8] ^ words[round - 14] ^ words[round - 16], 1);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t next = rotate_left(a, 5) + mix(round, b, c, d) + e + words[round];
        e = d;
        d = c;
        c = rotate_left(b, 30);
        b = a;
        a = next;
    }
    const uint32_t sums[STATE_WORDS] = {a, b, c, d, e};
    for (int index = 0; index < STATE_WORDS; index++) state[index] += sums[index];
}

void sha1_hash(const char *bytes, size_t length, char out[static SHA1_BYTES]) {
    uint32_t state[STATE_WORDS] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    size_t padded_length = ((length + LENGTH_BYTES) / BLOCK_BYTES + 1) * BLOCK_BYTES;
    for (size_t start = 0; start < padded_length; start += BLOCK_BYTES) {
        uint32_t words[ROUNDS] = {0};
        for (size_t index = 0; index < BLOCK_BYTES; index++) {
            words[index / 4] = words[index / 4] << 8 | read_padded(bytes, length, padded_length, start + index);
        }
        absorb(state, words);
    }
    for (int index = 0; index < SHA1_BYTES; index++) out[index] = (char)(state[index / 4] >> (24 - 8 * (index % 4)));
}
