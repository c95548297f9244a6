// What a survey knows about each object, kept by address and outside the heap.
//
// Memory is divided into regions, each with tables of its own. So no table is ever large, and none takes long to grow.
//
// Invariant: it never looks at an object, so it may be asked about one that has been freed.
#ifndef TYCHO_VM_SURVEY_MARKS_H
#define TYCHO_VM_SURVEY_MARKS_H

#include "base/address_map.h"
#include "vm/object/value.h"

typedef enum {
    MARK_NONE,    // not met, or freed
    MARK_WAITING, // live if some other object is
    MARK_NOTED,   // the program has stored it somewhere, and it is listed for catching up
    MARK_QUEUED,  // live, and listed to be scanned
    MARK_SCANNED, // live, and its scan has at least begun
} Mark;

// No two objects start in one granule. Each has four bits: a Mark, and in which half of it the object starts.
enum { REGION_BYTES = 256 * 1024, GRANULE_BYTES = 16, MARK_BITS = 7, SECOND_HALF = 8 };

typedef struct Region {
    uint8_t granules[REGION_BYTES / GRANULE_BYTES / 2];
    AddressMap first_waiters; // by the object that they wait for
    struct Waiter *waiters;
    uint32_t waiter_count;
    uint32_t waiter_capacity;
} Region;

enum { CACHED_REGIONS = 64 };

// An empty one is all zeros.
typedef struct Marks {
    struct {
        uintptr_t key;
        Region *region;
    } cache[CACHED_REGIONS];
    AddressMap region_numbers;
    Region **regions;
    uint32_t region_count;
    uint32_t region_capacity;
} Marks;

Region *marks_find_region_slowly(Marks *marks, uintptr_t key, bool adds);

// Returns NULL if there is none; or with `adds`, if there is no memory.
ALWAYS_INLINE Region *marks_find_region(Marks *marks, const Object *object, bool adds) {
    uintptr_t key = (uintptr_t)object / REGION_BYTES + 1;
    if (LIKELY(marks->cache[key % CACHED_REGIONS].key == key)) return marks->cache[key % CACHED_REGIONS].region;
    return marks_find_region_slowly(marks, key, adds);
}

ALWAYS_INLINE Mark region_get(const Region *region, const Object *object) {
    size_t granule = (uintptr_t)object % REGION_BYTES / GRANULE_BYTES;
    unsigned bits = region->granules[granule / 2] >> granule % 2 * 4;
    return (bits ^ (uintptr_t)object) & SECOND_HALF ? MARK_NONE : (Mark)(bits & MARK_BITS);
}

ALWAYS_INLINE void region_set(Region *region, const Object *object, Mark mark) {
    size_t granule = (uintptr_t)object % REGION_BYTES / GRANULE_BYTES;
    unsigned shift = granule % 2 * 4, bits = mark | ((uintptr_t)object & SECOND_HALF);
    uint8_t *pair = &region->granules[granule / 2];
    *pair = (uint8_t)((*pair & ~((unsigned)(MARK_BITS | SECOND_HALF) << shift)) | bits << shift);
}

ALWAYS_INLINE Mark marks_get(Marks *marks, const Object *object) {
    const Region *region = marks_find_region(marks, object, false);
    return region != NULL ? region_get(region, object) : MARK_NONE;
}

// These take the region of `condition`. The first returns false if there is no memory, and the second NULL if no waiter
// is left.
bool region_add_waiter(Region *region, const Object *condition, Object *waiter);
Object *region_take_waiter(Region *region, const Object *condition);

// For an object that is being freed.
void marks_forget(Marks *marks, const Object *object);

// Frees one region, or else what is left, and then returns false. Nothing else may be called once this has been.
bool marks_release_some(Marks *marks);

#endif
