// Memos: upvalues, fields and items that a loop has read, kept so that it need not read and check them again.
//
// `math.floor` takes a dozen instructions to find. Once a loop's first turn has a memo of it, the later turns are
// compiled with that memo in their context, and find it in none. So this is what moves loads out of loops.
//
// Invariants:
//   - There are memos only inside an innermost loop, and only for tables, keys and closures that the loop does not
//   replace.
//   - A memo is no root for the collector, so all are forgotten wherever it can run.
#ifndef TYCHO_VM_JIT_MEMOS_H
#define TYCHO_VM_JIT_MEMOS_H

#include "vm/jit/compiler.h"

enum { NO_MEMO = 0 };

// These return the slot for the memo, which may be empty, or NO_MEMO.
uint32_t memo_of_field(Compiler *c, uint32_t table_slot, const String *key);
uint32_t memo_of_upvalue(Compiler *c, uint32_t index);
uint32_t memo_of_item(Compiler *c, uint32_t table_slot, uint32_t key_slot); // the key is an integer

static inline bool memo_is_set(const Compiler *c, uint32_t memo) {
    return memo != NO_MEMO && c->context.slots[memo].tag != TAG_UNKNOWN;
}

// Has the memo, unless that is NO_MEMO, hold what the slot does.
void memo_set(Compiler *c, uint32_t memo, uint32_t slot);

// Before a store. A NULL `key` stands for any.
void memos_forget_field(Compiler *c, const String *key);
void memos_forget_upvalue(Compiler *c, const String *name);

// Likewise, for a store that replaces an item with that tag, or with any if it is TAG_UNKNOWN. So the stores of numbers
// to `grid[y][x]` leave the memo of `grid[y]`.
void memos_forget_items(Compiler *c, Tag tag);
bool memos_have_items(Compiler *c);

// Those that inlined functions have read, which may be registers of the root.
void memos_forget_foreign_upvalues(Compiler *c);

void memos_forget_children(Compiler *c, uint32_t parent);
void memos_forget_all(Compiler *c);

// The loop that the code is in, or NULL.
JitLoop *memos_find_loop(Compiler *c);

#endif
