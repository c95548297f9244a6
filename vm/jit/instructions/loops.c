// Numeric and generic loops. vm/interpreter/operation_for.c describes a numeric loop's state. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/object/arithmetic.h"
#include "vm/object/builtin.h"

#include <stdlib.h>

// ---- Numeric loops ----

enum { POSITION, LIMIT, STEP, VARIABLE };

static void mark_stable(Compiler *c, uint32_t slot) {
    if (slot_is_constant(c, slot)) slot_at(c, slot)->flags |= SLOT_IS_STABLE;
}

// Sets an integer slot to its value plus `addend`, and leaves the old one in SCRATCH.
static void add_to(Compiler *c, uint32_t slot, Operand addend, int64_t hint) {
    Operand old = slot_operand(c, slot);
    emit_move(&c->as, SCRATCH, old);
    Register result = register_for_update(c, slot, false);
    emit_integer(&c->as, ADD, result, old, addend);
    slot_set_register(c, slot, TAG_INTEGER, result);
    slot_set_hint(c, slot, integer_value(hint));
}

// Returns a slot that holds the last integer that does not pass the limit, or NO_SECOND.
static uint32_t find_last(Compiler *c, uint32_t limit, bool counts_up) {
    Value hint = slot_peek(c, limit);
    if (slot_guard_tag(c, limit) == TAG_INTEGER) return limit;
    if (hint.tag != TAG_FLOAT || !(fabs(hint.as.number) < 0x1p62)) return NO_SECOND;
    round_to_integer(c, limit, counts_up ? ROUND_DOWN : ROUND_UP, TEMPORARY);
    return TEMPORARY;
}

// The loop runs. Returns how many steps follow its first turn, for a step that goes from `low` towards `high`.
static Register count_steps(Compiler *c, uint32_t low, uint32_t high, uint32_t step, bool counts_up) {
    Operand first = slot_use(c, low), last = slot_use(c, high), stride = slot_use(c, step);
    Register count = register_take(c, false, NO_REGISTER);
    if (!counts_up && stride.kind == OPERAND_VALUE) {
        stride.value = -stride.value;
    } else if (!counts_up) {
        Register positive = register_take(c, false, NO_REGISTER);
        emit_integer(&c->as, SUBTRACT, positive, immediate(0), stride);
        stride = in_register(positive);
    }
    if (stride.kind != OPERAND_VALUE) guard(c, words_are(stride, GREATER, immediate(0)));
    emit_integer(&c->as, SUBTRACT, count, last, first);
    guard(c, words_are(in_register(count), AT_LEAST, immediate(0)));
    emit_floor_division(&c->as, false, count, in_register(count), stride);
    return count;
}

bool compile_for_prepare(Compiler *c) {
    uint32_t state = slot_a(c);
    bool has_unit_step = instruction_b(c->word) != 0;
    Value step = has_unit_step ? integer_value(1) : slot_peek(c, state + STEP);
    bool counts_up = step.as.integer > 0;
    if (slot_guard_tag(c, state) != TAG_INTEGER) return false;
    if (!has_unit_step) {
        if (slot_guard_tag(c, state + STEP) != TAG_INTEGER || step.as.bits << 1 == 0) return false;
        if (!slot_is_constant(c, state + STEP))
            guard(c, words_are(slot_use(c, state + STEP), counts_up ? GREATER : LESS, immediate(0)));
    }
    uint32_t last = find_last(c, state + LIMIT, counts_up);
    if (last == NO_SECOND) return false;
    uint32_t low = counts_up ? state : last, high = counts_up ? last : state;
    int64_t low_hint = slot_peek(c, low).as.integer, high_hint = slot_peek(c, high).as.integer;
    int64_t distance = integer_subtract(high_hint, low_hint);
    bool is_decided = slot_is_constant(c, low) && slot_is_constant(c, high), is_likely = low_hint <= high_hint;
    Test runs = words_are(slot_use(c, low), AT_MOST, slot_use(c, high));
    if (has_unit_step) {
        slot_move(c, state + LIMIT, last);
        slot_set_constant(c, state + STEP, step);
    } else {
        // Only a loop that runs can have its steps counted, so this is a guard, whose second form takes the other way.
        if (is_likely && distance < 0) return false;
        if (!is_decided) guard(c, is_likely ? runs : opposite(runs));
        is_decided = true;
        if (is_likely) {
            slot_set_register(c, state + LIMIT, TAG_INTEGER, count_steps(c, low, high, state + STEP, counts_up));
            slot_set_hint(c, state + LIMIT, integer_value(distance / llabs(step.as.integer)));
        }
    }
    mark_stable(c, state + STEP);
    mark_stable(c, state + LIMIT);
    slot_materialize(c, state);
    slot_move(c, state + VARIABLE, state);
    if (!is_decided) return branch(c, runs, (Expectation)is_likely, next_offset(c), jump_offset(c));
    go_to(c, is_likely ? next_offset(c) : jump_offset(c));
    return true;
}

static bool step_in_floats(Compiler *c, uint32_t state) {
    Value position = slot_peek(c, state), limit = slot_peek(c, state + LIMIT), step = slot_peek(c, state + STEP);
    if (slot_guard_tag(c, state + LIMIT) != TAG_FLOAT || slot_guard_tag(c, state + STEP) != TAG_FLOAT) return false;
    Operand amount = in_register(slot_register(c, state + STEP)), end = slot_use(c, state + LIMIT),
            old = slot_use(c, state);
    bool counts_up = step.as.number > 0;
    guard(c, (Test){immediate(0), counts_up ? FLOAT_LESS : FLOAT_NOT_LESS, amount, WORD});
    Register result = register_for_update(c, state, true);
    emit_float(&c->as, ADD, result, old, amount);
    slot_set_register(c, state, TAG_FLOAT, result);
    position.as.number += step.as.number;
    slot_set_hint(c, state, position);
    slot_move(c, state + VARIABLE, state);
    Test goes_on = {counts_up ? in_register(result) : end, FLOAT_AT_MOST, counts_up ? end : in_register(result), WORD};
    bool is_likely = counts_up ? position.as.number <= limit.as.number : limit.as.number <= position.as.number;
    return branch(c, goes_on, (Expectation)is_likely, jump_offset(c), next_offset(c));
}

// The state is stepped before the test, since it is dead if the loop ends.
bool compile_for_step(Compiler *c) {
    uint32_t state = slot_a(c);
    bool counts_up = instruction_opcode(c->word) == OP_FOR_UP;
    Value position = slot_peek(c, state), limit = slot_peek(c, state + LIMIT);
    Value step = counts_up ? integer_value(1) : slot_peek(c, state + STEP);
    if (slot_guard_tag(c, state) != TAG_INTEGER) return position.tag == TAG_FLOAT && step_in_floats(c, state);
    if (slot_guard_tag(c, state + LIMIT) != TAG_INTEGER) return false;
    if (!counts_up && slot_guard_tag(c, state + STEP) != TAG_INTEGER) return false;
    slot_use(c, state);
    Test goes_on = words_are(in_register(SCRATCH), LESS, slot_use(c, state + LIMIT));
    add_to(c, state, counts_up ? immediate(1) : slot_use(c, state + STEP),
           integer_add(position.as.integer, step.as.integer));
    if (!counts_up) {
        add_to(c, state + LIMIT, immediate(-1), integer_subtract(limit.as.integer, 1));
        goes_on = words_are(in_register(SCRATCH), NOT_EQUAL, immediate(0));
    }
    slot_move(c, state + VARIABLE, state);
    bool is_likely = counts_up ? position.as.integer < limit.as.integer : limit.as.integer != 0;
    return branch(c, goes_on, (Expectation)is_likely, jump_offset(c), next_offset(c));
}

// ---- Generic loops ----

// From the first variable.
enum { ITERATOR = -4, STATE = -3, CONTROL = -2, CLOSING = -1 };

// In a loop over `next`, the spare bytes of the control's slot hold the traversal's position, or this.
enum { UNKNOWN_POSITION = -1 };

static Operand position_of(uint32_t variables) {
    return offset_by(slot_memory(variables + CONTROL), offsetof(Value, aux));
}

void note_iteration_start(Compiler *c) {
    uint32_t variables = slot_a(c) - ITERATOR;
    Tag tag = slot_at(c, variables + CONTROL)->tag;
    Operand position = immediate(tag == TAG_NIL ? 0 : UNKNOWN_POSITION);
    if (tag == TAG_UNKNOWN) {
        emit_truth(&c->as, SCRATCH, has_tag(slot_memory(variables + CONTROL), TAG_NIL));
        emit_integer(&c->as, SUBTRACT, SCRATCH, in_register(SCRATCH), immediate(1));
        position = in_register(SCRATCH);
    }
    emit_store(&c->as, position_of(variables), position, FOUR_BYTES);
}

bool compile_iterate_prepare(Compiler *c) {
    if (slot_guard_tag(c, slot_a(c) - ITERATOR + CLOSING) > TAG_FALSE) return false;
    note_iteration_start(c);
    go_to(c, jump_offset(c));
    return true;
}

// The two shortcuts do the work of the ITERATE_LOOP that follows as well.
static uint32_t body_offset(const Compiler *c) {
    return (uint32_t)(c->context.at.offset + 1 + instruction_j(c->pc[1]));
}

static bool end_ipairs(Compiler *c, uint32_t table, uint32_t control, bool is_in_array) {
    if (!guard_lacks(c, table, META_INDEX)) return false;
    if (is_in_array) {
        guard(c, has_tag(reach_item(c, table, control, 0, true), TAG_NIL));
    } else {
        guard_past_items(c, table, control, 0);
    }
    go_to(c, c->context.at.offset + 2U);
    return true;
}

static bool compile_ipairs(Compiler *c, uint32_t variables) {
    uint32_t table = variables + STATE, control = variables + CONTROL;
    if (slot_guard_tag(c, control) != TAG_INTEGER) return false;
    const Table *hint = peek_table(c, table);
    uint64_t index = slot_peek(c, control).as.bits;
    bool is_in_array = index < hint->array_capacity;
    if (!is_in_array || value_is_nil(&hint->array[index]))
        return (is_in_array || !table_is_hash(c->vm, hint)) && end_ipairs(c, table, control, is_in_array);

    Operand item = reach_item(c, table, control, 0, index >= hint->length_hint);
    Tag tag = wanted_by(c->word) == 2 && c->attempt <= TYPED_ATTEMPTS ? hint->array[index].tag : TAG_UNKNOWN;
    guard(c, tag != TAG_UNKNOWN ? has_tag(item, tag) : opposite(has_tag(item, TAG_NIL)));
    if (wanted_by(c->word) == 2) {
        slot_load_early(c, variables + 1, item, tag);
        slot_set_hint(c, variables + 1, hint->array[index]);
    }
    add_to(c, control, immediate(1), (int64_t)index + 1);
    slot_move(c, variables, control);
    go_to(c, body_offset(c));
    return true;
}

static MACHINE_CALL bool step_next(const Vm *vm, const Table *table, Value *variables) {
    uint32_t position = table_next(vm, table, variables[CONTROL].aux, variables);
    variables[CONTROL].aux = position;
    value_copy(&variables[CONTROL], &variables[0]);
    return position != 0;
}

static bool compile_next(Compiler *c, uint32_t variables) {
    if (!c->has_live_registers) compiler_defer(c);
    if (c->live_stack[variables + CONTROL].aux == (uint32_t)UNKNOWN_POSITION) return false;
    guard(c, (Test){position_of(variables), NOT_EQUAL, immediate(UNKNOWN_POSITION), FOUR_BYTES});
    emit_move(&c->as, SCRATCH, slot_operand(c, variables + STATE));
    slot_set_in_memory(c, variables + CONTROL, TAG_UNKNOWN);
    CALL_PURE(c, step_next, in_register(VM), in_register(SCRATCH), slot_memory(variables));
    slot_set_in_memory(c, variables, TAG_UNKNOWN);
    slot_set_in_memory(c, variables + 1, TAG_UNKNOWN);
    Value entry[2];
    bool goes_on =
        table_next(c->vm, peek_table(c, variables + STATE), c->live_stack[variables + CONTROL].aux, entry) != 0;
    for (uint32_t index = 0; index < 2 && goes_on; index++) slot_set_hint(c, variables + index, entry[index]);
    return branch(c, (Test){in_register(SCRATCH), NOT_EQUAL, immediate(0), BYTE}, (Expectation)goes_on, body_offset(c),
                  c->context.at.offset + 2U);
}

bool compile_iterate_call(Compiler *c) {
    uint32_t variables = slot_a(c);
    if (slot_guard_tag(c, variables + ITERATOR) == TAG_BUILTIN && wanted_by(c->word) <= 2) {
        BuiltinKind kind = slot_guard_builtin(c, variables + ITERATOR)->kind;
        if (kind == BUILTIN_IPAIRS_STEP && slot_guard_tag(c, variables + STATE) == TAG_TABLE &&
            compile_ipairs(c, variables))
            return true;
        if (kind == BUILTIN_NEXT && slot_guard_tag(c, variables + STATE) == TAG_TABLE && compile_next(c, variables))
            return true;
    }
    for (uint32_t index = 0; index < 3; index++) slot_move(c, variables + index, variables + ITERATOR + index);
    return compile_call_of(c, variables, 2);
}

bool compile_iterate_loop(Compiler *c) {
    uint32_t variables = slot_a(c);
    bool is_known = slot_at(c, variables)->tag != TAG_UNKNOWN, goes_on = slot_likely_tag(c, variables) != TAG_NIL;
    slot_move(c, variables + CONTROL, variables);
    emit_store(&c->as, position_of(variables), immediate(UNKNOWN_POSITION), FOUR_BYTES);
    if (!is_known)
        return branch(c, opposite(has_tag(slot_memory(variables), TAG_NIL)), (Expectation)goes_on, jump_offset(c),
                      next_offset(c));
    go_to(c, goes_on ? jump_offset(c) : next_offset(c));
    return true;
}
