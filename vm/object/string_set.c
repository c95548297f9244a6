// The set of short strings. See string_set.h.
#include "vm/object/string_set.h"

#include "vm/heap/allocate.h"

#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 64,
    FULL_BUCKET_COUNT = 1 << SEGMENT_BUCKET_BITS,
    FULL_SLOT_COUNT = FULL_BUCKET_COUNT * BUCKET_SLOTS,
    MAX_DEPTH = 31 - SEGMENT_BUCKET_BITS, // the top bit of a hash is always set
    SPARSE_DIVISOR = 6,
    PACKED_COUNT = FULL_SLOT_COUNT / 16 * 13, // leaves room below `crowded_count`
};

static uint32_t count_slots(const StringSegment *segment) {
    return (segment->mask + 1) * BUCKET_SLOTS;
}

static StringSegment *segment_try_create(lua_State *L, uint32_t bucket_count, uint32_t depth) {
    StringSegment *segment = heap_try_new_block(L, string_segment_bytes(bucket_count));
    if (segment == NULL) return NULL;
    *segment = (StringSegment){.mask = bucket_count - 1, .limit = bucket_count * BUCKET_SLOTS / 8 * 5, .depth = depth};
    memset(segment->buckets, 0, string_segment_bytes(bucket_count) - sizeof(StringSegment));
    L->vm->strings.slot_count += count_slots(segment);
    L->vm->strings.bucket_mask = segment->mask;
    return segment;
}

static void segment_free(Vm *vm, StringSegment *segment) {
    vm->strings.slot_count -= count_slots(segment);
    heap_free_block(vm, segment, string_segment_bytes(segment->mask + 1));
}

// The string is there.
ALWAYS_INLINE void segment_remove(StringSegment *segment, uint32_t mask, const String *string) {
    segment->count--;
    for (uint32_t index = string->hash;; index++) {
        StringBucket *bucket = &segment->buckets[index & mask];
        for (SlotMask slots = bucket_find_candidates(bucket, string->hash); slots != 0; slots &= slots - 1) {
            if (string_segment_slots(segment, mask, index)[slot_mask_first(slots)] != string) continue;
            bucket->tags[slot_mask_first(slots)] = 0;
            return;
        }
        bucket->overflow_count -= bucket->overflow_count < UINT8_MAX;
    }
}

// Lists a segment's strings, which lie all over the heap, and starts to load each a while before it is due.
typedef struct SegmentWalk {
    StringSegment *segment;
    uint32_t next_bucket;
    SlotMask slots; // that are left in the bucket before it
} SegmentWalk;

// Returns NULL at the end. It may meet again a string that was inserted on the way.
ALWAYS_INLINE String *walk_next(SegmentWalk *walk) {
    enum { BUCKETS_AHEAD = 4 };
    StringSegment *segment = walk->segment;
    while (walk->slots == 0) {
        if (walk->next_bucket > segment->mask) return NULL;
        String **coming = string_segment_slots(segment, segment->mask, walk->next_bucket + BUCKETS_AHEAD);
        for (uint32_t slot = 0; slot < BUCKET_SLOTS; slot++) __builtin_prefetch(coming[slot]);
        walk->slots = bucket_used_slots(&segment->buckets[walk->next_bucket++]);
    }
    String *string = string_segment_slots(segment, segment->mask, walk->next_bucket - 1)[slot_mask_first(walk->slots)];
    walk->slots &= walk->slots - 1;
    return string;
}

// Moves the strings of `from` into `to`, and frees it.
static void segment_merge(Vm *vm, StringSegment *to, StringSegment *from) {
    SegmentWalk walk = {.segment = from};
    for (String *string; (string = walk_next(&walk)) != NULL;) string_segment_insert(to, string, string->hash);
    segment_free(vm, from);
}

// The most that a segment holds when memory is short.
static uint32_t crowded_count(const StringSegment *segment) {
    return count_slots(segment) / 8 * 7;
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

static bool try_resize_only_segment(lua_State *L, uint32_t bucket_count) {
    StringSegment *resized = segment_try_create(L, bucket_count, 0);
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
    StringSegment *sibling = segment_try_create(L, FULL_BUCKET_COUNT, segment->depth + 1);
    if (sibling == NULL) return false;
    segment->depth++;
    // Segments fill at one rate. Random limits, from a half to three quarters, keep them from all splitting at once.
    segment->limit = FULL_SLOT_COUNT / 2 + hash % (FULL_SLOT_COUNT / 4);
    sibling->limit = FULL_SLOT_COUNT / 2 + ~hash % (FULL_SLOT_COUNT / 4);
    for (uint32_t index = (hash >> SEGMENT_BUCKET_BITS & (bit - 1)) | bit; index <= set->mask; index += 2 * bit)
        set->directory[index] = sibling;
    // A string that stays is put back too, since there may now be room in its home.
    SegmentWalk walk = {.segment = segment};
    for (String *string; (string = walk_next(&walk)) != NULL;) {
        segment_remove(segment, segment->mask, string);
        string_segment_insert(string_set_segment(set, string->hash), string, string->hash);
    }
    return true;
}

void string_set_create(lua_State *L) {
    StringSet *set = &L->vm->strings;
    set->directory = heap_new_block(L, directory_bytes(0));
    set->directory[0] = segment_try_create(L, FIRST_BUCKET_COUNT, 0);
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

void string_set_grow(lua_State *L, uint32_t hash) {
    StringSet *set = &L->vm->strings;
    StringSegment *segment = string_set_segment(set, hash);
    set->is_growing = true;
    if (segment->mask + 1 < FULL_BUCKET_COUNT) {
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
}

void string_set_remove(Vm *vm, const String *string) {
    StringSet *set = &vm->strings;
    if (set->directory == NULL) return; // the state is closing
    set->count--;
    segment_remove(string_set_segment(set, string->hash), set->bucket_mask, string);
}

size_t string_set_vacant_bytes(const Vm *vm) {
    return string_segment_bytes((vm->strings.slot_count - vm->strings.count) / BUCKET_SLOTS);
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
    while (can_shrink && set->bucket_mask >= FIRST_BUCKET_COUNT && needed < set->slot_count / SPARSE_DIVISOR) {
        if (set->mask == 0) {
            can_shrink = try_resize_only_segment(vm->running, (set->bucket_mask + 1) / 2);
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
