// Moving values between the stack and the processor's registers, and learning about them.
//
// A value is written to the stack only when something may look there, or when its register is wanted. These functions
// leave the scratch registers alone, and any of them may emit code, so none may be called in code that is jumped over.
#ifndef TYCHO_VM_JIT_SLOTS_H
#define TYCHO_VM_JIT_SLOTS_H

#include "vm/jit/compiler.h"

static inline Slot *slot_at(Compiler *c, uint32_t slot) {
    return &c->context.slots[slot];
}

static inline bool slot_is_constant(Compiler *c, uint32_t slot) {
    return slot_at(c, slot)->place == PLACE_CONSTANT;
}

// Where a slot's payload is in memory.
Operand slot_memory(uint32_t slot);

static inline Operand tag_of(Operand value) {
    return offset_by(value, offsetof(Value, tag));
}

static inline Test has_tag(Operand value, Tag tag) {
    return (Test){tag_of(value), EQUAL, immediate(tag), BYTE};
}

// ---- Reading. The tag must be known. A register that these give stays the slot's until the instruction ends. ----

Register slot_register(Compiler *c, uint32_t slot);

// Loads nothing: a register, an immediate or memory.
Operand slot_operand(Compiler *c, uint32_t slot);

// The same for a value that is only to be copied, so that a float constant is an immediate too.
Operand slot_payload(Compiler *c, uint32_t slot);

// Like slot_operand, but loads a value that will be needed again.
Operand slot_use(Compiler *c, uint32_t slot);

// Copies a slot of any kind to the Value at `to`.
void slot_store(Compiler *c, Operand to, uint32_t slot);

// ---- Writing ----

// A register that nothing else is given until the instruction ends. `preferred` may be NO_REGISTER.
Register register_take(Compiler *c, bool is_float, Register preferred);

// The same, for the instruction's result. It may be that of an operand which is not used afterwards.
Register register_for_result(Compiler *c, uint32_t slot, bool is_float, Operand preferred);

// The same, for the next value of a slot. It forgets no other.
Register register_for_update(Compiler *c, uint32_t slot, bool is_float);

// Frees the registers that register_for_result may reuse.
void slots_release_operands(Compiler *c, uint32_t result);

// Puts a constant in a register, and forgets which it was.
void slot_materialize(Compiler *c, uint32_t slot);

void slot_set_register(Compiler *c, uint32_t slot, Tag tag, Register reg);
void slot_share_register(Compiler *c, uint32_t slot, Tag tag, Register reg); // which other slots may be in
void slot_set_constant(Compiler *c, uint32_t slot, Value constant);
void slot_set_in_memory(Compiler *c, uint32_t slot, Tag tag); // the code has written it there
void slot_move(Compiler *c, uint32_t to, uint32_t from);

static inline Value integer_value(int64_t integer) {
    return (Value){.as.integer = integer, .tag = TAG_INTEGER};
}

// Sets a slot from the Value at `from`, which has that tag, or any if it is TAG_UNKNOWN.
void slot_load(Compiler *c, uint32_t slot, Operand from, Tag tag);

// Likewise, in an instruction that still needs its operands.
void slot_load_early(Compiler *c, uint32_t slot, Operand from, Tag tag);

// ---- Writing back and forgetting ----

void slot_write_back(Compiler *c, uint32_t slot);
void slots_write_back_below(Compiler *c, uint32_t end); // those of the stack

// Leaves the value only in memory, or with `forgets` leaves nothing known of it either.
void slot_spill(Compiler *c, uint32_t slot, bool forgets);

// Before a call of C: spills whatever is in those registers.
void registers_spill(Compiler *c, RegisterSet registers);

void slots_forget_from(Compiler *c, uint32_t start);

// After other code may have changed any table, or any captured register.
void slots_forget_tables(Compiler *c);
void slots_forget_captured(Compiler *c);

// After a table with that shape, or with any if that is NULL, has got another; or a table has got a metatable.
void slots_forget_shapes(Compiler *c, const Shape *shape);
void slots_forget_metatables(Compiler *c);

// ---- Hints and guards. Those that need a hint defer if there is none. ----

Value slot_peek(Compiler *c, uint32_t slot);
bool slot_try_peek(Compiler *c, uint32_t slot, Value *out);
void slot_set_hint(Compiler *c, uint32_t slot, Value hint);
void slots_forget_hints(Compiler *c);

// The known tag, or else the hint's.
Tag slot_likely_tag(Compiler *c, uint32_t slot);

// These guard that the slot is as its hint says, unless that is known, and return it. The last three are for a slot
// that is known to hold a table, a Lua closure or a builtin.
Tag slot_guard_tag(Compiler *c, uint32_t slot);
Shape *slot_guard_shape(Compiler *c, uint32_t slot);
Prototype *slot_guard_prototype(Compiler *c, uint32_t slot);
const Builtin *slot_guard_builtin(Compiler *c, uint32_t slot);

void slot_guard_no_metatable(Compiler *c, uint32_t slot);

// Sets what is known of a slot, and of those that share its register.
void slot_learn(Compiler *c, uint32_t slot, Payload detail, uint8_t flags);

#endif
