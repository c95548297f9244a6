// Finding room for a new key: growing a table's array and fields, and moving keys between the array and the hash.
//
// The functions that take `L` can collect and raise, and leave the table whole if they do raise.
#ifndef TYCHO_VM_OBJECT_TABLE_LAYOUT_H
#define TYCHO_VM_OBJECT_TABLE_LAYOUT_H

#include "vm/object/table.h"

// Adds a rooted, normalized key that has no item's slot and no node, with a rooted value that is not nil.
void table_insert(lua_State *L, Table *table, const Value *key, const Value *value, KeyOrigin origin);

// Gives a table with no fields a hash with room for `key_count` keys.
void table_reserve_hash(lua_State *L, Table *table, uint32_t key_count);

// Gives the table `shape`, which is rooted and is a child of its own. Returns the new slot, for the caller to fill at
// once with field_initialize and no barrier.
Value *table_add_field(lua_State *L, Table *table, Shape *shape);

// Returns the slot for the key after the array, if the table is full and can grow without allocating; or NULL.
Value *table_try_append(const Vm *vm, Table *table);

#endif
