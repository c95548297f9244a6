// Recent accesses: the items and fields that the code has just read or written, so that it need not do so again.
//
// In `p.x = p.x + p.v * p.v`, the second `p.v` is still in a register, and the store needs no check, since the read has
// shown that `x` is there. An access is known by the registers that its table and key are in.
//
// Unlike a memo, this is no part of the context. So it lasts only along one session's path, up to the next version.
#ifndef TYCHO_VM_JIT_RECENT_H
#define TYCHO_VM_JIT_RECENT_H

#include "vm/jit/compiler.h"

// Returns NULL unless the table is known to have a value for the key, which for an item is below the length hint.
const RecentAccess *recent_find(Compiler *c, uint32_t table_slot, uint32_t key_slot);

// Sets the slot to that value, which is in a register.
void recent_reuse(Compiler *c, const RecentAccess *access, uint32_t slot);

// These two go before and after the value, which has that tag, is loaded to a slot.
RecentAccess *recent_begin_read(Compiler *c, uint32_t table_slot, uint32_t key_slot, Tag tag);
void recent_end_read(Compiler *c, RecentAccess *access, uint32_t slot);

// Forgets whatever the store may have changed, and notes it.
void recent_note_store(Compiler *c, uint32_t table_slot, uint32_t key_slot, uint32_t value_slot);

// The registers whose values may be of use again.
RegisterSet recent_registers(const Compiler *c);

void recent_forget_registers(Compiler *c, RegisterSet registers);
void recent_forget_all(Compiler *c);
bool recent_is_empty(const Compiler *c);

#endif
