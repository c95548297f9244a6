// The set of a VM's short strings. It uses extendible hashing, so that no insertion rehashes more than one segment.
//
// A hash's low bits choose a home bucket in a segment, and the bits above them an entry of the directory. A segment of
// depth `d` holds the strings that agree in the lowest `d` of those bits, and so stands in the directory at every 2^d
// entries. A small set is one segment, which doubles until it has the full size.
//
// A string is in its home bucket, or in the next one that had room. A bucket's slots are all searched at once, since a
// loop over them would end in a branch that the processor cannot predict.
#ifndef TYCHO_VM_OBJECT_STRING_SET_H
#define TYCHO_VM_OBJECT_STRING_SET_H

#include "base/bytes.h"
#include "vm/object/strings.h"

enum { SEGMENT_BUCKET_BITS = 9, BUCKET_SLOTS = 7 };

typedef struct StringBucket {
    uint8_t tags[BUCKET_SLOTS]; // the top byte of each string's hash, whose top bit is always set; 0 for an empty slot
    uint8_t overflow_count;     // of the strings that had to pass this bucket; once at its most, it stays there
} StringBucket;

// The strings follow the buckets. Those alone show that a string is new, and are small enough to stay in the cache.
typedef struct StringSegment {
    uint32_t mask; // of the buckets
    uint32_t count;
    uint32_t limit; // the count at which it must grow or split
    uint32_t depth;
    StringBucket buckets[];
} StringSegment;

typedef struct StringSet {
    StringSegment **directory;
    uint32_t mask;        // of the directory
    uint32_t bucket_mask; // of every segment; a probe that reads it here need not wait for the segment's header
    uint32_t count;       // of strings
    uint32_t peak_count;  // the most it has held when a sweep began, since it was last considered for shrinking
    size_t slot_count;    // of all segments
    bool is_growing;
} StringSet;

ALWAYS_INLINE StringSegment *string_set_segment(const StringSet *set, uint32_t hash) {
    return set->directory[hash >> SEGMENT_BUCKET_BITS & set->mask];
}

ALWAYS_INLINE size_t string_segment_bytes(size_t bucket_count) {
    return sizeof(StringSegment) + bucket_count * (sizeof(StringBucket) + BUCKET_SLOTS * sizeof(String *));
}

// The slots of the bucket at `index`, which is taken modulo the number of buckets.
ALWAYS_INLINE String **string_segment_slots(StringSegment *segment, uint32_t mask, uint32_t index) {
    return (String **)(segment->buckets + mask + 1) + (size_t)(index & mask) * BUCKET_SLOTS;
}

// Some of a bucket's slots: the top bit of byte n stands for slot n.
typedef uint64_t SlotMask;

#define EACH_SLOT(byte) (UINT64_C(0x0001010101010101) * (byte))

ALWAYS_INLINE uint8_t string_set_tag(uint32_t hash) {
    return (uint8_t)(hash >> 24);
}

ALWAYS_INLINE SlotMask bucket_used_slots(const StringBucket *bucket) {
    return bytes_load_8((const char *)bucket) & EACH_SLOT(0x80);
}

// The slots with that hash's tag, and now and then another that is in use.
ALWAYS_INLINE SlotMask bucket_find_candidates(const StringBucket *bucket, uint32_t hash) {
    uint64_t differences = bytes_load_8((const char *)bucket) ^ EACH_SLOT(string_set_tag(hash));
    return (differences - EACH_SLOT(1)) & ~differences & EACH_SLOT(0x80);
}

ALWAYS_INLINE uint32_t slot_mask_first(SlotMask slots) {
    return (uint32_t)__builtin_ctzll(slots) / 8;
}

// The segment has room.
ALWAYS_INLINE void string_segment_insert(StringSegment *segment, String *string, uint32_t hash) {
    segment->count++;
    for (uint32_t index = hash;; index++) {
        StringBucket *bucket = &segment->buckets[index & segment->mask];
        SlotMask empty = bucket_used_slots(bucket) ^ EACH_SLOT(0x80);
        if (LIKELY(empty != 0)) {
            string_segment_slots(segment, segment->mask, index)[slot_mask_first(empty)] = string;
            bucket->tags[slot_mask_first(empty)] = string_set_tag(hash);
            return;
        }
        bucket->overflow_count += bucket->overflow_count < UINT8_MAX;
    }
}

// Starts to load what removing a string with that hash will touch.
ALWAYS_INLINE void string_set_prefetch(const StringSet *set, uint32_t hash) {
    if (set->directory == NULL) return; // the state is closing
    StringSegment *segment = string_set_segment(set, hash);
    String **strings = string_segment_slots(segment, set->bucket_mask, hash);
    __builtin_prefetch(&segment->buckets[hash & set->bucket_mask]);
    __builtin_prefetch(&strings[0]);
    __builtin_prefetch(&strings[BUCKET_SLOTS - 1]);
}

// Can raise.
void string_set_create(lua_State *L);
void string_set_destroy(Vm *vm);

// Makes room for a string with that hash. Can collect and raise.
void string_set_grow(lua_State *L, uint32_t hash);

void string_set_remove(Vm *vm, const String *string);

size_t string_set_vacant_bytes(const Vm *vm);

// Gives back memory after many strings have died, for about `work` slots. Returns true if it has finished. The
// collector must be paused.
bool string_set_shrink(Vm *vm, size_t work);

// Joins segments as far as they can be filled, for when the host has refused memory. Needs none itself. So a pointer to
// a segment does not outlast an allocation, other than in string_set_grow.
void string_set_pack(Vm *vm);

#endif
