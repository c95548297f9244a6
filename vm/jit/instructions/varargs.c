// `...`, and `select` on it. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/object/builtin.h"

enum { COUNTED_ATTEMPTS = 4, MAX_KNOWN_VALUES = 8 };

// The extra arguments end at the function's slot, and its link says how many there are.
static void load_count(Compiler *c) {
    emit_shift(&c->as, SHIFT_RIGHT, SCRATCH, tag_of(slot_memory(FUNCTION_SLOT)), immediate(LINK_DISTANCE_SHIFT));
    emit_integer(&c->as, SUBTRACT, SCRATCH, in_register(SCRATCH), immediate(1 + present_prototype(c)->parameter_count));
}

static int32_t peek_count(const Compiler *c) {
    return frame_vararg_count(c->live_stack + FUNCTION_SLOT + 1);
}

// Goes on to the call that takes the list, and ends that with one result.
static bool finish_select(Compiler *c, uint32_t slot) {
    go_on(c);
    c->word = *++c->pc;
    return finish_call(c, slot, 1);
}

static bool select_count(Compiler *c, uint32_t slot) {
    Register result = register_take(c, false, NO_REGISTER);
    load_count(c);
    emit_move(&c->as, result, in_register(SCRATCH));
    slot_set_register(c, slot, TAG_INTEGER, result);
    slot_set_hint(c, slot, integer_value(peek_count(c)));
    return finish_select(c, slot);
}

static bool select_one(Compiler *c, uint32_t slot) {
    Assembler *as = &c->as;
    int64_t position = slot_peek(c, slot + 1).as.integer;
    if (position < 1 || position > peek_count(c)) return false;
    Operand selector = slot_use(c, slot + 1);
    load_count(c);
    emit_move(as, SECOND_SCRATCH, selector);
    emit_integer(as, SUBTRACT, SECOND_SCRATCH, in_register(SECOND_SCRATCH), immediate(1));
    guard(c, words_are(in_register(SECOND_SCRATCH), BELOW, in_register(SCRATCH)));
    emit_integer(as, SUBTRACT, SCRATCH, in_register(SECOND_SCRATCH), in_register(SCRATCH));
    emit_shift(as, SHIFT_LEFT, SCRATCH, in_register(SCRATCH), immediate(4));
    Operand value = indexed(BASE, SCRATCH, 0, slot_memory(FUNCTION_SLOT).value);
    Value hint = c->live_stack[FUNCTION_SLOT - peek_count(c) + position - 1];
    if (c->attempt == 0) guard(c, has_tag(value, hint.tag));
    slot_load_early(c, slot, value, c->attempt == 0 ? hint.tag : TAG_UNKNOWN);
    slot_set_hint(c, slot, hint);
    return finish_select(c, slot);
}

// As in the interpreter, the list is not copied out first.
static bool try_select(Compiler *c) {
    Instruction next = c->pc[1];
    uint32_t slot = slot_a(c) - 2;
    if (instruction_opcode(next) != OP_CALL_OPEN || instruction_is_marked(next) ||
        instruction_a(next) + 2 * REGISTER_SCALE != instruction_a(c->word) || slot_guard_tag(c, slot) != TAG_BUILTIN ||
        slot_guard_builtin(c, slot)->kind != BUILTIN_SELECT)
        return false;
    guard_untraced(c);
    const Slot *selector = slot_at(c, slot + 1);
    if (slot_guard_tag(c, slot + 1) == TAG_INTEGER) return wanted_by(next) == 1 && select_one(c, slot);
    return selector->tag == TAG_SHORT_STRING && selector->place == PLACE_CONSTANT &&
           selector->detail.string->bytes[0] == '#' && select_count(c, slot);
}

bool compile_vararg(Compiler *c) {
    if (!c->has_live_registers) compiler_defer(c);
    int32_t wanted = wanted_by(c->word), count = peek_count(c);
    if (wanted < 0 && try_select(c)) return true;
    uint32_t first = slot_a(c), copied = (uint32_t)(wanted >= 0 && wanted < count ? wanted : count);
    if (c->attempt >= COUNTED_ATTEMPTS || copied > MAX_KNOWN_VALUES || first + copied >= MAX_SLOTS) return false;
    load_count(c);
    guard(c, words_are(in_register(SCRATCH), EQUAL, immediate(count)));
    if (first + copied > slot_of_register(c, present_prototype(c)->register_count)) guard_room(c, first + copied);
    for (uint32_t index = 0; index < copied; index++) {
        int64_t distance = (int64_t)index - count;
        slot_load(c, first + index, offset_by(slot_memory(FUNCTION_SLOT), distance * (int64_t)sizeof(Value)),
                  TAG_UNKNOWN);
        slot_set_hint(c, first + index, c->live_stack[FUNCTION_SLOT + distance]);
    }
    return finish_call(c, first, copied);
}
