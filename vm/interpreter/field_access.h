// The interpreter's second tier for reading and writing tables: what can be done with no call, error or allocation.
//
// Each function returns NULL if the general operation has to take over.
#ifndef TYCHO_VM_INTERPRETER_FIELD_ACCESS_H
#define TYCHO_VM_INTERPRETER_FIELD_ACCESS_H

#include "vm/bytecode/opcodes.h"
#include "vm/interpreter/site_cache.h"
#include "vm/object/index_cache.h"
#include "vm/object/table_budget.h"

// What `table`, which lacks the short string `key`, gives for it.
ALWAYS_INLINE const Value *field_find_absent(Vm *vm, const Table *table, const String *key) {
    return table->metatable == NULL ? &nil_value : index_cache_find(vm, table->metatable, key);
}

// Reads a field of a table for the instruction at `pc`, whose cached shape has missed.
ALWAYS_INLINE const Value *field_find_uncached(lua_State *L, Vm *vm, Instruction *pc, const Table *table) {
    const String *key = instruction_word(pc, WORD_KEY).string;
    const Value *found = NULL;
    if (table_is_hash(vm, table)) {
        found = table_find_hashed_string(table, key);
    } else {
        uint32_t slot = shape_find(table->shape, key);
        if (slot != NO_SLOT) {
            if (UNLIKELY(instruction_x(*pc) != SITE_MAX_MISSES))
                site_cache_shape(L, pc, WORD_SHAPE, table->shape, slot);
            found = &table->fields[slot];
        }
    }
    return found != NULL && !value_is_nil(found) ? found : field_find_absent(vm, table, key);
}

// Likewise for a method, where the shape that is cached is one that lacks the key.
ALWAYS_INLINE const Value *method_find_uncached(lua_State *L, Vm *vm, Instruction *pc, const Table *table) {
    const String *key = instruction_word(pc, WORD_KEY).string;
    const Value *found = table_find_string(vm, table, key);
    if (found != NULL && !value_is_nil(found)) return found;
    if (UNLIKELY(instruction_x(*pc) != SITE_MAX_MISSES) && found == NULL && !table_is_hash(vm, table))
        site_cache_shape(L, pc, WORD_SHAPE, table->shape, NO_SLOT);
    return field_find_absent(vm, table, key);
}

// Reads a field of a string or another value that is not a table.
const Value *field_find_in_other(Vm *vm, const Value *object, const String *key);

// Reads or writes a global whose cached node has missed.
const Value *global_find_uncached(Vm *vm, Instruction *pc, const Value *environment);
Value *global_find_for_store(Vm *vm, Instruction *pc, const Value *environment, const Value *value);

// Reads by any key.
const Value *index_find(Vm *vm, const Value *object, const Value *key);

// Whether a slot of `table` that holds nil may simply be written.
ALWAYS_INLINE bool table_takes_new_value(const Vm *vm, const Table *table) {
    return metatable_find(vm, table->metatable, META_NEW_INDEX) == NULL;
}

// The same for a short-string key, which the index cache may care about.
ALWAYS_INLINE bool table_takes_new_field(const Vm *vm, const Table *table) {
    return !(table->header.flags & FLAG_IN_INDEX_CACHE) && table_takes_new_value(vm, table);
}

// These return the slot to write `value` to. The first is for the instruction at `pc`, whose cached shapes have missed.
Value *field_find_for_store(lua_State *L, Instruction *pc, Table *table, const Value *value);
Value *index_find_for_store(Vm *vm, Table *table, const Value *key, const Value *value);

#endif
