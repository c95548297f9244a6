// Generates reads of fields, and assignments of every kind.
#include "vm/compiler/generate.h"

static Place generate_indexed_place(Emitter *emitter, const Expression *table, const Expression *key,
                                    uint32_t *scratch) {
    Place place = {.load = OP_GET_INDEX, .store = OP_SET_INDEX};
    if (expression_is_immediate(key) && key->as.integer >= 1) {
        place = (Place){.load = OP_GET_ITEM, .store = OP_SET_ITEM, .key_index = (uint32_t)key->as.integer};
        place.holder = generate_operand(emitter, table, scratch);
    } else if (table->kind == EXPRESSION_UPVALUE && !table->is_parenthesized) {
        // As in lua5.4, a key whose evaluation assigns to the upvalue indexes the new table.
        place.key_index = generate_operand(emitter, key, scratch);
        place.holder = generate_operand(emitter, table, scratch);
    } else {
        place.holder = generate_operand(emitter, table, scratch);
        place.key_index = generate_operand(emitter, key, scratch);
    }
    return place;
}

Place generate_place(Emitter *emitter, const Expression *expression, const Expression *left, uint32_t *scratch) {
    switch (expression->kind) {
    case EXPRESSION_REGISTER: return (Place){.load = OP_MOVE, .store = OP_MOVE, .holder = expression->index};
    case EXPRESSION_UPVALUE:
        return (Place){.load = OP_GET_UPVALUE, .store = OP_SET_UPVALUE, .holder = expression->index};
    default: break;
    }
    assert(left != NULL);
    if (expression->kind == EXPRESSION_INDEX) return generate_indexed_place(emitter, left, expression->right, scratch);
    String *key = expression->key;
    if (key->header.tag == TAG_LONG_STRING) {
        Expression constant = string_expression(key, expression->line);
        return generate_indexed_place(emitter, left, &constant, scratch);
    }
    if (left->kind != EXPRESSION_UPVALUE || left->is_parenthesized)
        return (Place){OP_GET_FIELD, OP_SET_FIELD, generate_operand(emitter, left, scratch), .key = key};
    if (expression->is_global) return (Place){OP_GET_GLOBAL, OP_SET_GLOBAL, left->index, .key = key};
    return (Place){OP_GET_UPVALUE_FIELD, OP_SET_UPVALUE_FIELD, left->index, .key = key};
}

// Loads and stores have their operands alike: the value in A, then the table and the key.
static void emit_access(Emitter *emitter, Opcode opcode, const Place *place, uint32_t value, int32_t line) {
    switch (place->load) {
    case OP_GET_INDEX: emit(emitter, line, make_rrr(opcode, value, place->holder, place->key_index)); break;
    case OP_GET_ITEM:
        emit(emitter, line, instruction_with_j(make_rr(opcode, value, place->holder), (int32_t)place->key_index));
        break;
    case OP_GET_FIELD:
        emit_with_constant(emitter, line, make_rr(opcode, value, place->holder), (Payload){.string = place->key});
        break;
    default:
        emit_with_constant(emitter, line, make_rnn(opcode, value, place->holder, 0), (Payload){.string = place->key});
    }
}

void generate_load(Emitter *emitter, const Place *place, uint32_t target, int32_t line) {
    emit_access(emitter, place->load, place, target, line);
}

void generate_store(Emitter *emitter, const Place *place, const Expression *expression, uint32_t scratch,
                    int32_t line) {
    if (place->store == OP_MOVE) {
        generate_value(emitter, expression, place->holder, scratch);
    } else if (place->store == OP_SET_INDEX && expression->kind == EXPRESSION_CONSTANT &&
               !expression_is_string(expression)) {
        Instruction word = make_rrr(OP_SET_INDEX_CONSTANT, 0, place->holder, place->key_index);
        emit_with_constant(emitter, line, with_x(word, expression->tag), expression->as);
    } else {
        emit_access(emitter, place->store, place, generate_operand(emitter, expression, &scratch), line);
    }
}

static bool is_assigned(const Expression *targets, ExpressionKind kind, uint32_t index) {
    for (; targets != NULL; targets = targets->next)
        if (targets->kind == kind && targets->index == index) return true;
    return false;
}

static uint32_t generate_copy(Emitter *emitter, ExpressionKind kind, uint32_t index, uint32_t *scratch, int32_t line) {
    generate_value(emitter, &(Expression){.kind = kind, .line = line, .index = index}, *scratch, *scratch);
    return (*scratch)++;
}

// Stores go from right to left, so a place must not read its table or key from a variable among the `later` targets.
static void copy_operands_if_assigned(Emitter *emitter, Place *place, const Expression *later, uint32_t *scratch,
                                      int32_t line) {
    if (place->load == OP_MOVE || place->load == OP_GET_UPVALUE) return;
    bool is_in_upvalue = place->load == OP_GET_GLOBAL || place->load == OP_GET_UPVALUE_FIELD;
    ExpressionKind kind = is_in_upvalue ? EXPRESSION_UPVALUE : EXPRESSION_REGISTER;
    if (is_assigned(later, kind, place->holder)) {
        place->holder = generate_copy(emitter, kind, place->holder, scratch, line);
        if (is_in_upvalue) *place = (Place){OP_GET_FIELD, OP_SET_FIELD, place->holder, .key = place->key};
    }
    if (place->load == OP_GET_INDEX && is_assigned(later, EXPRESSION_REGISTER, place->key_index))
        place->key_index = generate_copy(emitter, EXPRESSION_REGISTER, place->key_index, scratch, line);
}

static Place generate_target(Emitter *emitter, const Expression *target, uint32_t *scratch) {
    return generate_place(emitter, target, expression_is_step(target) ? target->left : NULL, scratch);
}

// The parser counts every target as a level of nesting, which bounds their number.
static NEVER_INLINE void generate_multiple_assignment(Emitter *emitter, const Expression *targets,
                                                      const Expression *values, uint32_t scratch, int32_t line) {
    Place places[MAX_C_DEPTH];
    uint32_t count = 0;
    for (const Expression *target = targets; target != NULL; target = target->next, count++) {
        places[count] = generate_target(emitter, target, &scratch);
        copy_operands_if_assigned(emitter, &places[count], target->next, &scratch, target->line);
    }
    uint32_t value_count = 0;
    for (const Expression *value = values; value != NULL; value = value->next) value_count++;

    uint32_t top = scratch;
    if (value_count == count) {
        // The last value goes straight to its place.
        for (; values->next != NULL; values = values->next, top++) generate_value(emitter, values, top, top);
        generate_store(emitter, &places[--count], values, top, line);
    } else {
        generate_adjusted_list(emitter, values, scratch, count, line);
        top += count;
    }
    while (count-- > 0) {
        Expression value = register_expression(scratch + count, line);
        generate_store(emitter, &places[count], &value, top, line);
    }
}

void generate_assignment(Emitter *emitter, const Expression *targets, const Expression *values, uint32_t scratch,
                         int32_t line) {
    if (targets->next != NULL || values->next != NULL) {
        generate_multiple_assignment(emitter, targets, values, scratch, line);
        return;
    }
    Place place = generate_target(emitter, targets, &scratch);
    generate_store(emitter, &place, values, scratch, line);
}
