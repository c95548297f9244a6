// The work of table.sort.
//
// Thread: the state's own.
#ifndef TYCHO_VM_STDLIB_TABLE_SORT_H
#define TYCHO_VM_STDLIB_TABLE_SORT_H

#include "vm/stdlib/library.h"

// Sorts items 1 to `count`, at least 2, of the list at stack index 1. Index 2, the top, holds the order function or
// nil.
void table_sort_items(lua_State *L, int32_t count);

// Sorts by `<`, if the items are all integers, all floats or all strings. Returns false if it has left that undone,
// with the items in some order. Never collects or raises.
bool table_sort_uniform(Value *items, size_t count);

#endif
