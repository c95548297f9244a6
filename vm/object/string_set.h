// The set of a VM's short strings. It uses extendible hashing, so that no insertion rehashes more than one segment.
//
// A hash's low bits choose a slot in a segment, which is open-addressed. The bits above them choose an entry of the
// directory. A segment of depth `d` holds the strings that agree in the lowest `d` of those bits, and so stands in the
// directory at every 2^d entries. A small set is one segment, which doubles until it has the full size.
#ifndef TYCHO_VM_OBJECT_STRING_SET_H
#define TYCHO_VM_OBJECT_STRING_SET_H

#include "vm/object/strings.h"

enum { SEGMENT_SLOT_BITS = 12 };

// The hashes stand apart, so that a probe touches no string that it does not want.
typedef struct StringSegment {
    uint32_t mask;
    uint32_t count;
    uint32_t limit; // the count at which it must grow or split
    uint32_t depth;
    uint32_t hashes[]; // 0 marks an empty slot; the strings follow
} StringSegment;

typedef struct StringSet {
    StringSegment **directory;
    uint32_t mask;       // of the directory
    uint32_t slot_mask;  // of every segment; a probe that reads it here need not wait for the segment's header
    uint32_t count;      // of strings
    uint32_t peak_count; // the most it has held when a sweep began, since it was last considered for shrinking
    size_t slot_count;   // of all segments
    bool is_growing;
} StringSet;

ALWAYS_INLINE StringSegment *string_set_segment(const StringSet *set, uint32_t hash) {
    return set->directory[hash >> SEGMENT_SLOT_BITS & set->mask];
}

ALWAYS_INLINE String **string_segment_strings(StringSegment *segment, uint32_t mask) {
    return (String **)(segment->hashes + mask + 1);
}

ALWAYS_INLINE size_t string_segment_bytes(size_t slot_count) {
    return sizeof(StringSegment) + slot_count * (sizeof(uint32_t) + sizeof(String *));
}

ALWAYS_INLINE void string_segment_insert(StringSegment *segment, String *string, uint32_t hash) {
    uint32_t slot = hash & segment->mask;
    while (segment->hashes[slot] != 0) slot = (slot + 1) & segment->mask;
    segment->hashes[slot] = hash;
    string_segment_strings(segment, segment->mask)[slot] = string;
    segment->count++;
}

// Starts to load what adding or removing a string with that hash will touch.
ALWAYS_INLINE void string_set_prefetch(const StringSet *set, uint32_t hash) {
    if (set->directory == NULL) return; // the state is closing
    StringSegment *segment = string_set_segment(set, hash);
    __builtin_prefetch(segment);
    __builtin_prefetch(&segment->hashes[hash & set->slot_mask]);
    __builtin_prefetch(&string_segment_strings(segment, set->slot_mask)[hash & set->slot_mask]);
}

// Can raise.
void string_set_create(lua_State *L);
void string_set_destroy(Vm *vm);

// Makes room for a string with that hash, and returns its segment. Can collect and raise.
StringSegment *string_set_grow(lua_State *L, uint32_t hash);

void string_set_remove(Vm *vm, const String *string);

size_t string_set_vacant_bytes(const Vm *vm);

// Gives back memory after many strings have died, for about `work` slots. Returns true if it has finished. The
// collector must be paused.
bool string_set_shrink(Vm *vm, size_t work);

// Joins segments as far as they can be filled, for when the host has refused memory. Needs none itself. So a pointer to
// a segment does not outlast an allocation, other than in string_set_grow.
void string_set_pack(Vm *vm);

#endif
