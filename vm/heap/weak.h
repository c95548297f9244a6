// Weak tables: scanning and clearing them. A string counts as a value here, and so is never cleared.
#ifndef TYCHO_VM_HEAP_WEAK_H
#define TYCHO_VM_HEAP_WEAK_H

#include "vm/object/table.h"

enum { WEAK_KEYS = 1, WEAK_VALUES = 2 };

ALWAYS_INLINE bool weak_value_is_unreached(const Value *value) {
    return value->tag > TAG_LONG_STRING && object_is_white(value->as.object);
}
ALWAYS_INLINE bool weak_key_is_unreached(const Node *node) {
    return node->value.key_tag > TAG_LONG_STRING && object_is_white(node->key.object);
}

// Returns the WEAK_* bits that the table's `__mode` asks for.
unsigned table_weakness(const Vm *vm, const Table *table);

// Marks the strong parts of a weak table, and lists it for clearing. Returns false if it is to be scanned as an
// ordinary table instead.
bool weak_scan_table(Vm *vm, Table *table);

// These remove entries that marking did not reach, from the listed tables; the first, from the one at `first` on.
void weak_clear_values(Vm *vm, size_t first);
void weak_clear_keys(Vm *vm);

#endif
