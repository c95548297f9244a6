// The register cache. See slots.h.
#include "vm/jit/slots.h"

#include "vm/jit/exits.h"
#include "vm/jit/memos.h"
#include "vm/jit/recent.h"
#include "vm/object/table.h"

#include <string.h>

Operand slot_memory(uint32_t slot) {
    if (slot < FUNCTION_SLOT) return offset_by(ACTIVATION_FIELD(slots), slot * (int64_t)sizeof(Payload));
    return in_memory(BASE, ((int64_t)slot - FUNCTION_SLOT - 1) * (int64_t)sizeof(Value));
}

// Whether some instruction may yet read it. Those of the frames further out are taken to be.
static bool is_needed(const Compiler *c, uint32_t slot) {
    const Position *at = &c->context.at;
    if (slot <= at->frame->slot || at->phase == AT_RESULTS) return true;
    uint32_t number = slot - at->frame->slot - 1;
    return number >= NEEDED_BITS || slot >= c->live_end || present_function(c)->words[at->offset].needed >> number & 1;
}

static bool is_captured(const Compiler *c, uint32_t slot) {
    const JitFrame *frame = c->context.at.frame;
    while (frame->parent != NULL && slot < frame->slot) frame = frame->parent;
    return frame->parent == NULL && slot > FUNCTION_SLOT &&
           mask_has(&frame->function->facts.captured, slot - FUNCTION_SLOT - 1);
}

// ---- Writing back and forgetting ----

Operand slot_payload(Compiler *c, uint32_t slot) {
    const Slot *known = slot_at(c, slot);
    if (slot_is_in_register(known)) return in_register(known->place);
    return known->place == PLACE_CONSTANT ? immediate(known->detail.integer) : slot_memory(slot);
}

void slot_write_back(Compiler *c, uint32_t slot) {
    Slot *known = slot_at(c, slot);
    Operand memory = slot_memory(slot);
    if (known->flags & SLOT_PAYLOAD_IS_DIRTY) emit_store(&c->as, memory, slot_payload(c, slot), WORD);
    if (known->flags & SLOT_TAG_IS_DIRTY) {
        const JitFrame *frame = position_find_frame(&c->context.at, slot);
        bool is_link = (frame != NULL && frame->parent != NULL) || known->tag == TAG_INTERNAL;
        Link link = is_link && frame != NULL ? frame_link(frame) : known->tag;
        emit_store(&c->as, tag_of(memory), immediate((int64_t)link), is_link ? WORD : BYTE);
    }
    known->flags &= (uint8_t)~SLOT_IS_DIRTY;
}

void slots_write_back_below(Compiler *c, uint32_t end) {
    for (uint32_t slot = FUNCTION_SLOT; slot < end && slot < c->context.top; slot++) slot_write_back(c, slot);
}

void slot_spill(Compiler *c, uint32_t slot, bool forgets) {
    Slot *known = slot_at(c, slot);
    if (!forgets || slot >= FUNCTION_SLOT) slot_write_back(c, slot);
    if (forgets) {
        *known = unknown_slot;
    } else if (tag_has_payload(known->tag)) {
        if (known->place == PLACE_CONSTANT) *known = (Slot){.tag = known->tag};
        known->place = PLACE_MEMORY;
    }
}

void registers_spill(Compiler *c, RegisterSet registers) {
    for (uint32_t slot = 0; slot < c->context.top; slot++) {
        const Slot *known = slot_at(c, slot);
        if (slot_is_in_register(known) && registers >> known->place & 1) slot_spill(c, slot, false);
    }
    exits_note_changed_registers(c, registers);
    recent_forget_registers(c, registers);
}

void slots_forget_from(Compiler *c, uint32_t start) {
    for (; c->context.top > start; c->context.top--) *slot_at(c, c->context.top - 1) = unknown_slot;
}

void slots_forget_shapes(Compiler *c, const Shape *shape) {
    for (Slot *slot = c->context.slots; slot < c->context.slots + c->context.top; slot++) {
        if (slot->tag == TAG_TABLE && (shape == NULL || slot->detail.pointer == shape)) slot->detail.bits = 0;
    }
}

void slots_forget_metatables(Compiler *c) {
    for (uint32_t slot = 0; slot < c->context.top; slot++) slot_at(c, slot)->flags &= (uint8_t)~SLOT_HAS_NO_METATABLE;
}

void slots_forget_tables(Compiler *c) {
    slots_forget_shapes(c, NULL);
    slots_forget_metatables(c);
}

void slots_forget_captured(Compiler *c) {
    if (!context_root(&c->context)->function->facts.makes_closures) return;
    for (uint32_t slot = FUNCTION_SLOT + 1; slot < c->context.top; slot++) {
        if (!is_captured(c, slot)) continue;
        slot_spill(c, slot, true);
        c->has_hint[slot] = false;
        memos_forget_children(c, slot);
    }
}

// ---- Registers ----

static Register use(Compiler *c, Register reg) {
    c->pinned |= 1U << reg;
    c->last_uses[reg] = ++c->clock;
    return reg;
}

// Takes the register that is cheapest to do without: for the stores that it takes, the loads later, and how lately it
// was used.
static Register evict(Compiler *c, RegisterSet candidates) {
    enum { STORE_COST = 2, LOAD_COST = 3, RECENT_COST = 2, RECENT_USES = 6 };
    uint32_t costs[REGISTER_COUNT] = {0};
    for (uint32_t slot = 0; slot < c->context.top; slot++) {
        const Slot *known = slot_at(c, slot);
        if (slot_is_in_register(known))
            costs[known->place] +=
                (known->flags & SLOT_IS_DIRTY ? STORE_COST : 0) + (is_needed(c, slot) ? LOAD_COST : 0);
    }
    Register best = NO_REGISTER;
    for (Register reg = 0; reg < (Register)REGISTER_COUNT; reg++) {
        if (!(candidates >> reg & 1)) continue;
        if (c->last_uses[reg] != 0 && c->last_uses[reg] + RECENT_USES > c->clock) costs[reg] += RECENT_COST;
        if (best == NO_REGISTER || costs[reg] < costs[best] ||
            (costs[reg] == costs[best] && c->last_uses[reg] < c->last_uses[best]))
            best = reg;
    }
    registers_spill(c, 1U << best);
    return best;
}

static RegisterSet find_occupied(Compiler *c) {
    RegisterSet occupied = 0;
    for (const Slot *slot = c->context.slots; slot < c->context.slots + c->context.top; slot++) {
        if (slot_is_in_register(slot)) occupied |= 1U << slot->place;
    }
    return occupied;
}

static Register find_least_recent(const Compiler *c, RegisterSet candidates) {
    Register best = (Register)__builtin_ctz(candidates);
    for (Register reg = best; reg < (Register)REGISTER_COUNT; reg++) {
        if (candidates >> reg & 1 && c->last_uses[reg] < c->last_uses[best]) best = reg;
    }
    return best;
}

// The highest are those that a C function preserves.
static Register choose(Compiler *c, bool is_float, Register preferred, RegisterSet reserved) {
    RegisterSet all = is_float ? FLOAT_VALUE_REGISTERS : VALUE_REGISTERS, vacant = all & ~find_occupied(c) & ~reserved;
    if (vacant == 0) return evict(c, all & ~c->pinned);
    RegisterSet unwanted = vacant & ~recent_registers(c);
    if (preferred != NO_REGISTER && (unwanted != 0 ? unwanted : vacant) >> preferred & 1) return preferred;
    if (unwanted == 0) return find_least_recent(c, vacant);
    return (Register)(is_float ? __builtin_ctz(unwanted) : 31 - __builtin_clz(unwanted));
}

static Register take(Compiler *c, bool is_float, Register preferred, RegisterSet reserved) {
    Register reg = choose(c, is_float, preferred, reserved);
    exits_note_changed_registers(c, 1U << reg);
    recent_forget_registers(c, 1U << reg);
    return use(c, reg);
}

Register register_take(Compiler *c, bool is_float, Register preferred) {
    return take(c, is_float, preferred, c->pinned);
}

// For a slot that is about to be set. Returns the register that it had, or NO_REGISTER.
static Register release(Compiler *c, uint32_t slot) {
    Slot *old = slot_at(c, slot);
    Register own = slot_is_in_register(old) ? old->place : NO_REGISTER;
    if (own != NO_REGISTER) old->place = PLACE_MEMORY;
    return own;
}

void slots_release_operands(Compiler *c, uint32_t result) {
    release(c, result);
    uint32_t live_end = live_end_at(c, next_offset(c));
    slots_forget_from(c, live_end > result ? live_end : result + 1);
    *slot_at(c, TEMPORARY) = *slot_at(c, SECOND_TEMPORARY) = unknown_slot;
}

// A variable that keeps its register needs no move at the end of a loop.
static bool can_keep(Compiler *c, Register own, bool is_float) {
    return own != NO_REGISTER && register_is_float(own) == is_float && !(find_occupied(c) >> own & 1);
}

Register register_for_result(Compiler *c, uint32_t slot, bool is_float, Operand preferred) {
    Register own = release(c, slot), other = preferred.kind == OPERAND_REGISTER ? preferred.reg : NO_REGISTER;
    slots_release_operands(c, slot);
    return take(c, is_float, can_keep(c, own, is_float) ? own : other, 0);
}

Register register_for_update(Compiler *c, uint32_t slot, bool is_float) {
    Register own = release(c, slot);
    return can_keep(c, own, is_float) ? take(c, is_float, own, 0) : register_take(c, is_float, NO_REGISTER);
}

// ---- Reading ----

Register slot_register(Compiler *c, uint32_t slot) {
    Slot *known = slot_at(c, slot);
    assert(known->tag != TAG_UNKNOWN && tag_has_payload(known->tag));
    if (slot_is_in_register(known)) return use(c, known->place);
    Register reg = register_take(c, known->tag == TAG_FLOAT, NO_REGISTER);
    emit_move(&c->as, reg, slot_operand(c, slot));
    if (known->place != PLACE_CONSTANT) known->place = reg;
    return reg;
}

Operand slot_operand(Compiler *c, uint32_t slot) {
    const Slot *known = slot_at(c, slot);
    if (slot_is_in_register(known)) use(c, known->place);
    bool is_literal = known->place == PLACE_CONSTANT && known->tag == TAG_FLOAT;
    return is_literal ? compiler_literal(c, known->detail.bits) : slot_payload(c, slot);
}

Operand slot_use(Compiler *c, uint32_t slot) {
    const Slot *known = slot_at(c, slot);
    RegisterSet all = known->tag == TAG_FLOAT ? FLOAT_VALUE_REGISTERS : VALUE_REGISTERS;
    if (known->place == PLACE_MEMORY && (all & ~find_occupied(c) & ~c->pinned) != 0) slot_register(c, slot);
    return slot_operand(c, slot);
}

void slot_store(Compiler *c, Operand to, uint32_t slot) {
    Tag tag = slot_at(c, slot)->tag;
    if (tag_has_payload(tag)) emit_store(&c->as, to, slot_payload(c, slot), WORD);
    emit_store(&c->as, tag_of(to), tag == TAG_UNKNOWN ? tag_of(slot_memory(slot)) : immediate(tag), BYTE);
}

// ---- Writing ----

static void set(Compiler *c, uint32_t slot, Slot value) {
    Slot *known = slot_at(c, slot);
    if (slot < FUNCTION_SLOT || (known->tag == value.tag && !(known->flags & SLOT_TAG_IS_DIRTY)))
        value.flags &= (uint8_t)~SLOT_TAG_IS_DIRTY;
    if (!tag_has_payload(value.tag)) value.flags &= (uint8_t)~SLOT_PAYLOAD_IS_DIRTY;
    *known = value;
    c->has_hint[slot] = false;
    if (slot >= c->context.top) c->context.top = slot + 1;
    if (!is_captured(c, slot)) return;
    slot_write_back(c, slot);
    memos_forget_foreign_upvalues(c);
}

void slot_set_register(Compiler *c, uint32_t slot, Tag tag, Register reg) {
    set(c, slot, (Slot){tag, reg, SLOT_IS_DIRTY, {0}});
}

void slot_share_register(Compiler *c, uint32_t slot, Tag tag, Register reg) {
    Slot value = {tag, reg, SLOT_IS_DIRTY, {0}};
    for (const Slot *other = c->context.slots; other < c->context.slots + c->context.top; other++) {
        if (other->place != reg) continue;
        value.flags |= other->flags & SLOT_HAS_NO_METATABLE;
        value.detail = other->detail;
    }
    set(c, slot, value);
}

void slot_set_constant(Compiler *c, uint32_t slot, Value constant) {
    Payload payload = tag_has_payload(constant.tag) ? constant.as : (Payload){0};
    set(c, slot, (Slot){constant.tag, PLACE_CONSTANT, SLOT_IS_DIRTY, payload});
}

void slot_set_in_memory(Compiler *c, uint32_t slot, Tag tag) {
    set(c, slot, (Slot){tag, tag_has_payload(tag) ? PLACE_MEMORY : PLACE_CONSTANT, 0, {0}});
}

void slot_materialize(Compiler *c, uint32_t slot) {
    Slot *known = slot_at(c, slot);
    if (known->place != PLACE_CONSTANT) return;
    Value constant = {.as = known->detail, .tag = known->tag};
    Register reg = slot_register(c, slot);
    *known = (Slot){known->tag, reg, known->flags & SLOT_IS_DIRTY, {0}};
    slot_set_hint(c, slot, constant);
}

void slot_move(Compiler *c, uint32_t to, uint32_t from) {
    if (to == from) return;
    const Slot *source = slot_at(c, from);
    if (source->tag == TAG_UNKNOWN) {
        slot_store(c, slot_memory(to), from);
        slot_set_in_memory(c, to, TAG_UNKNOWN);
    } else {
        RegisterSet pinned = c->pinned;
        if (source->place == PLACE_MEMORY) slot_register(c, from);
        c->pinned = pinned;
        set(c, to,
            (Slot){source->tag, source->place, (source->flags & SLOT_HAS_NO_METATABLE) | SLOT_IS_DIRTY,
                   source->detail});
    }
    c->hints[to] = c->hints[from];
    c->has_hint[to] = c->has_hint[from];
}

static void load(Compiler *c, uint32_t slot, Operand from, Tag tag, bool is_result) {
    if (tag == TAG_UNKNOWN) {
        emit_store(&c->as, slot_memory(slot), from, WORD);
        emit_store(&c->as, tag_of(slot_memory(slot)), tag_of(from), BYTE);
        slot_set_in_memory(c, slot, tag);
    } else if (tag_has_payload(tag)) {
        Register reg = is_result ? register_for_result(c, slot, tag == TAG_FLOAT, immediate(0))
                                 : register_take(c, tag == TAG_FLOAT, NO_REGISTER);
        emit_move(&c->as, reg, from);
        slot_set_register(c, slot, tag, reg);
    } else {
        slot_set_constant(c, slot, (Value){.tag = tag});
    }
}

// A slot that is no register of the frame is on its way to a call, and the instruction is not over.
void slot_load(Compiler *c, uint32_t slot, Operand from, Tag tag) {
    load(c, slot, from, tag, slot > FUNCTION_SLOT && slot < slot_of_register(c, present_prototype(c)->register_count));
}

void slot_load_early(Compiler *c, uint32_t slot, Operand from, Tag tag) {
    load(c, slot, from, tag, false);
}

// ---- Hints and guards ----

bool slot_try_peek(Compiler *c, uint32_t slot, Value *out) {
    const Slot *known = slot_at(c, slot);
    *out = known->place == PLACE_CONSTANT ? (Value){.as = known->detail, .tag = known->tag} : c->hints[slot];
    return known->place == PLACE_CONSTANT ||
           (c->has_hint[slot] && (known->tag == TAG_UNKNOWN || known->tag == out->tag));
}

Value slot_peek(Compiler *c, uint32_t slot) {
    Value hint;
    if (!slot_try_peek(c, slot, &hint)) compiler_defer(c);
    return hint;
}

void slot_set_hint(Compiler *c, uint32_t slot, Value hint) {
    c->hints[slot] = hint;
    c->has_hint[slot] = true;
}

void slots_forget_hints(Compiler *c) {
    memset(c->has_hint, false, sizeof c->has_hint);
}

Tag slot_likely_tag(Compiler *c, uint32_t slot) {
    Tag tag = slot_at(c, slot)->tag;
    return tag != TAG_UNKNOWN ? tag : slot_peek(c, slot).tag;
}

void slot_learn(Compiler *c, uint32_t slot, Payload detail, uint8_t flags) {
    const Slot *learner = slot_at(c, slot);
    for (Slot *other = c->context.slots; other < c->context.slots + c->context.top; other++) {
        if (other != learner && (!slot_is_in_register(learner) || other->place != learner->place)) continue;
        other->detail = detail;
        other->flags |= flags;
    }
}

Tag slot_guard_tag(Compiler *c, uint32_t slot) {
    Slot *known = slot_at(c, slot);
    if (known->tag != TAG_UNKNOWN) return known->tag;
    Tag tag = slot_peek(c, slot).tag;
    guard(c, has_tag(slot_memory(slot), tag));
    *known = (Slot){tag, tag_has_payload(tag) ? PLACE_MEMORY : PLACE_CONSTANT, 0, {0}};
    if (slot >= c->context.top) c->context.top = slot + 1;
    return tag;
}

static void guard_detail(Compiler *c, uint32_t slot, int64_t field_offset, Object *expected) {
    function_keep(c, expected);
    guard(c, words_are(in_memory(slot_register(c, slot), field_offset), EQUAL, address_of(expected)));
    slot_learn(c, slot, (Payload){.object = expected}, 0);
}

Shape *slot_guard_shape(Compiler *c, uint32_t slot) {
    if (slot_at(c, slot)->detail.bits == 0)
        guard_detail(c, slot, offsetof(Table, shape), &slot_peek(c, slot).as.table->shape->header);
    return slot_at(c, slot)->detail.pointer;
}

Prototype *slot_guard_prototype(Compiler *c, uint32_t slot) {
    if (slot_at(c, slot)->detail.bits == 0)
        guard_detail(c, slot, offsetof(LuaClosure, prototype), &slot_peek(c, slot).as.lua_closure->prototype->header);
    return slot_at(c, slot)->detail.pointer;
}

const Builtin *slot_guard_builtin(Compiler *c, uint32_t slot) {
    Slot *known = slot_at(c, slot);
    if (known->place == PLACE_CONSTANT) return known->detail.builtin;
    Payload expected = slot_peek(c, slot).as;
    guard(c, words_are(slot_payload(c, slot), EQUAL, immediate(expected.integer)));
    slot_learn(c, slot, expected, 0);
    uint8_t place = known->place;
    for (Slot *other = c->context.slots; other < c->context.slots + c->context.top; other++) {
        if (other == known || (place != PLACE_MEMORY && other->place == place)) other->place = PLACE_CONSTANT;
    }
    return expected.builtin;
}

void slot_guard_no_metatable(Compiler *c, uint32_t slot) {
    if (slot_at(c, slot)->flags & SLOT_HAS_NO_METATABLE) return;
    guard(c, words_are(FIELD(slot_register(c, slot), Table, metatable), EQUAL, immediate(0)));
    slot_learn(c, slot, slot_at(c, slot)->detail, SLOT_HAS_NO_METATABLE);
}
