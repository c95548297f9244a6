// Names the tables that have no class after their keys, as "{method, path, headers}".
//
// Only counting can tell a record from a small dictionary, so every table is counted first. Then:
//   - tables with the same keys, in any order, share a name, which has the order that most of them have;
//   - a *family* is the sets of keys whose most used key is the same. Its rarer sets, which optional keys make many
//     of, share one name with the keys that they all have: "{id, name, …}";
//   - a set that only one table has gets no name, nor do the rarest ones if there would be too many names.
//
// Thread: the VM thread, between heap_walk_begin and heap_walk_end.
// Invariant: its memory is bounded, whatever the heap holds.
#ifndef TYCHO_PROFILER_HEAP_SNAPSHOT_RECORDS_H
#define TYCHO_PROFILER_HEAP_SNAPSHOT_RECORDS_H

#include "base/text_set.h"
#include "vm/observe/heap_walk.h"

typedef struct Records {
    lua_State *L;
    struct KeySet *sets;
    AddressMap key_uses;       // how many tables have each key
    AddressMap family_numbers; // by their most used key
    struct Family *families;
    uint32_t family_count;
    uint32_t family_capacity;
} Records;

// Returns false if there is no memory. Either way, records_release must follow.
bool records_create(Records *records, lua_State *L);
void records_release(Records *records);

void records_count(Records *records, const HeapCell *table);

// Ends the counting, and adds the names to `names`. Returns false if there is no memory.
bool records_choose_names(Records *records, TextSet *names);

// Returns a number in `names`, or NO_TEXT.
uint32_t records_find_name(const Records *records, const HeapCell *table);

#endif
