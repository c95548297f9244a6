// Inline caches: what an instruction remembers about the tables that it has handled.
//
// A field instruction keeps the last shape it met and that shape's slot, in C. A store also keeps the shape that adding
// its key led to. X counts the misses, and at SITE_MAX_MISSES the cache stops updating. It then still
// finds fields through their shape's index, which is a little slower.
//
// A constructor keeps in X how many slots to make room for in its tables' own cells. Now and then it takes its general
// form, and looks at what became of the table that it made the time before.
#ifndef TYCHO_VM_INTERPRETER_SITE_CACHE_H
#define TYCHO_VM_INTERPRETER_SITE_CACHE_H

#include "vm/bytecode/opcodes.h"
#include "vm/object/frame.h"

enum { SITE_MAX_MISSES = 16, SITE_STATE_BITS = 2 };

// Inline words of the field instructions.
enum { WORD_KEY = 1, WORD_SHAPE = 2, WORD_NEXT_SHAPE = 3 };

// Has the instruction at `pc`, in the top frame, expect `shape` in inline word `word`. With `slot` not NO_SLOT, that is
// where the key is. Never collects or raises.
void site_cache_shape(lua_State *L, Instruction *pc, int word, Shape *shape, uint32_t slot);

// Has the global's instruction at `pc` try `node_index` first.
ALWAYS_INLINE void site_cache_node(Instruction *pc, size_t node_index) {
    *pc = instruction_with_c(*pc, (uint16_t)node_index);
}

// Whether a constructor must take its general form this time.
ALWAYS_INLINE bool site_is_due(Vm *vm, Instruction word) {
    return instruction_x(word) == 0 || --vm->site_countdown < 0;
}

ALWAYS_INLINE uint32_t site_slot_count(Instruction word) {
    return instruction_x(word) >> SITE_STATE_BITS;
}

// Returns how many inline slots the constructor at `pc` should give its next table. It fills `known_count` at once.
uint32_t site_plan_table(Vm *vm, Instruction *pc, uint32_t known_count);

// Shows the constructor the table that it has just made.
void site_note_table(Vm *vm, const Instruction *pc, const Table *table);

#endif
