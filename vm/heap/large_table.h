// Scanning a large table a slice at a time, while the program goes on using it.
//
// One table is scanned at a time: its hash first, and then its array from the top down. It is black from the start, so
// the barriers mark whatever is stored in it. That leaves the entries that move without a store:
//   - A collision moves an entry to the hash's free cursor. The scan follows the cursor before it leaves the hash.
//   - A growing array takes entries from the hash, which is why the hash comes first.
//   - A rebuilt hash and a shifted array take barriers of their own.
//
// Of a weak table, the scan lists the entries that have not been reached, so that the atomic phase need not read it
// all.
#ifndef TYCHO_VM_HEAP_LARGE_TABLE_H
#define TYCHO_VM_HEAP_LARGE_TABLE_H

#include "vm/object/table.h"

enum { SLICE_SLOTS = 512, LARGE_TABLE_SLOTS = 2048 };

// A node counts as two.
ALWAYS_INLINE size_t table_slot_count(const Vm *vm, const Table *table) {
    return table->array_capacity + table->shape->count + 2 * table_node_count(vm, table);
}

ALWAYS_INLINE bool table_is_large(const Vm *vm, const Table *table) {
    return table->array_capacity + 2 * table_node_count(vm, table) > LARGE_TABLE_SLOTS;
}

ALWAYS_INLINE bool large_tables_are_waiting(const Heap *heap) {
    return heap->table_scan.table != NULL || heap->large_tables.count > 0;
}

// Scans a slice of a table that is waiting, and returns the work done.
size_t large_tables_scan_slice(Vm *vm);

// Gives up on the table that is being scanned. The caller makes it gray.
void large_tables_drop_scan(Heap *heap);

// For the barriers. These return false if the change may have hidden an entry from the scan.
bool large_tables_allow_new_layout(const Heap *heap, const Table *table);
bool large_tables_follow_move(Heap *heap, const Table *table, uint64_t from, uint64_t to);

#endif
