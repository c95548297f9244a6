// See row_cache.h.
#include "profiler/unwind/row_cache.h"

#include "base/hash.h"

#include <stdatomic.h>
#include <string.h>

// Where a key had only one slot, two of the sixty rows of one hot stack would evict each other one time in three.
enum { WAYS = 4 };
enum { SLOT_BITS = 12, ROW_WORDS = (offsetof(Row, rules) + SAVED_REGISTER_COUNT * sizeof(Rule)) / sizeof(uint64_t) };

// A reader trusts what it read if the version was even, and is the same afterwards.
typedef struct Slot {
    _Atomic uint64_t version;
    _Atomic uint64_t key;
    _Atomic uint64_t words[ROW_WORDS];
} Slot;

static Slot slots[1 << SLOT_BITS];

static uint64_t key_of(CodeAddress address) {
    return (uint64_t)address.library << 32 | address.offset;
}

// The slot that has the key; or else, of those that may, the one that has been written least often.
static Slot *slot_of(uint64_t key) {
    size_t home = key * HASH_MULTIPLIER >> (64 - SLOT_BITS);
    Slot *chosen = &slots[home];
    for (size_t way = 0; way < WAYS; way++) {
        Slot *slot = &slots[home ^ way];
        if (atomic_load_explicit(&slot->key, memory_order_relaxed) == key) return slot;
        if (slot->version < chosen->version) chosen = slot;
    }
    return chosen;
}

bool row_cache_find(CodeAddress address, Row *out) {
    uint64_t key = key_of(address);
    Slot *slot = slot_of(key);
    uint64_t version = atomic_load_explicit(&slot->version, memory_order_acquire);
    if (version % 2 != 0 || atomic_load_explicit(&slot->key, memory_order_acquire) != key) return false;
    for (size_t index = 0; index < ROW_WORDS; index++) {
        uint64_t word = atomic_load_explicit(&slot->words[index], memory_order_acquire);
        memcpy((char *)out + index * sizeof word, &word, sizeof word);
    }
    return atomic_load_explicit(&slot->version, memory_order_relaxed) == version;
}

void row_cache_add(CodeAddress address, const Row *row) {
    if (row->rule_count > SAVED_REGISTER_COUNT) return;
    uint64_t key = key_of(address);
    Slot *slot = slot_of(key);
    uint64_t version = atomic_load_explicit(&slot->version, memory_order_relaxed);
    if (version % 2 != 0 || !atomic_compare_exchange_strong(&slot->version, &version, version + 1)) return;
    atomic_store_explicit(&slot->key, key, memory_order_release);
    for (size_t index = 0; index < ROW_WORDS; index++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)row + index * sizeof word, sizeof word);
        atomic_store_explicit(&slot->words[index], word, memory_order_release);
    }
    atomic_store_explicit(&slot->version, version + 2, memory_order_release);
}
