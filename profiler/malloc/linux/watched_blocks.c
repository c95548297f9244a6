// See watched_blocks.h.
#include "profiler/malloc/watched_blocks.h"

#include "base/address_map.h"
#include "base/grow.h"
#include "base/hash.h"
#include "base/thread.h"

// An id is the block's address, with a serial number mixed into the bits that an address leaves unused.
enum { LARGE_FILTER_BITS = 20, SERIAL_SHIFT = 48 };

typedef _Atomic uint8_t FilterCounter;

_Atomic uint64_t watched_blocks_small_filter[(1 << SMALL_FILTER_BITS) / 64];
static FilterCounter small_counters[1 << SMALL_FILTER_BITS];
static FilterCounter large_filter[1 << LARGE_FILTER_BITS];

static Mutex lock; // guards what follows, and changes to the filters
static atomic_bool is_changing;
static AddressMap serials;
static bool is_set_open;
static MallocBlockId *deferred;
static _Atomic uint32_t deferred_count;
static uint32_t deferred_capacity;

static void begin_change(void) {
    mutex_lock(&lock);
    is_changing = true;
}

static void end_change(void) {
    is_changing = false;
    mutex_unlock(&lock);
}

static void drop_deferred(void) {
    deferred = NULL;
    deferred_count = deferred_capacity = 0;
}

static FilterCounter *large_counter(uintptr_t address) {
    return &large_filter[hash_mix(address, HASH_MULTIPLIER) & ((1 << LARGE_FILTER_BITS) - 1)];
}

static void update_small_filter(size_t index) {
    _Atomic uint64_t *word = &watched_blocks_small_filter[index / 64];
    uint64_t bit = UINT64_C(1) << index % 64, others = atomic_load_explicit(word, memory_order_relaxed) & ~bit;
    atomic_store_explicit(word, small_counters[index] != 0 ? others | bit : others, memory_order_relaxed);
}

static void change_counters(uintptr_t address, int change) {
    size_t small_index = watched_blocks_small_index(address);
    FilterCounter *counters[] = {&small_counters[small_index], large_counter(address)};
    for (size_t index = 0; index < 2; index++) {
        uint8_t count = atomic_load_explicit(counters[index], memory_order_relaxed);
        if (count != UINT8_MAX) atomic_store_explicit(counters[index], (uint8_t)(count + change), memory_order_relaxed);
    }
    update_small_filter(small_index);
}

bool watched_blocks_likely_hold(const void *block) {
    return block != NULL && atomic_load_explicit(large_counter((uintptr_t)block), memory_order_relaxed) != 0;
}

MallocBlockId watched_blocks_make_id(const void *block) {
    static _Atomic uint64_t serial;
    return (uintptr_t)block ^ atomic_fetch_add_explicit(&serial, 1, memory_order_relaxed) << SERIAL_SHIFT;
}

bool watched_blocks_add(const void *block, MallocBlockId id) {
    uintptr_t address = (uintptr_t)block;
    begin_change();
    size_t count_before = serials.count;
    bool is_added = is_set_open && address_map_put(&serials, address, (uint32_t)((id ^ address) >> SERIAL_SHIFT));
    if (serials.count > count_before) change_counters(address, 1);
    end_change();
    return is_added;
}

MallocBlockId watched_blocks_take(const void *block) {
    if (!watched_blocks_may_hold(block)) return 0;
    uintptr_t address = (uintptr_t)block;
    uint32_t serial;
    begin_change();
    bool is_found = address_map_take(&serials, address, &serial);
    if (is_found) change_counters(address, -1);
    end_change();
    return is_found ? address ^ (uint64_t)serial << SERIAL_SHIFT : 0;
}

void watched_blocks_set_open(bool is_open) {
    begin_change();
    is_set_open = is_open;
    if (!is_open) {
        for (size_t slot = 0; slot < serials.capacity; slot++) {
            if (serials.keys[slot] == 0) continue;
            size_t small_index = watched_blocks_small_index(serials.keys[slot]);
            small_counters[small_index] = 0;
            update_small_filter(small_index);
            *large_counter(serials.keys[slot]) = 0;
        }
        address_map_clear(&serials);
        free(deferred);
        drop_deferred();
    }
    end_change();
}

bool watched_blocks_defer(MallocBlockId id) {
    begin_change();
    MallocBlockId *grown = grow_array(deferred, deferred_count, &deferred_capacity, sizeof id);
    if (grown != NULL) {
        deferred = grown;
        deferred[deferred_count++] = id;
    }
    end_change();
    return grown != NULL;
}

bool watched_blocks_has_deferred(void) {
    return deferred_count > 0;
}

MallocBlockId watched_blocks_take_deferred(void) {
    if (!watched_blocks_has_deferred()) return 0;
    begin_change();
    MallocBlockId id = deferred_count > 0 ? deferred[--deferred_count] : 0;
    end_change();
    return id;
}

// What another thread had half changed is abandoned. The child's recordings start empty anyway.
void watched_blocks_reset_in_child(void) {
    lock = (Mutex){0};
    if (!is_changing) return;
    serials = (AddressMap){0};
    drop_deferred();
    is_changing = false;
}
