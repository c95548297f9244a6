// os_find_bytes, for a system whose memmem is missing or takes quadratic time.
#include "base/clock.h"
#include "base/os.h"

#include <string.h>

#define HASH_PRIME ((UINT64_C(1) << 61) - 1)

// Returns left * right + addend, modulo the prime. All three are below it.
static uint64_t multiply_add(uint64_t left, uint64_t right, uint64_t addend) {
    unsigned __int128 whole = (unsigned __int128)left * right + addend;
    uint64_t sum = ((uint64_t)whole & HASH_PRIME) + (uint64_t)(whole >> 61);
    return sum >= HASH_PRIME ? sum - HASH_PRIME : sum;
}

// Rabin and Karp's search. Its base differs from call to call, so no text can be made to collide.
static const char *find_by_hash(const uint8_t *start, const uint8_t *last, const uint8_t *needle, size_t length) {
    uint64_t base = multiply_add((uint64_t)clock_now_nanoseconds() % HASH_PRIME, HASH_PRIME / 1000003, 0) | 256;
    uint64_t wanted = 0, seen = 0, power = 1;
    for (size_t index = 0; index < length; index++) {
        wanted = multiply_add(wanted, base, needle[index]);
        seen = multiply_add(seen, base, start[index]);
        power = multiply_add(power, base, 0);
    }
    for (; seen != wanted || memcmp(start, needle, length) != 0; start++) {
        if (start == last) return NULL;
        seen = multiply_add(*start, HASH_PRIME - power, multiply_add(seen, base, start[length]));
    }
    return (const char *)start;
}

// The plain search is the faster one, until its false starts have cost more than the text that it has passed.
const char *os_find_bytes(const char *haystack, size_t haystack_length, const char *needle, size_t needle_length) {
    enum { SPARE_BYTES = 1024, BYTES_PER_STEP = 16 };
    if (needle_length == 0) return haystack;
    if (needle_length > haystack_length) return NULL;
    const char *last = haystack + haystack_length - needle_length;
    size_t compared_bytes = 0;
    for (const char *at = haystack; at <= last && (at = memchr(at, needle[0], (size_t)(last - at) + 1)) != NULL; at++) {
        if (compared_bytes > SPARE_BYTES + BYTES_PER_STEP * (size_t)(at - haystack))
            return find_by_hash((const uint8_t *)at, (const uint8_t *)last, (const uint8_t *)needle, needle_length);
        if (at[needle_length - 1] != needle[needle_length - 1]) continue;
        if (memcmp(at, needle, needle_length) == 0) return at;
        compared_bytes += needle_length;
    }
    return NULL;
}
