// See marks.h.
#include "vm/survey/marks.h"

#include "base/grow.h"
#include "base/os.h"

enum { NO_WAITER = 0 };

// Numbered from 1 in each region.
typedef struct Waiter {
    Object *object;
    uint32_t next; // for the same condition
} Waiter;

static Region *add_region(Marks *marks, uintptr_t key) {
    Region **regions =
        (Region **)grow_array((void *)marks->regions, marks->region_count, &marks->region_capacity, sizeof(Region *));
    if (regions == NULL) return NULL;
    marks->regions = regions;
    Region *region = calloc(1, sizeof *region);
    if (region == NULL || !address_map_put(&marks->region_numbers, key, marks->region_count)) {
        free(region);
        return NULL;
    }
    return regions[marks->region_count++] = region;
}

Region *marks_find_region_slowly(Marks *marks, uintptr_t key, bool adds) {
    const uint32_t *number = address_map_find(&marks->region_numbers, key);
    Region *region = number != NULL ? marks->regions[*number] : adds ? add_region(marks, key) : NULL;
    if (region == NULL) return NULL;
    marks->cache[key % CACHED_REGIONS].key = key;
    return marks->cache[key % CACHED_REGIONS].region = region;
}

bool region_add_waiter(Region *region, const Object *condition, Object *waiter) {
    Waiter *waiters = grow_array(region->waiters, region->waiter_count, &region->waiter_capacity, sizeof *waiters);
    if (waiters == NULL) return false;
    region->waiters = waiters;
    const uint32_t *first = address_map_find(&region->first_waiters, (uintptr_t)condition);
    waiters[region->waiter_count++] = (Waiter){waiter, first != NULL ? *first : NO_WAITER};
    return address_map_put(&region->first_waiters, (uintptr_t)condition, region->waiter_count);
}

Object *region_take_waiter(Region *region, const Object *condition) {
    uint32_t *first = address_map_find(&region->first_waiters, (uintptr_t)condition);
    if (first == NULL || *first == NO_WAITER) return NULL;
    const Waiter *waiter = &region->waiters[*first - 1];
    *first = waiter->next;
    return waiter->object;
}

void marks_forget(Marks *marks, const Object *object) {
    Region *region = marks_find_region(marks, object, false);
    if (region == NULL) return;
    region_set(region, object, MARK_NONE);
    uint32_t *first = address_map_find(&region->first_waiters, (uintptr_t)object);
    if (first != NULL) *first = NO_WAITER;
}

// The latest goes first, so that an allocator which gives memory back to the system does that a little at a time.
// The tables of waiters have grown in no such order, so their pages are given back here.
bool marks_release_some(Marks *marks) {
    if (marks->region_count == 0) {
        address_map_clear(&marks->region_numbers);
        free((void *)marks->regions);
        marks->regions = NULL;
        return false;
    }
    Region *region = marks->regions[--marks->region_count];
    AddressMap *map = &region->first_waiters;
    os_discard_pages(map->keys, map->capacity * sizeof *map->keys);
    os_discard_pages(map->values, map->capacity * sizeof *map->values);
    os_discard_pages(region->waiters, region->waiter_capacity * sizeof *region->waiters);
    address_map_clear(map);
    free(region->waiters);
    free(region);
    return true;
}
