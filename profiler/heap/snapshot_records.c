// Names tables after their keys. See snapshot_records.h.
#include "profiler/heap/snapshot_records.h"

#include "base/grow.h"
#include "base/hash.h"

#include <string.h>

enum {
    SET_SLOTS = 8192,
    PROBE_LENGTH = 8,
    MAX_NAMES = 256,
    MAX_LISTED_BYTES = 80, // of the keys in a name
    RARE_DIVISOR = 16,     // what has less than this part of its kind is rare
};

// A bit for each key of a TableKeys.
typedef uint64_t KeyMask;
_Static_assert(MAX_TABLE_KEYS <= 64, "a KeyMask has a bit for each key");

typedef struct KeySet {
    uint64_t hash;
    const HeapCell *example;
    uint32_t count; // 0 in a free slot
    uint32_t order; // a hash of the example's order of keys; 0 if it has none
    uint32_t lead;  // of that order over the others, in a majority vote
    uint32_t family;
    uint32_t name;
    bool is_rare; // so it goes by its family's name
} KeySet;

typedef struct Family {
    uint32_t count;          // of tables; once the common sets are taken out, of those in its rare ones
    const HeapCell *example; // of those
    KeyMask common_keys;     // the example's keys that they all have
    uint32_t most_keys;      // that one of them has
    uint32_t name;
} Family;

bool records_create(Records *records, lua_State *L) {
    *records = (Records){.L = L, .sets = calloc(SET_SLOTS, sizeof(KeySet))};
    return records->sets != NULL;
}

void records_release(Records *records) {
    free(records->sets);
    free(records->families);
    address_map_clear(&records->key_uses);
    address_map_clear(&records->family_numbers);
}

// ---- Counting ----

// Short strings are interned, so an address stands for a key. A sum does not depend on their order.
static uint64_t hash_keys(const TableKeys *keys) {
    uint64_t hash = 0;
    for (uint32_t index = 0; index < keys->count; index++) {
        uint64_t mixed = hash_mix((uintptr_t)keys->keys[index], HASH_MULTIPLIER);
        hash += hash_mix(mixed, mixed ^ HASH_MULTIPLIER);
    }
    return hash;
}

static uint32_t hash_order(const TableKeys *keys) {
    if (!keys->is_in_order) return 0;
    uint64_t hash = 0;
    for (uint32_t index = 0; index < keys->count; index++) {
        hash = hash_mix(hash ^ (uintptr_t)keys->keys[index], HASH_MULTIPLIER);
    }
    return (uint32_t)hash | 1;
}

// Returns the slot of the set with this hash, or else the least used slot that it could take.
static KeySet *find_slot(const Records *records, uint64_t hash) {
    KeySet *least = &records->sets[hash % SET_SLOTS];
    for (uint64_t probe = 0; probe < PROBE_LENGTH; probe++) {
        KeySet *set = &records->sets[(hash + probe) % SET_SLOTS];
        if (set->count == 0 || set->hash == hash) return set;
        if (set->count < least->count) least = set;
    }
    return least;
}

void records_count(Records *records, const HeapCell *table) {
    TableKeys keys;
    if (!heap_table_keys(records->L, table, &keys)) return;
    uint64_t hash = hash_keys(&keys);
    KeySet *set = find_slot(records, hash);
    if (set->count == 0 || set->hash != hash) {
        // Dictionaries may bring any number of sets. Each wears down another, so the common ones stay.
        if (set->count > 1) {
            set->count--;
            return;
        }
        *set = (KeySet){.hash = hash, .example = table};
    }
    set->count++;
    uint32_t order = hash_order(&keys);
    if (order == 0) return;
    if (set->lead == 0) {
        set->order = order;
        set->example = table;
    }
    set->lead = set->order == order ? set->lead + 1 : set->lead - 1;
}

// ---- Keys ----

static int compare_keys(const void *left, const void *right) {
    CellText a = heap_string_text(*(const HeapCell *const *)left);
    CellText b = heap_string_text(*(const HeapCell *const *)right);
    int order = memcmp(a.bytes, b.bytes, a.length < b.length ? a.length : b.length);
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

static void read_example(const Records *records, const HeapCell *example, TableKeys *keys) {
    heap_table_keys(records->L, example, keys);
    if (!keys->is_in_order) qsort((void *)keys->keys, keys->count, sizeof(const HeapCell *), compare_keys);
}

// Whether it could name a field, as "user-agent" could. Numbers, paths and sentences are data.
static bool is_word(const HeapCell *key) {
    CellText text = heap_string_text(key);
    for (size_t index = 0; index < text.length; index++) {
        uint8_t byte = (uint8_t)text.bytes[index];
        bool is_letter = (uint8_t)((byte | 0x20) - 'a') < 26 || byte == '_' || byte >= 0x80;
        if (!is_letter && (index == 0 || ((uint8_t)(byte - '0') > 9 && byte != '-'))) return false;
    }
    return text.length > 0;
}

static KeyMask find_words(const TableKeys *keys) {
    KeyMask words = 0;
    for (uint32_t index = 0; index < keys->count; index++) words |= (KeyMask)is_word(keys->keys[index]) << index;
    return words;
}

// Those of `wanted` among the keys of `example` that `other` has too.
static KeyMask find_shared_keys(const TableKeys *example, KeyMask wanted, const TableKeys *other) {
    KeyMask shared = 0;
    for (uint32_t index = 0; index < example->count; index++) {
        for (uint32_t at = 0; at < other->count && (wanted & ~shared) >> index & 1; at++) {
            if (other->keys[at] == example->keys[index]) shared |= (KeyMask)1 << index;
        }
    }
    return shared;
}

static const HeapCell *find_most_used_key(const Records *records, const TableKeys *keys) {
    const HeapCell *best = NULL;
    uint32_t most = 0;
    for (uint32_t index = 0; index < keys->count; index++) {
        const uint32_t *uses = address_map_find(&records->key_uses, (uintptr_t)keys->keys[index]);
        if (uses == NULL || *uses < most) continue;
        if (best == NULL || *uses > most || compare_keys(&keys->keys[index], &best) < 0) best = keys->keys[index];
        most = *uses;
    }
    return best;
}

// ---- Choosing ----

static bool count_key_uses(Records *records, const KeySet *set) {
    TableKeys keys;
    heap_table_keys(records->L, set->example, &keys);
    for (uint32_t index = 0; index < keys.count; index++) {
        uintptr_t key = (uintptr_t)keys.keys[index];
        const uint32_t *uses = address_map_find(&records->key_uses, key);
        if (!address_map_put(&records->key_uses, key, set->count + (uses != NULL ? *uses : 0))) return false;
    }
    return true;
}

static bool join_family(Records *records, KeySet *set) {
    TableKeys keys;
    heap_table_keys(records->L, set->example, &keys);
    uintptr_t key = (uintptr_t)find_most_used_key(records, &keys);
    const uint32_t *number = address_map_find(&records->family_numbers, key);
    set->family = number != NULL ? *number : records->family_count;
    if (number == NULL) {
        Family *families =
            grow_array(records->families, records->family_count, &records->family_capacity, sizeof *families);
        if (families == NULL) return false;
        records->families = families;
        families[records->family_count++] = (Family){.name = NO_TEXT};
        if (!address_map_put(&records->family_numbers, key, set->family)) return false;
    }
    records->families[set->family].count += set->count;
    return true;
}

// Call it for the commonest sets first. Each is measured against what is left of its family, so that one very common
// set does not make all the others rare.
static void judge_set(Records *records, KeySet *set) {
    Family *family = &records->families[set->family];
    TableKeys keys;
    read_example(records, set->example, &keys);
    KeyMask words = find_words(&keys);
    set->is_rare = set->count == 1 || (uint64_t)set->count * RARE_DIVISOR < family->count ||
                   (uint32_t)__builtin_popcountll(words) < keys.count;
    if (!set->is_rare) {
        family->count -= set->count;
        return;
    }
    if (keys.count > family->most_keys) family->most_keys = keys.count;
    if (family->example == NULL) {
        family->example = set->example;
        family->common_keys = words;
    } else {
        TableKeys example;
        read_example(records, family->example, &example);
        family->common_keys = find_shared_keys(&example, family->common_keys, &keys);
    }
}

// Keys may be common by chance: two of a few large modules', or one of many dictionaries'.
static bool deserves_name(const Family *family, uint32_t least_count, uint64_t table_count) {
    uint32_t key_count = (uint32_t)__builtin_popcountll(family->common_keys);
    if (family->count < least_count || key_count == 0) return false;
    if (family->count < RARE_DIVISOR) return key_count > 1 && 2 * key_count >= family->most_keys;
    return key_count > 1 || (uint64_t)family->count * RARE_DIVISOR >= table_count;
}

// How many tables a name must have, for there to be at most MAX_NAMES.
static uint32_t find_least_count(const Records *records, uint64_t table_count) {
    for (uint32_t least = 2;; least *= 2) {
        uint32_t names = 0;
        for (const KeySet *set = records->sets; set < records->sets + SET_SLOTS; set++) {
            names += set->count >= least && !set->is_rare;
        }
        for (uint32_t number = 0; number < records->family_count; number++) {
            names += deserves_name(&records->families[number], least, table_count);
        }
        if (names <= MAX_NAMES) return least;
    }
}

static uint32_t add_name(const Records *records, const HeapCell *example, KeyMask listed, TextSet *names) {
    static const char more[] = ", \xE2\x80\xA6";
    TableKeys keys;
    read_example(records, example, &keys);
    char name[MAX_LISTED_BYTES + sizeof more] = "{";
    size_t length = 1;
    bool is_partial = listed != UINT64_MAX;
    for (uint32_t index = 0; index < keys.count; index++) {
        if (!(listed >> index & 1)) continue;
        CellText key = heap_string_text(keys.keys[index]);
        if (length + 2 + key.length > MAX_LISTED_BYTES) {
            is_partial = true;
            break;
        }
        if (length > 1) {
            name[length++] = ',';
            name[length++] = ' ';
        }
        memcpy(name + length, key.bytes, key.length);
        length += key.length;
    }
    if (is_partial) {
        memcpy(name + length, more, sizeof more);
        length += sizeof more - 1;
    }
    name[length++] = '}';
    return text_set_add(names, name, length);
}

static int compare_commonest_first(const void *left, const void *right) {
    uint32_t a = (*(KeySet *const *)left)->count;
    uint32_t b = (*(KeySet *const *)right)->count;
    return (a < b) - (a > b);
}

static bool choose_names(Records *records, KeySet **sets, uint32_t set_count, TextSet *names) {
    uint64_t table_count = 0;
    for (uint32_t index = 0; index < set_count; index++) {
        table_count += sets[index]->count;
        if (!count_key_uses(records, sets[index])) return false;
    }
    for (uint32_t index = 0; index < set_count; index++) {
        if (!join_family(records, sets[index])) return false;
    }
    qsort((void *)sets, set_count, sizeof(KeySet *), compare_commonest_first);
    for (uint32_t index = 0; index < set_count; index++) judge_set(records, sets[index]);

    uint32_t least_count = find_least_count(records, table_count);
    for (uint32_t number = 0; number < records->family_count; number++) {
        Family *family = &records->families[number];
        if (!deserves_name(family, least_count, table_count)) continue;
        family->name = add_name(records, family->example, family->common_keys, names);
        if (family->name == NO_TEXT) return false;
    }
    for (uint32_t index = 0; index < set_count; index++) {
        KeySet *set = sets[index];
        set->name = set->is_rare ? records->families[set->family].name : NO_TEXT;
        if (set->is_rare || set->count < least_count) continue;
        set->name = add_name(records, set->example, UINT64_MAX, names);
        if (set->name == NO_TEXT) return false;
    }
    return true;
}

bool records_choose_names(Records *records, TextSet *names) {
    KeySet **sets = (KeySet **)malloc(SET_SLOTS * sizeof(KeySet *));
    if (sets == NULL) return false;
    uint32_t set_count = 0;
    for (KeySet *set = records->sets; set < records->sets + SET_SLOTS; set++) {
        if (set->count > 0) sets[set_count++] = set;
    }
    bool is_done = choose_names(records, sets, set_count, names);
    free((void *)sets);
    return is_done;
}

uint32_t records_find_name(const Records *records, const HeapCell *table) {
    TableKeys keys;
    if (!heap_table_keys(records->L, table, &keys)) return NO_TEXT;
    uint64_t hash = hash_keys(&keys);
    const KeySet *set = find_slot(records, hash);
    if (set->count > 0 && set->hash == hash) return set->name;

    // Its set was too rare to keep a slot.
    const HeapCell *key = find_most_used_key(records, &keys);
    const uint32_t *number = key != NULL ? address_map_find(&records->family_numbers, (uintptr_t)key) : NULL;
    const Family *family = number != NULL ? &records->families[*number] : NULL;
    if (family == NULL || family->name == NO_TEXT) return NO_TEXT;
    TableKeys example;
    read_example(records, family->example, &example);
    return find_shared_keys(&example, family->common_keys, &keys) == family->common_keys ? family->name : NO_TEXT;
}
