// Chooses the sizes of a table's array and hash, when a new key finds no unused node.
//
// Programs see these sizes, through `#` and the order of a traversal. docs/tables.md has the rules.
#ifndef TYCHO_VM_OBJECT_TABLE_PLAN_H
#define TYCHO_VM_OBJECT_TABLE_PLAN_H

#include "vm/object/table.h"

enum { MAX_ARRAY_LOG2 = 31, MAX_CHEAPLY_COUNTED_ITEMS = 64 };

typedef struct TablePlan {
    uint64_t array_capacity;
    uint64_t node_count;  // 0 or a power of two
    uint32_t wasted_work; // for the new hash to remember
    bool needs_hash;      // a table that has a shape cannot keep it
} TablePlan;

// Plans for the table's entries and `new_key`, which is normalized.
TablePlan table_plan(const Vm *vm, const Table *table, const Value *new_key);

#endif
