// The set of short strings. See string_set.h.
#include "vm/object/string_set.h"

#include "vm/heap/allocate.h"

#include <string.h>

enum {
    FIRST_SLOT_COUNT = 512,
    FULL_SLOT_COUNT = 1 << SEGMENT_SLOT_BITS,
    MAX_DEPTH = 31 - SEGMENT_SLOT_BITS, // the top bit of a hash is always set
    SPARSE_DIVISOR = 8,
    PACKED_COUNT = FULL_SLOT_COUNT / 16 * 13, // leaves room below `crowded_count`
};

static StringSegment *segment_try_create(lua_State *L, uint32_t slot_count, uint32_t depth) {
    StringSegment *segment = heap_try_new_block(L, string_segment_bytes(slot_count));
    if (segment == NULL) return NULL;
    *segment = (StringSegment){.mask = slot_count - 1, .limit = slot_count / 2 + slot_count / 8, .depth = depth};
    memset(segment->hashes, 0, slot_count * sizeof(uint32_t));
    L->vm->strings.slot_count += slot_count;
    L->vm->strings.slot_mask = segment->mask;
    return segment;
}

static void segment_free(Vm *vm, StringSegment *segment) {
    vm->strings.slot_count -= segment->mask + 1;
    heap_free_block(vm, segment, string_segment_bytes(segment->mask + 1));
}

// Moves the strings of `from` into `to`, and frees it.
static void segment_merge(Vm *vm, StringSegment *to, StringSegment *from) {
    String **strings = string_segment_strings(from, from->mask);
    for (uint32_t slot = 0; slot <= from->mask; slot++) {
        if (from->hashes[slot] != 0) string_segment_insert(to, strings[slot], from->hashes[slot]);
    }
    segment_free(vm, from);
}

// The most that a segment holds when memory is short.
static uint32_t crowded_count(const StringSegment *segment) {
    return segment->mask - segment->mask / 8;
}

static size_t directory_bytes(uint32_t mask) {
    return ((size_t)mask + 1) * sizeof(StringSegment *);
}

static bool directory_try_resize(lua_State *L, uint32_t mask) {
    StringSet *set = &L->vm->strings;
    StringSegment **directory = heap_try_new_block(L, directory_bytes(mask));
    if (directory == NULL) return false;
    for (uint32_t index = 0; index <= mask; index++) directory[index] = set->directory[index & set->mask];
    heap_free_block(L->vm, set->directory, directory_bytes(set->mask));
    set->directory = directory;
    set->mask = mask;
    return true;
}

static bool try_resize_only_segment(lua_State *L, uint32_t slot_count) {
    StringSegment *resized = segment_try_create(L, slot_count, 0);
    if (resized == NULL) return false;
    StringSet *set = &L->vm->strings;
    segment_merge(L->vm, resized, set->directory[0]);
    set->directory[0] = resized;
    return true;
}

static bool try_split(lua_State *L, StringSegment *segment, uint32_t hash) {
    StringSet *set = &L->vm->strings;
    uint32_t bit = 1U << segment->depth;
    if (segment->depth == MAX_DEPTH || (bit > set->mask && !directory_try_resize(L, 2 * set->mask + 1))) return false;
    StringSegment *sibling = segment_try_create(L, FULL_SLOT_COUNT, segment->depth + 1);
    if (sibling == NULL) return false;
    segment->depth++;
    // Segments fill at one rate. Random limits, from a half to three quarters, keep them from all splitting at once.
    segment->limit = FULL_SLOT_COUNT / 2 + hash % (FULL_SLOT_COUNT / 4);
    sibling->limit = FULL_SLOT_COUNT / 2 + ~hash % (FULL_SLOT_COUNT / 4);
    for (uint32_t index = (hash >> SEGMENT_SLOT_BITS & (bit - 1)) | bit; index <= set->mask; index += 2 * bit)
        set->directory[index] = sibling;
    // From an empty slot on, each run is met from its start, so a string that stays lands at or before its old slot.
    String **strings = string_segment_strings(segment, segment->mask);
    uint32_t empty = 0;
    while (segment->hashes[empty] != 0) empty++;
    for (uint32_t offset = 1; offset < FULL_SLOT_COUNT; offset++) {
        uint32_t slot = (empty + offset) % FULL_SLOT_COUNT;
        uint32_t moved_hash = segment->hashes[slot];
        if (moved_hash == 0) continue;
        segment->hashes[slot] = 0;
        segment->count--;
        string_segment_insert(string_set_segment(set, moved_hash), strings[slot], moved_hash);
    }
    return true;
}

void string_set_create(lua_State *L) {
    StringSet *set = &L->vm->strings;
    set->directory = heap_new_block(L, directory_bytes(0));
    set->directory[0] = segment_try_create(L, FIRST_SLOT_COUNT, 0);
    if (set->directory[0] == NULL) vm_raise_memory_error(L);
}

// Going down, a segment's first entry is the last one met.
void string_set_destroy(Vm *vm) {
    StringSet *set = &vm->strings;
    if (set->directory == NULL) return;
    for (uint32_t index = set->mask + 1; index-- > 0;) {
        StringSegment *segment = set->directory[index];
        if (segment != NULL && index >> segment->depth == 0) segment_free(vm, segment);
    }
    heap_free_block(vm, set->directory, directory_bytes(set->mask));
    set->directory = NULL;
}

StringSegment *string_set_grow(lua_State *L, uint32_t hash) {
    StringSet *set = &L->vm->strings;
    StringSegment *segment = string_set_segment(set, hash);
    set->is_growing = true;
    if (segment->mask + 1 < FULL_SLOT_COUNT) {
        try_resize_only_segment(L, 2 * (segment->mask + 1));
    } else {
        try_split(L, segment, hash);
    }
    set->is_growing = false;
    // Without more memory, a segment can still be filled further. Asking again for each string would collect each time.
    segment = string_set_segment(set, hash);
    uint32_t most = crowded_count(segment);
    if (segment->count >= most) vm_raise_memory_error(L);
    if (segment->count >= segment->limit) segment->limit = most;
    return segment;
}

// Later members of the run move back, so that a segment never fills with tombstones.
void string_set_remove(Vm *vm, const String *string) {
    StringSet *set = &vm->strings;
    if (set->directory == NULL) return; // the state is closing
    StringSegment *segment = string_set_segment(set, string->hash);
    uint32_t *hashes = segment->hashes;
    uint32_t mask = set->slot_mask;
    String **strings = string_segment_strings(segment, mask);
    uint32_t hole = string->hash & mask;
    __builtin_prefetch(&hashes[hole]);
    while (strings[hole] != string) hole = (hole + 1) & mask;
    for (uint32_t slot = (hole + 1) & mask; hashes[slot] != 0; slot = (slot + 1) & mask) {
        if (((slot - hashes[slot]) & mask) < ((slot - hole) & mask)) continue;
        hashes[hole] = hashes[slot];
        strings[hole] = strings[slot];
        hole = slot;
    }
    hashes[hole] = 0;
    segment->count--;
    set->count--;
}

size_t string_set_vacant_bytes(const Vm *vm) {
    return string_segment_bytes(vm->strings.slot_count - vm->strings.count);
}

// Joins the two segments at `index` in each half of the directory, if they are two. Returns false if they do not fit.
static bool try_join(Vm *vm, uint32_t index) {
    StringSet *set = &vm->strings;
    StringSegment *low = set->directory[index];
    StringSegment **high = &set->directory[index + set->mask / 2 + 1];
    if (low == *high) return true;
    if (low->count + (*high)->count > low->limit) return false;
    segment_merge(vm, low, *high);
    low->depth--;
    *high = low;
    return true;
}

bool string_set_shrink(Vm *vm, size_t work) {
    StringSet *set = &vm->strings;
    // The peak, not the count, since a program that makes many short-lived strings would only grow the set again.
    size_t needed = set->peak_count > set->count ? set->peak_count : set->count;
    size_t slots_before = set->slot_count;
    bool can_shrink = true;
    while (can_shrink && set->slot_count > FIRST_SLOT_COUNT && needed < set->slot_count / SPARSE_DIVISOR) {
        if (set->mask == 0) {
            can_shrink = try_resize_only_segment(vm->running, (uint32_t)set->slot_count / 2);
            continue;
        }
        for (uint32_t index = 0; can_shrink && index <= set->mask / 2; index++) {
            if (slots_before - set->slot_count > work) return false;
            can_shrink = try_join(vm, index);
        }
        can_shrink = can_shrink && directory_try_resize(vm->running, set->mask / 2);
    }
    set->peak_count = 0;
    return true;
}

// Going down, a segment that has just been joined is met again, and may be joined once more.
void string_set_pack(Vm *vm) {
    StringSet *set = &vm->strings;
    if (set->directory == NULL || set->is_growing) return;
    for (uint32_t index = set->mask; index > 0; index--) {
        StringSegment *high = set->directory[index];
        uint32_t bit = 1U << high->depth >> 1;
        if (index < bit || index >= 2 * bit) continue; // not the first entry of the upper one of a pair
        StringSegment *low = set->directory[index - bit];
        if (low->depth != high->depth || low->count + high->count > PACKED_COUNT) continue;
        segment_merge(vm, low, high);
        low->depth--;
        if (low->count >= low->limit) low->limit = crowded_count(low);
        for (uint32_t entry = index; entry <= set->mask; entry += 2 * bit) set->directory[entry] = low;
    }
}
