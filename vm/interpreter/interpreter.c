// The interpreter loop. Each handler does its instruction's common cases, and leaves the rest to `general`.
//
// Hazards:
//   - `pc` and `base` live in registers. `L->base` is kept equal to `base`, but `L->pc` and `L->top` are stale unless a
//     handler has just set them. So a handler may not allocate, raise or call Lua code: it jumps to `general` first,
//     having changed nothing.
//   - After anything that can move the stack, `base` is read again. A running function's code never moves.
//   - The dispatch table is read afresh for every instruction. That is how other threads interrupt this one.
//   - A Lua frame's `L->top` matters only from an instruction that leaves an open list to the one that takes it.
#include "vm/interpreter/interpreter.h"

#include "vm/bytecode/marks.h"
#include "vm/execute/closing.h"
#include "vm/execute/concat.h"
#include "vm/execute/coroutine.h"
#include "vm/execute/entry.h"
#include "vm/execute/hooks.h"
#include "vm/execute/trap.h"
#include "vm/execute/unwind.h"
#include "vm/interpreter/field_access.h"
#include "vm/interpreter/operation.h"
#include "vm/object/arithmetic.h"
#include "vm/object/builtin.h"

#define RA register_at(base, instruction_a(word))
#define RB register_at(base, instruction_b(word))
#define RC register_at(base, instruction_c(word))
#define INLINE(index) instruction_word(pc, index)
#define CONSTANT (&(Value){.as = INLINE(1), .tag = (Tag)instruction_x(word)})
#define ITEM_KEY (&(Value){.as.integer = instruction_j(word), .tag = TAG_INTEGER})
#define CLOSURE (base[-1].as.lua_closure)
#define UPVALUE (CLOSURE->upvalues[instruction_b(word)])

// The index is the opcode together with its mark.
#define DISPATCH()                                                                      \
    do {                                                                                \
        word = *pc;                                                                     \
        goto *atomic_load_explicit(&vm->dispatch, memory_order_relaxed)[(uint8_t)word]; \
    } while (0)

#define NEXT(words)    \
    do {               \
        pc += (words); \
        DISPATCH();    \
    } while (0)

// Each way has a dispatch of its own, which keeps this a branch that the processor can predict past.
#define BRANCH(condition, words)                  \
    do {                                          \
        if (condition) NEXT(instruction_j(word)); \
        NEXT(words);                              \
    } while (0)

#define SET_AND_NEXT(setter, result, words) \
    do {                                    \
        setter(RA, result);                 \
        NEXT(words);                        \
    } while (0)

// Hands the instruction to one of the general operations.
#define DO_GENERALLY(operation) \
    do {                        \
        L->pc = pc;             \
        step = (operation);     \
        goto settle;            \
    } while (0)

// Copies what the second tier has found, if it has.
#define COPY_FOUND_AND_NEXT(search, words, otherwise) \
    do {                                              \
        const Value *found = (search);                \
        if (UNLIKELY(found == NULL)) goto otherwise;  \
        SET_AND_NEXT(value_copy, found, words);       \
    } while (0)

#define STORE_AND_NEXT(table, slot, words)   \
    do {                                     \
        store_register(vm, table, slot, RA); \
        NEXT(words);                         \
    } while (0)

// A call into libm lasts as long as dozens of instructions, so it takes its own sample instead of leaving that to the
// trap.
ALWAYS_INLINE double charge_here(lua_State *L, Instruction *pc, double result) {
    if (UNLIKELY(vm_requests(L->vm) & REQUEST_SAMPLE)) {
        L->pc = pc;
        vm_take_sample(L->vm, NULL);
    }
    return result;
}

// ---- Handlers that come in families ----

#define GET_FIELD_HANDLER(name, source, otherwise)                                                       \
    on_##name : {                                                                                        \
        const Value *object = (source);                                                                  \
        if (UNLIKELY(object->tag != TAG_TABLE))                                                          \
            COPY_FOUND_AND_NEXT(field_find_in_other(vm, object, INLINE(WORD_KEY).string), 3, otherwise); \
        const Table *table = object->as.table;                                                           \
        if (LIKELY(table->shape == instruction_shape(pc, WORD_SHAPE))) {                                 \
            const Value *field = register_at(table->fields, instruction_c(word));                        \
            if (LIKELY(!value_is_nil(field))) SET_AND_NEXT(value_copy, field, 3);                        \
            COPY_FOUND_AND_NEXT(field_find_absent(vm, table, INLINE(WORD_KEY).string), 3, otherwise);    \
        }                                                                                                \
        COPY_FOUND_AND_NEXT(field_find_uncached(L, vm, pc, table), 3, otherwise);                        \
    }

#define SET_FIELD_HANDLER(name, source, otherwise)                                                                   \
    on_##name : {                                                                                                    \
        const Value *object = (source);                                                                              \
        if (UNLIKELY(object->tag != TAG_TABLE)) goto otherwise;                                                      \
        Table *table = object->as.table;                                                                             \
        if (LIKELY(table->shape == instruction_shape(pc, WORD_SHAPE))) {                                             \
            Value *field = register_at(table->fields, instruction_c(word));                                          \
            if (UNLIKELY(value_is_nil(field)) &&                                                                     \
                !(table_takes_new_field(vm, table) && budget_try_refill(table, field, INLINE(WORD_KEY).string, RA))) \
                goto otherwise;                                                                                      \
            STORE_AND_NEXT(table, field, 4);                                                                         \
        }                                                                                                            \
        Shape *next = instruction_shape(pc, WORD_NEXT_SHAPE);                                                        \
        if (next != NULL && next->parent == table->shape) {                                                          \
            if (UNLIKELY(next->count > table->field_capacity || barrier_guards(vm, &table->header) ||                \
                         !table_takes_new_field(vm, table)))                                                         \
                goto otherwise;                                                                                      \
            if (!value_is_nil(RA) && UNLIKELY(!budget_try_append(table, next, INLINE(WORD_KEY).string)))             \
                goto otherwise;                                                                                      \
            table->shape = next;                                                                                     \
            field_initialize(&table->fields[next->count - 1], RA);                                                   \
            NEXT(4);                                                                                                 \
        }                                                                                                            \
        Value *field = field_find_for_store(L, pc, table, RA);                                                       \
        if (field == NULL) goto otherwise;                                                                           \
        STORE_AND_NEXT(table, field, 4);                                                                             \
    }

#define FLOAT_ADD(left, right) ((left) + (right))
#define FLOAT_SUBTRACT(left, right) ((left) - (right))
// Lua 5.4 subtracts an integer constant by adding its negation, so there -0.0 - 0 is 0.0.
#define FLOAT_ADD_NEGATED(left, right) (UNLIKELY((right) == 0) ? (left) + 0.0 : (left) - (right))
#define FLOAT_MULTIPLY(left, right) ((left) * (right))
#define FLOAT_DIVIDE(left, right) ((left) / (right))
#define FLOAT_FLOOR_DIVIDE(left, right) floor((left) / (right))
#define FLOAT_POWER(left, right) charge_here(L, pc, float_power(left, right))
#define FLOAT_MODULO(left, right) charge_here(L, pc, float_modulo(left, right))
#define INTEGER_AND(left, right) ((left) & (right))
#define INTEGER_OR(left, right) ((left) | (right))
#define INTEGER_XOR(left, right) ((left) ^ (right))
#define INTEGER_SHIFT_LEFT(left, right) ((int64_t)((uint64_t)(left) << (right)))
#define INTEGER_SHIFT_RIGHT(left, right) ((int64_t)((uint64_t)(left) >> (right)))
#define ANY_INTEGER(integer) true
#define POSITIVE_INTEGER(integer) ((integer) > 0)

// The end of a handler whose operands are not both integers, or whose result is a float in any case.
#define FINISH_IN_FLOATS(on_floats, left, right)                                                    \
    do {                                                                                            \
        if (LIKELY((left)->tag == TAG_FLOAT && (right)->tag == TAG_FLOAT))                          \
            SET_AND_NEXT(value_set_float, on_floats((left)->as.number, (right)->as.number), 1);     \
        if (UNLIKELY(!value_is_number(left) || !value_is_number(right))) goto compute_generally;    \
        SET_AND_NEXT(value_set_float, on_floats(number_as_float(left), number_as_float(right)), 1); \
    } while (0)

#define ARITHMETIC_HANDLER(name, accepts_right, on_integers, on_floats)                           \
    on_##name : {                                                                                 \
        const Value *left = RB;                                                                   \
        const Value *right = RC;                                                                  \
        if (LIKELY(left->tag == TAG_INTEGER && right->tag == TAG_INTEGER)) {                      \
            if (UNLIKELY(!accepts_right(right->as.integer))) goto compute_generally;              \
            SET_AND_NEXT(value_set_integer, on_integers(left->as.integer, right->as.integer), 1); \
        }                                                                                         \
        FINISH_IN_FLOATS(on_floats, left, right);                                                 \
    }

#define FLOAT_HANDLER(name, on_floats)            \
    on_##name : {                                 \
        const Value *left = RB;                   \
        const Value *right = RC;                  \
        FINISH_IN_FLOATS(on_floats, left, right); \
    }

#define BITWISE_HANDLER(name, on_integers)                                                           \
    on_##name : {                                                                                    \
        const Value *left = RB;                                                                      \
        const Value *right = RC;                                                                     \
        if (UNLIKELY(left->tag != TAG_INTEGER || right->tag != TAG_INTEGER)) goto compute_generally; \
        SET_AND_NEXT(value_set_integer, on_integers(left->as.integer, right->as.integer), 1);        \
    }

// `order` puts the register's number and the constant in the order of the source.
#define CONSTANT_LAST(operation, number, constant) operation(number, constant)
#define CONSTANT_FIRST(operation, number, constant) operation(constant, number)

#define INTEGER_CONSTANT_HANDLER(name, order, on_integers, on_floats)                                       \
    on_##name : {                                                                                           \
        const Value *operand = RB;                                                                          \
        if (LIKELY(operand->tag == TAG_INTEGER))                                                            \
            SET_AND_NEXT(value_set_integer, order(on_integers, operand->as.integer, INLINE(1).integer), 2); \
        if (UNLIKELY(operand->tag != TAG_FLOAT)) goto compute_generally;                                    \
        SET_AND_NEXT(value_set_float, order(on_floats, operand->as.number, (double)INLINE(1).integer), 2);  \
    }

#define FLOAT_CONSTANT_HANDLER(name, order, on_floats, field)                                      \
    on_##name : {                                                                                  \
        const Value *operand = RB;                                                                 \
        double constant = (double)INLINE(1).field;                                                 \
        if (LIKELY(operand->tag == TAG_FLOAT))                                                     \
            SET_AND_NEXT(value_set_float, order(on_floats, operand->as.number, constant), 2);      \
        if (UNLIKELY(operand->tag != TAG_INTEGER)) goto compute_generally;                         \
        SET_AND_NEXT(value_set_float, order(on_floats, (double)operand->as.integer, constant), 2); \
    }

#define BITWISE_CONSTANT_HANDLER(name, on_integers)                                              \
    on_##name : {                                                                                \
        const Value *operand = RB;                                                               \
        if (UNLIKELY(operand->tag != TAG_INTEGER)) goto compute_generally;                       \
        SET_AND_NEXT(value_set_integer, on_integers(operand->as.integer, INLINE(1).integer), 2); \
    }

// Each test has two handlers, which jump when it comes out as `sense`.
#define BOTH_SENSES(HANDLER, name, ...) HANDLER(IF_##name, true, __VA_ARGS__) HANDLER(UNLESS_##name, false, __VA_ARGS__)

#define ORDER_HANDLER(name, sense, relation, on_mixed)                                 \
    on_##name : {                                                                      \
        const Value *left = RA;                                                        \
        const Value *right = RB;                                                       \
        if (LIKELY(left->tag == TAG_INTEGER && right->tag == TAG_INTEGER))             \
            BRANCH((left->as.integer relation right->as.integer) == (sense), 1);       \
        if (LIKELY(left->tag == TAG_FLOAT && right->tag == TAG_FLOAT))                 \
            BRANCH((left->as.number relation right->as.number) == (sense), 1);         \
        if (!value_is_number(left) || !value_is_number(right)) goto compare_generally; \
        BRANCH(on_mixed(left, right) == (sense), 1);                                   \
    }

#define INTEGER_ORDER_HANDLER(name, sense, relation)                                   \
    on_##name : {                                                                      \
        const Value *operand = RA;                                                     \
        if (LIKELY(operand->tag == TAG_INTEGER))                                       \
            BRANCH((operand->as.integer relation INLINE(1).integer) == (sense), 2);    \
        if (UNLIKELY(operand->tag != TAG_FLOAT)) goto compare_generally;               \
        BRANCH((operand->as.number relation(double) INLINE(1).integer) == (sense), 2); \
    }

#define FLOAT_ORDER_HANDLER(name, sense, relation)                                                                    \
    on_##name : {                                                                                                     \
        const Value *operand = RA;                                                                                    \
        if (LIKELY(operand->tag == TAG_FLOAT)) BRANCH((operand->as.number relation INLINE(1).number) == (sense), 2);  \
        if (UNLIKELY(operand->tag != TAG_INTEGER || !is_exact_as_float(operand->as.integer))) goto compare_generally; \
        BRANCH(((double)operand->as.integer relation INLINE(1).number) == (sense), 2);                                \
    }

#define EQUAL_HANDLER(name, sense, words)                                                                     \
    on_##name : {                                                                                             \
        const Value *left = RA;                                                                               \
        const Value *right = RB;                                                                              \
        Tag tag = left->tag;                                                                                  \
        if (tag != right->tag) {                                                                              \
            if (UNLIKELY(tag + right->tag == TAG_INTEGER + TAG_FLOAT))                                        \
                BRANCH(value_raw_equal(left, right) == (sense), words);                                       \
            BRANCH(!(sense), words);                                                                          \
        }                                                                                                     \
        if (LIKELY(COMPARED_BY_BITS >> tag & 1)) BRANCH((left->as.bits == right->as.bits) == (sense), words); \
        if (tag == TAG_TABLE) {                                                                               \
            if (left->as.table == right->as.table) BRANCH(sense, words);                                      \
            if (UNLIKELY(may_define_equality(vm, left->as.table, right->as.table))) goto compare_generally;   \
            BRANCH(!(sense), words);                                                                          \
        }                                                                                                     \
        if (tag == TAG_USERDATA) goto compare_generally;                                                      \
        BRANCH(value_raw_equal(left, right) == (sense), words);                                               \
    }

#define TEST_HANDLER(name, sense, test, words) \
    on_##name : {                              \
        const Value *operand = RA;             \
        BRANCH((test) == (sense), words);      \
    }

enum {
    COMPARED_BY_BITS = 1 << TAG_INTEGER | 1 << TAG_LIGHT_USERDATA | 1 << TAG_C_FUNCTION | 1 << TAG_BUILTIN |
                       1 << TAG_SHORT_STRING | 1 << TAG_LUA_CLOSURE | 1 << TAG_C_CLOSURE | 1 << TAG_THREAD,
};

// A generic loop's hidden registers, counted from its first variable.
enum { LOOP_ITERATOR = -4, LOOP_STATE = -3, LOOP_CONTROL = -2, LOOP_CLOSING = -1 };

// In a loop over `next`, the control's `aux` is the traversal's position, or this.
static const uint32_t unknown_position = UINT32_MAX;

ALWAYS_INLINE bool is_exact_as_float(int64_t integer) {
    return (uint64_t)integer + ((uint64_t)1 << 53) <= (uint64_t)1 << 54;
}

ALWAYS_INLINE bool equals_integer(const Value *value, int64_t integer) {
    if (LIKELY(value->tag == TAG_INTEGER)) return value->as.integer == integer;
    return value->tag == TAG_FLOAT && value->as.number == (double)integer;
}

ALWAYS_INLINE bool may_define_equality(const Vm *vm, const Table *left, const Table *right) {
    return metatable_find(vm, left->metatable, META_EQUAL) != NULL ||
           (right->metatable != left->metatable && metatable_find(vm, right->metatable, META_EQUAL) != NULL);
}

ALWAYS_INLINE void store_register(Vm *vm, Table *table, Value *slot, const Value *source) {
    Value value;
    value_copy(&value, source);
    value_copy(slot, &value);
    barrier_value(vm, &table->header, &value);
}

// Returns the array slot at `index`, from 0, if a value may simply be written there.
ALWAYS_INLINE Value *writable_item(const Vm *vm, Table *table, uint64_t index) {
    if (UNLIKELY(!table_reach_item(table, index))) return NULL;
    Value *slot = &table->array[index];
    if (slot == NULL) UNREACHABLE();
    return LIKELY(table->metatable == NULL) || !value_is_nil(slot) || table_takes_new_value(vm, table) ? slot : NULL;
}

// Returns the node that the global's instruction at `pc` has cached, if it is the right one and has a value.
ALWAYS_INLINE Value *cached_global(const Vm *vm, const Value *environment, const Instruction *pc, Instruction word) {
    if (UNLIKELY(environment->tag != TAG_TABLE || !table_is_hash(vm, environment->as.table))) return NULL;
    Node *node = &environment->as.table->nodes[instruction_c(word) & environment->as.table->node_mask];
    bool is_hit =
        node->key.bits == pc[WORD_KEY] && node->value.key_tag == TAG_SHORT_STRING && !value_is_nil(&node->value);
    return LIKELY(is_hit) ? &node->value : NULL;
}

ALWAYS_INLINE bool has_open_upvalues(const lua_State *L, const Value *level) {
    return L->open_upvalues != NULL && L->open_upvalues->location >= level;
}

ALWAYS_INLINE bool is_builtin(const Value *value, BuiltinKind kind) {
    return value->tag == TAG_BUILTIN && value->as.builtin->kind == kind;
}

ALWAYS_INLINE int32_t wanted_results(Instruction word) {
    return (int32_t)instruction_c(word) - 1;
}

// Answers `select(selector, ...)` in the slot of `select`, without copying the arguments out first.
ALWAYS_INLINE Value *try_select(Value *slot, const Value *varargs, int32_t count, int32_t wanted) {
    const Value *selector = slot + 1;
    if (selector->tag == TAG_SHORT_STRING && selector->as.string->bytes[0] == '#') {
        value_set_integer(slot, count);
        return results_move(slot, slot, 1, wanted);
    }
    if (selector->tag != TAG_INTEGER || selector->as.integer < 1 || wanted < 0) return NULL;
    int32_t skipped = selector->as.integer <= count ? (int32_t)selector->as.integer - 1 : count;
    return results_move(slot, varargs + skipped, count - skipped, wanted);
}

#define IS_CALL_OR_RETURN(opcode) ((opcode) == OP_ITERATE_CALL || ((opcode) >= OP_CALL && (opcode) <= OP_RETURN_OPEN))
#define AS_PLAIN_LABEL(name, a, b, c, x, words) &&on_##name,
#define AS_CALLS_LABEL(name, a, b, c, x, words) IS_CALL_OR_RETURN(OP_##name) ? &&general : &&on_##name,
#define AS_TRAP_LABEL(name, a, b, c, x, words) &&trap,
#define AS_MARKED_LABEL(name, a, b, c, x, words) &&marked_##name,
#define DISPATCH_TABLE(unmarked, marked) \
    { OPCODE_LIST(unmarked)[INSTRUCTION_MARK] = OPCODE_LIST(marked) }

// Each opcode has its own, so that a counter costs no second dispatch.
#define AS_MARKED_HANDLER(name, a, b, c, x, words)           \
    marked_##name : {                                        \
        uint64_t *mark = marks_word(CLOSURE->prototype, pc); \
        if (UNLIKELY(*mark & MARK_BREAKPOINT)) goto trap;    \
        ++*mark;                                             \
        goto on_##name;                                      \
    }

// With the native-code tier on, calls and jumps first pass a handler that counts heat.
#define IS_CALL(opcode) ((opcode) >= OP_CALL && (opcode) <= OP_TAIL_CALL_OPEN)
#define MAY_LOOP(opcode, c) ((c) == OPERAND_JUMP || (opcode) == OP_JUMP_FAR || (opcode) == OP_ITERATE_CALL)
#define AS_HEATING_LABEL(name, a, b, c, x, words) \
    IS_CALL(OP_##name) || MAY_LOOP(OP_##name, OPERAND_##c) ? &&heat_##name : &&on_##name,
#define AS_HEATING_MARKED_LABEL(name, a, b, c, x, words) \
    IS_CALL(OP_##name) || MAY_LOOP(OP_##name, OPERAND_##c) ? &&heat_marked : &&marked_##name,
#define AS_HEATING_CALLS_LABEL(name, a, b, c, x, words)   \
    IS_CALL(OP_##name)                 ? &&heat_generally \
    : IS_CALL_OR_RETURN(OP_##name)     ? &&general        \
    : MAY_LOOP(OP_##name, OPERAND_##c) ? &&heat_##name    \
                                       : &&on_##name,
#define AS_HEATING_HANDLER(name, a, b, c, x, words)                                                       \
    heat_##name : if (IS_CALL(OP_##name) && heats_callee(vm, RA)) goto call_machine_code;                 \
    if (MAY_LOOP(OP_##name, OPERAND_##c) && heats_loop(vm, OP_##name, word, base)) goto run_machine_code; \
    goto on_##name;

ALWAYS_INLINE bool heats_callee(const Vm *vm, const Value *callee) {
    return callee->tag == TAG_LUA_CLOSURE && UNLIKELY(interpreter_add_heat(vm, callee->as.lua_closure->prototype, 1));
}

ALWAYS_INLINE bool heats_loop(const Vm *vm, Opcode opcode, Instruction word, const Value *base) {
    bool goes_back = opcode == OP_JUMP_FAR || opcode == OP_ITERATE_CALL || instruction_j(word) <= 0;
    return goes_back && UNLIKELY(interpreter_add_heat(vm, CLOSURE->prototype, 1));
}

// Labels have addresses only inside their function, so with `out_tables` set it just reports them.
// NOLINTNEXTLINE(readability-function-size,readability-function-cognitive-complexity)
static NEVER_INLINE Step interpret(lua_State *L, const DispatchTables **out_tables) {
    static const void *const plain_labels[] = DISPATCH_TABLE(AS_PLAIN_LABEL, AS_MARKED_LABEL);
    static const void *const calls_labels[] = DISPATCH_TABLE(AS_CALLS_LABEL, AS_TRAP_LABEL);
    static const void *const trap_labels[] = DISPATCH_TABLE(AS_TRAP_LABEL, AS_TRAP_LABEL);
    static const void *const heating_labels[] = DISPATCH_TABLE(AS_HEATING_LABEL, AS_HEATING_MARKED_LABEL);
    static const void *const heating_calls_labels[] = DISPATCH_TABLE(AS_HEATING_CALLS_LABEL, AS_TRAP_LABEL);
    static const DispatchTables tables[] = {{plain_labels, calls_labels, trap_labels},
                                            {heating_labels, heating_calls_labels, trap_labels}};
    if (UNLIKELY(out_tables != NULL)) {
        *out_tables = tables;
        return STEP_EXIT;
    }

    Vm *const vm = L->vm;
    Value *base = L->base;
    Instruction *pc = L->pc;
    Instruction word = 0;
    // What the handlers that share an ending pass to it.
    Step step = STEP_RUN;
    Value *slot = NULL; // the function being called, or the first value being returned
    int32_t count = 0;  // of arguments or results
    DISPATCH();

    // clang-format off
general:
    L->pc = pc;
    step = operation_execute(L);
settle:
    if (step != STEP_RUN && (step = entry_follow_steps(vm, step)) != STEP_RUN) return step;
    resume:
    L = vm->running;
    base = L->base;
    pc = L->pc;
    DISPATCH();

trap:
    if (instruction_is_marked(word) || !hooks_try_skip_trap(L, pc)) {
        L->pc = pc;
        if (UNLIKELY(!trap_run(L))) DO_GENERALLY(coroutine_yield_now(L));
        base = L->base;
        word = *pc;
    }
    goto *(hooks_need_general_calls(L) ? calls_labels : plain_labels)[instruction_opcode(word)];

    // ---- Moves and constants ----

on_MOVE: SET_AND_NEXT(value_copy, RB, 1);
on_LOAD_INTEGER: SET_AND_NEXT(value_set_integer, instruction_j(word), 1);
on_GET_UPVALUE: SET_AND_NEXT(value_copy, UPVALUE->location, 1);

on_LOAD_NILS: {
    Value *first = RA;
    uint32_t left = instruction_b(word);
    do value_set_nil(first++); while (--left > 0);
    NEXT(1);
}

on_LOAD_PRIMITIVE:
    RA->tag = (Tag)instruction_x(word);
    NEXT(1);

on_LOAD_CONSTANT:
    RA->as = INLINE(1);
    RA->tag = (Tag)instruction_x(word);
    NEXT(2);

on_LOAD_CONSTANT_AGAIN: {
    const Instruction *holder = pc - instruction_c(word);
    RA->as = instruction_word(holder, 1);
    RA->tag = (Tag)instruction_x(*holder);
    NEXT(1);
}

on_LOAD_FALSE_JUMP: SET_AND_NEXT(value_set_boolean, false, instruction_j(word));

on_SET_UPVALUE: {
    Upvalue *upvalue = UPVALUE;
    Value value;
    value_copy(&value, RA);
    value_copy(upvalue->location, &value);
    barrier_value(vm, &upvalue->header, &value);
    NEXT(1);
}

    // ---- Indexing ----

on_GET_GLOBAL: {
    const Value *environment = UPVALUE->location;
    const Value *global = cached_global(vm, environment, pc, word);
    if (LIKELY(global != NULL)) SET_AND_NEXT(value_copy, global, 2);
    COPY_FOUND_AND_NEXT(global_find_uncached(vm, pc, environment), 2, get_upvalue_field_generally);
}

on_SET_GLOBAL: {
    const Value *environment = UPVALUE->location;
    Value *global = cached_global(vm, environment, pc, word);
    if (UNLIKELY(global == NULL || INLINE(WORD_KEY).string->header.extra != 0)) {
        global = global_find_for_store(vm, pc, environment, RA);
        if (global == NULL) goto set_upvalue_field_generally;
    }
    STORE_AND_NEXT(environment->as.table, global, 2);
}

    GET_FIELD_HANDLER(GET_FIELD, RB, get_field_generally)
    GET_FIELD_HANDLER(GET_UPVALUE_FIELD, UPVALUE->location, get_upvalue_field_generally)
    SET_FIELD_HANDLER(SET_FIELD, RB, set_field_generally)
    SET_FIELD_HANDLER(SET_UPVALUE_FIELD, UPVALUE->location, set_upvalue_field_generally)

get_field_generally: DO_GENERALLY(operation_get_field(L, RB));
get_upvalue_field_generally: DO_GENERALLY(operation_get_field(L, UPVALUE->location));
set_field_generally: DO_GENERALLY(operation_set_field(L, RB));
set_upvalue_field_generally: DO_GENERALLY(operation_set_field(L, UPVALUE->location));
get_index_generally: DO_GENERALLY(operation_get(L, RB, RC));

on_GET_METHOD: {
    const Value *object = RB;
    value_copy(RA + 1, object);
    if (UNLIKELY(object->tag != TAG_TABLE)) {
        Table *strings = vm->type_metatables[LUA_TSTRING];
        if (value_is_string(object) && strings != NULL) {
            const Value *method = index_cache_find(vm, strings, INLINE(WORD_KEY).string);
            if (LIKELY(method != NULL && method != &nil_value)) SET_AND_NEXT(value_copy, method, 3);
        }
        COPY_FOUND_AND_NEXT(field_find_in_other(vm, RB, INLINE(WORD_KEY).string), 3, get_field_generally);
    }
    const Table *table = object->as.table;
    if (LIKELY(table->shape == instruction_shape(pc, WORD_SHAPE) && table->metatable != NULL))
        COPY_FOUND_AND_NEXT(index_cache_find(vm, table->metatable, INLINE(WORD_KEY).string), 3, get_field_generally);
    COPY_FOUND_AND_NEXT(method_find_uncached(L, vm, pc, table), 3, get_field_generally);
}

on_GET_INDEX: {
    const Value *object = RB;
    const Value *key = RC;
    if (LIKELY(object->tag == TAG_TABLE)) {
        Table *table = object->as.table;
        if (LIKELY(key->tag == TAG_INTEGER)) {
            uint64_t index = key->as.bits - 1;
            if (LIKELY(table_reach_item(table, index)) &&
                (LIKELY(!value_is_nil(&table->array[index])) || table->metatable == NULL))
                SET_AND_NEXT(value_copy, &table->array[index], 1);
        } else if (key->tag == TAG_SHORT_STRING) {
            const Value *field = table_find_string(vm, table, key->as.string);
            if (field != NULL && !value_is_nil(field)) SET_AND_NEXT(value_copy, field, 1);
            if (table->metatable == NULL) SET_AND_NEXT(value_copy, &nil_value, 1);
        }
    }
    COPY_FOUND_AND_NEXT(index_find(vm, RB, RC), 1, get_index_generally);
}

on_GET_ITEM: {
    const Value *object = RB;
    uint32_t index = (uint32_t)instruction_j(word) - 1;
    if (LIKELY(object->tag == TAG_TABLE)) {
        Table *table = object->as.table;
        if (LIKELY(index < table->length_hint && !value_is_nil(&table->array[index])))
            SET_AND_NEXT(value_copy, &table->array[index], 1);
        const Value *item = table_get_integer(vm, table, (int64_t)index + 1);
        if (table->metatable == NULL || !value_is_nil(item)) SET_AND_NEXT(value_copy, item, 1);
    }
    DO_GENERALLY(operation_get(L, RB, ITEM_KEY));
}

on_SET_INDEX: {
    const Value *object = RB;
    const Value *key = RC;
    if (LIKELY(object->tag == TAG_TABLE)) {
        Value *item = LIKELY(key->tag == TAG_INTEGER) ? writable_item(vm, object->as.table, key->as.bits - 1) : NULL;
        if (LIKELY(item != NULL)) STORE_AND_NEXT(object->as.table, item, 1);
        item = index_find_for_store(vm, object->as.table, key, RA);
        if (item != NULL) STORE_AND_NEXT(RB->as.table, item, 1);
    }
    DO_GENERALLY(operation_set(L, RB, RC, RA));
}

on_SET_INDEX_CONSTANT: {
    const Value *object = RB;
    const Value *key = RC;
    Value *item = NULL;
    if (LIKELY(object->tag == TAG_TABLE)) {
        if (LIKELY(key->tag == TAG_INTEGER)) item = writable_item(vm, object->as.table, key->as.bits - 1);
        if (UNLIKELY(item == NULL)) item = index_find_for_store(vm, object->as.table, key, CONSTANT);
    }
    if (UNLIKELY(item == NULL)) DO_GENERALLY(operation_set(L, RB, RC, CONSTANT));
    item->as = INLINE(1);
    item->tag = (Tag)instruction_x(word);
    NEXT(2);
}

on_SET_ITEM: {
    const Value *object = RB;
    if (LIKELY(object->tag == TAG_TABLE)) {
        Value *item = writable_item(vm, object->as.table, (uint32_t)instruction_j(word) - 1);
        if (LIKELY(item != NULL)) STORE_AND_NEXT(object->as.table, item, 1);
        item = index_find_for_store(vm, object->as.table, ITEM_KEY, RA);
        if (item != NULL) STORE_AND_NEXT(RB->as.table, item, 1);
    }
    DO_GENERALLY(operation_set(L, RB, ITEM_KEY, RA));
}

    // ---- Constructors ----

on_NEW_TABLE: {
    if (UNLIKELY(site_is_due(vm, word))) goto general;
    Object *cell = heap_try_new_object(vm, TAG_TABLE, table_bytes(site_slot_count(word)));
    if (UNLIKELY(cell == NULL)) goto general;
    Table *table = table_initialize(vm, cell, site_slot_count(word));
    table->node_budget = (uint16_t)round_up_to_power_of_two(instruction_c(word));
    SET_AND_NEXT(value_set_table, table, 1);
}

on_NEW_RECORD: {
    if (UNLIKELY(site_is_due(vm, word))) goto general;
    Object *cell = heap_try_new_object(vm, TAG_TABLE, table_bytes(site_slot_count(word)));
    if (UNLIKELY(cell == NULL)) goto general;
    Table *table = table_initialize(vm, cell, site_slot_count(word));
    table_fill_record(table, instruction_shape(pc, 1), RA, instruction_b(word));
    SET_AND_NEXT(value_set_table, table, 2);
}

on_NEW_ARRAY: {
    Object *cell = heap_try_new_object(vm, TAG_TABLE, table_bytes(instruction_b(word)));
    if (UNLIKELY(cell == NULL)) goto general;
    Table *table = table_initialize(vm, cell, instruction_b(word));
    table_fill_array(table, RA, instruction_b(word));
    SET_AND_NEXT(value_set_table, table, 1);
}

on_CLOSURE:
    L->pc = pc;
    lua_closure_instantiate(L, CLOSURE->prototype->children[instruction_j(word)], RA);
    vm_poll_sample(vm);
    NEXT(1);

on_NEW_LARGE_TABLE:
on_INIT_FIELD:
on_INIT_FIELD_CONSTANT:
on_INIT_FIELD_AGAIN:
on_INIT_FIELD_CONSTANT_AGAIN:
on_INIT_FIELD_BOTH_AGAIN:
on_SET_LIST:
on_MARK_TO_CLOSE:
    goto general;

    // ---- Operators ----

    ARITHMETIC_HANDLER(ADD, ANY_INTEGER, integer_add, float_add_variables)
    ARITHMETIC_HANDLER(SUBTRACT, ANY_INTEGER, integer_subtract, FLOAT_SUBTRACT)
    ARITHMETIC_HANDLER(MULTIPLY, ANY_INTEGER, integer_multiply, float_multiply_variables)
    ARITHMETIC_HANDLER(MODULO, POSITIVE_INTEGER, integer_modulo_positive, FLOAT_MODULO)
    ARITHMETIC_HANDLER(FLOOR_DIVIDE, POSITIVE_INTEGER, integer_floor_divide_positive, FLOAT_FLOOR_DIVIDE)
    FLOAT_HANDLER(POWER, FLOAT_POWER)
    FLOAT_HANDLER(DIVIDE, FLOAT_DIVIDE)
    BITWISE_HANDLER(BIT_AND, INTEGER_AND)
    BITWISE_HANDLER(BIT_OR, INTEGER_OR)
    BITWISE_HANDLER(BIT_XOR, INTEGER_XOR)
    BITWISE_HANDLER(SHIFT_LEFT, integer_shift_left)
    BITWISE_HANDLER(SHIFT_RIGHT, integer_shift_right)

    INTEGER_CONSTANT_HANDLER(ADD_INTEGER, CONSTANT_LAST, integer_add, FLOAT_ADD)
    INTEGER_CONSTANT_HANDLER(SUBTRACT_INTEGER, CONSTANT_LAST, integer_subtract, FLOAT_ADD_NEGATED)
    INTEGER_CONSTANT_HANDLER(MULTIPLY_INTEGER, CONSTANT_LAST, integer_multiply, FLOAT_MULTIPLY)
    INTEGER_CONSTANT_HANDLER(MODULO_INTEGER, CONSTANT_LAST, integer_modulo_positive, FLOAT_MODULO)
    INTEGER_CONSTANT_HANDLER(FLOOR_DIVIDE_INTEGER, CONSTANT_LAST, integer_floor_divide_positive, FLOAT_FLOOR_DIVIDE)
    INTEGER_CONSTANT_HANDLER(INTEGER_SUBTRACT, CONSTANT_FIRST, integer_subtract, FLOAT_SUBTRACT)
    FLOAT_CONSTANT_HANDLER(POWER_INTEGER, CONSTANT_LAST, FLOAT_POWER, integer)
    FLOAT_CONSTANT_HANDLER(DIVIDE_INTEGER, CONSTANT_LAST, FLOAT_DIVIDE, integer)
    FLOAT_CONSTANT_HANDLER(INTEGER_DIVIDE, CONSTANT_FIRST, FLOAT_DIVIDE, integer)
    FLOAT_CONSTANT_HANDLER(ADD_FLOAT, CONSTANT_LAST, FLOAT_ADD, number)
    FLOAT_CONSTANT_HANDLER(SUBTRACT_FLOAT, CONSTANT_LAST, FLOAT_SUBTRACT, number)
    FLOAT_CONSTANT_HANDLER(MULTIPLY_FLOAT, CONSTANT_LAST, FLOAT_MULTIPLY, number)
    FLOAT_CONSTANT_HANDLER(DIVIDE_FLOAT, CONSTANT_LAST, FLOAT_DIVIDE, number)
    FLOAT_CONSTANT_HANDLER(FLOAT_SUBTRACT, CONSTANT_FIRST, FLOAT_SUBTRACT, number)
    FLOAT_CONSTANT_HANDLER(FLOAT_DIVIDE, CONSTANT_FIRST, FLOAT_DIVIDE, number)
    BITWISE_CONSTANT_HANDLER(BIT_AND_INTEGER, INTEGER_AND)
    BITWISE_CONSTANT_HANDLER(BIT_OR_INTEGER, INTEGER_OR)
    BITWISE_CONSTANT_HANDLER(BIT_XOR_INTEGER, INTEGER_XOR)
    BITWISE_CONSTANT_HANDLER(SHIFT_LEFT_INTEGER, INTEGER_SHIFT_LEFT)
    BITWISE_CONSTANT_HANDLER(SHIFT_RIGHT_INTEGER, INTEGER_SHIFT_RIGHT)

compute_generally: DO_GENERALLY(operation_arithmetic(L));
compare_generally: DO_GENERALLY(operation_compare(L));

on_NEGATE:
    if (RB->tag == TAG_FLOAT) SET_AND_NEXT(value_set_float, -RB->as.number, 1);
    if (UNLIKELY(RB->tag != TAG_INTEGER)) goto general;
    SET_AND_NEXT(value_set_integer, integer_subtract(0, RB->as.integer), 1);

on_BIT_NOT:
    if (UNLIKELY(RB->tag != TAG_INTEGER)) goto general;
    SET_AND_NEXT(value_set_integer, ~RB->as.integer, 1);

on_NOT: SET_AND_NEXT(value_set_boolean, value_is_false(RB), 1);

on_LENGTH: {
    const Value *operand = RB;
    if (LIKELY(operand->tag == TAG_TABLE)) {
        if (UNLIKELY(metatable_find(vm, operand->as.table->metatable, META_LENGTH) != NULL)) goto general;
        SET_AND_NEXT(value_set_integer, (int64_t)table_length(vm, operand->as.table), 1);
    }
    if (UNLIKELY(!value_is_string(operand))) goto general;
    SET_AND_NEXT(value_set_integer, (int64_t)operand->as.string->length, 1);
}

on_CONCAT: DO_GENERALLY(operation_concat(L, instruction_c(word)));

    // ---- Jumps ----

on_JUMP_FAR: NEXT(instruction_word(pc, 1).integer);
on_JUMP: NEXT(instruction_j(word));
on_IF: BRANCH(!value_is_false(RA), 1);
on_UNLESS: BRANCH(value_is_false(RA), 1);

on_IF_MOVE:
    if (value_is_false(RB)) NEXT(1);
    SET_AND_NEXT(value_copy, RB, instruction_j(word));

on_UNLESS_MOVE:
    if (!value_is_false(RB)) NEXT(1);
    SET_AND_NEXT(value_copy, RB, instruction_j(word));

    BOTH_SENSES(EQUAL_HANDLER, EQUAL, 1)
    BOTH_SENSES(ORDER_HANDLER, LESS, <, number_less)
    BOTH_SENSES(ORDER_HANDLER, AT_MOST, <=, number_at_most)
    BOTH_SENSES(TEST_HANDLER, PRIMITIVE, operand->tag == instruction_b(word), 1)
    BOTH_SENSES(TEST_HANDLER, STRING, operand->as.bits == pc[1] && operand->tag == TAG_SHORT_STRING, 2)
    BOTH_SENSES(TEST_HANDLER, EQUAL_INTEGER, equals_integer(operand, INLINE(1).integer), 2)
    BOTH_SENSES(INTEGER_ORDER_HANDLER, LESS_INTEGER, <)
    BOTH_SENSES(INTEGER_ORDER_HANDLER, AT_MOST_INTEGER, <=)
    BOTH_SENSES(INTEGER_ORDER_HANDLER, GREATER_INTEGER, >)
    BOTH_SENSES(INTEGER_ORDER_HANDLER, AT_LEAST_INTEGER, >=)
    BOTH_SENSES(FLOAT_ORDER_HANDLER, LESS_FLOAT, <)
    BOTH_SENSES(FLOAT_ORDER_HANDLER, AT_MOST_FLOAT, <=)
    BOTH_SENSES(FLOAT_ORDER_HANDLER, GREATER_FLOAT, >)
    BOTH_SENSES(FLOAT_ORDER_HANDLER, AT_LEAST_FLOAT, >=)

    // ---- Numeric loops; operation_for.c describes their state ----

on_FOR_PREPARE: {
    Value *state = RA;
    if (UNLIKELY(state[0].tag != TAG_INTEGER || state[1].tag != TAG_INTEGER)) goto general;
    int64_t start = state[0].as.integer;
    if (LIKELY(instruction_b(word) != 0)) {
        if (start > state[1].as.integer) NEXT(instruction_j(word));
        value_set_integer(&state[2], 1);
    } else {
        if (state[2].tag != TAG_INTEGER || state[2].as.integer != -1) goto general;
        if (start < state[1].as.integer) NEXT(instruction_j(word));
        state[1].as.integer = integer_subtract(start, state[1].as.integer);
    }
    value_set_integer(&state[3], start);
    NEXT(1);
}

on_FOR_UP: {
    Value *state = RA;
    if (UNLIKELY(state[0].tag != TAG_INTEGER)) goto step_in_floats;
    int64_t position = state[0].as.integer;
    if (UNLIKELY(position >= state[1].as.integer)) NEXT(1);
    state[0].as.integer = position + 1;
    value_set_integer(&state[3], position + 1);
    NEXT(instruction_j(word));
}

on_FOR_STEP: {
    Value *state = RA;
    if (UNLIKELY(state[0].tag != TAG_INTEGER)) goto step_in_floats;
    if (UNLIKELY(state[1].as.bits == 0)) NEXT(1);
    value_set_integer(&state[1], integer_subtract(state[1].as.integer, 1));
    int64_t position = integer_add(state[0].as.integer, state[2].as.integer);
    state[0].as.integer = position;
    value_set_integer(&state[3], position);
    NEXT(instruction_j(word));
}

step_in_floats: {
    Value *state = RA;
    double position = state[0].as.number + state[2].as.number;
    if (!(state[2].as.number > 0 ? position <= state[1].as.number : state[1].as.number <= position)) NEXT(1);
    value_set_float(&state[0], position);
    value_set_float(&state[3], position);
    NEXT(instruction_j(word));
}

    // ---- Generic loops ----

on_ITERATE_PREPARE: {
    Value *variables = RA - LOOP_ITERATOR;
    variables[LOOP_CONTROL].aux = value_is_nil(&variables[LOOP_CONTROL]) ? 0 : unknown_position;
    if (UNLIKELY(!value_is_false(&variables[LOOP_CLOSING]))) goto general;
    NEXT(instruction_j(word));
}

on_ITERATE_CALL: {
    Value *variables = RA;
    Value *control = &variables[LOOP_CONTROL];
    if (variables[LOOP_ITERATOR].tag == TAG_BUILTIN && variables[LOOP_STATE].tag == TAG_TABLE &&
        LIKELY(wanted_results(word) <= 2)) {
        // These two do the work of the ITERATE_LOOP that follows as well.
        BuiltinKind kind = variables[LOOP_ITERATOR].as.builtin->kind;
        Table *table = variables[LOOP_STATE].as.table;
        if (kind == BUILTIN_IPAIRS_STEP && control->tag == TAG_INTEGER) {
            uint64_t index = control->as.bits;
            if (LIKELY(table_reach_item(table, index) && !value_is_nil(&table->array[index]))) {
                control->as.bits = index + 1;
                value_set_integer(&variables[0], (int64_t)index + 1);
                value_copy(&variables[1], &table->array[index]);
                NEXT(1 + instruction_j(pc[1]));
            }
            if ((index < table->array_capacity || !table_is_hash(vm, table)) &&
                metatable_find(vm, table->metatable, META_INDEX) == NULL)
                NEXT(2);
        } else if (kind == BUILTIN_NEXT && LIKELY(control->aux != unknown_position)) {
            uint32_t position = table_next(vm, table, control->aux, variables);
            if (UNLIKELY(position == 0)) NEXT(2);
            control->aux = position;
            value_copy(control, &variables[0]);
            NEXT(1 + instruction_j(pc[1]));
        }
    }
    value_copy(&variables[0], &variables[LOOP_ITERATOR]);
    value_copy(&variables[1], &variables[LOOP_STATE]);
    value_copy(&variables[2], control);
    slot = variables;
    count = 2;
    goto call;
}

on_ITERATE_LOOP: {
    Value *variables = RA;
    if (UNLIKELY(value_is_nil(variables))) NEXT(1);
    value_copy(&variables[LOOP_CONTROL], variables);
    variables[LOOP_CONTROL].aux = unknown_position;
    NEXT(instruction_j(word));
}

on_CLOSE:
    if (UNLIKELY(L->last_to_close != 0)) goto general;
    if (has_open_upvalues(L, RA)) upvalues_close(L, RA);
    NEXT(1);

    // ---- Calls ----

on_CALL_OPEN:
    slot = RA;
    count = (int32_t)(L->top - slot) - 1;
    if (UNLIKELY(count > MAX_REGISTERS)) goto call_generally;
    goto call;

on_CALL:
    slot = RA;
    count = (int32_t)instruction_b(word);
call:
    if (LIKELY(slot->tag == TAG_LUA_CLOSURE)) {
        const LuaClosure *closure = slot->as.lua_closure;
        if (UNLIKELY(register_at(slot, closure->frame_bytes) >= L->stack_limit || VM_IS_STRESSED(vm, STRESS_STACK)))
            goto call_generally;
        if (UNLIKELY(count < closure->plain_arguments)) goto adjust_arguments;
        slot->link = link_from_pc(pc) | TAG_LUA_CLOSURE;
        L->base = base = slot + 1;
        pc = closure->prototype->code;
        DISPATCH();
    }
call_c: {
    lua_CFunction function = NULL;
    if (LIKELY(slot->tag == TAG_BUILTIN)) {
        const Builtin *builtin = slot->as.builtin;
        if (builtin->leaf != NULL && (!builtin->leaf_is_partial || (uint32_t)wanted_results(*pc) <= 1) &&
            LIKELY(builtin->leaf(L, slot, (uint32_t)count))) {
            if (UNLIKELY(vm_requests(vm) & REQUEST_SAMPLE)) {
                L->pc = pc;
                vm_take_sample(vm, builtin);
            }
            if (UNLIKELY(wanted_results(*pc) != 1)) L->top = results_move(slot, slot, 1, wanted_results(*pc));
            NEXT(1);
        }
        if (builtin->kind >= BUILTIN_PCALL) {
            if (builtin->kind == BUILTIN_YIELD) goto yield;
            if (builtin->kind == BUILTIN_RESUME) goto resume_coroutine;
            if (unwind_try_pcall(L, pc, slot, count)) goto resume;
            goto call_generally;
        }
        function = builtin->function;
    } else if (slot->tag == TAG_C_FUNCTION) {
        function = slot->as.c_function;
    } else if (slot->tag == TAG_C_CLOSURE) {
        if (slot->as.c_closure->is_coroutine_wrapper) goto resume_coroutine;
        function = slot->as.c_closure->function;
    } else {
        goto call_generally;
    }
    Value *top = slot + 1 + count;
    if (UNLIKELY(L->stack_limit - top < LUA_MINSTACK || VM_IS_STRESSED(vm, STRESS_STACK))) goto call_generally;
    slot->link = link_from_pc(pc) | slot->tag;
    L->base = slot + 1;
    L->top = top;
    vm_note_function(vm, function);
    step = API_IS_CHECKED ? call_c_function(L, function) : function(L);
    if (UNLIKELY((vm_requests(vm) | L->last_to_close) != 0 || L != vm->running)) {
        thread_restore(L);
        goto settle;
    }
    word = *pc;
    slot = L->base - 1;
    L->base = base = (Value *)((char *)slot - instruction_a(word));
    if (LIKELY(step == 1 && wanted_results(word) == 1)) {
        value_copy(slot, L->top - 1);
    } else {
        L->top = results_move(slot, L->top - step, step, wanted_results(word));
    }
    NEXT(1);
}

yield:
    if (LIKELY(coroutine_try_yield(L, pc, slot, count))) goto resume;
    goto call_generally;

resume_coroutine:
    if (LIKELY(coroutine_try_resume(L, pc, slot, count))) goto resume;
    goto call_generally;

adjust_arguments: {
    const LuaClosure *closure = slot->as.lua_closure;
    const Prototype *prototype = closure->prototype;
    for (; count < prototype->parameter_count; count++) value_set_nil(&slot[1 + count]);
    Value *top = slot + 1 + count;
    if (prototype->is_vararg && UNLIKELY(register_at(top, closure->frame_bytes) >= L->stack_limit)) goto call_generally;
    slot->link = link_from_pc(pc) | TAG_LUA_CLOSURE;
    L->base = base = prototype->is_vararg ? frame_skip_varargs(slot, top) : slot + 1;
    pc = prototype->code;
    DISPATCH();
}

call_generally:
    L->pc = pc;
    L->top = slot + 1 + count;
    if (instruction_opcode(*pc) == OP_TAIL_CALL || instruction_opcode(*pc) == OP_TAIL_CALL_OPEN) {
        step = call_begin_tail(L, slot);
    } else {
        step = call_begin(L, slot, link_from_pc(pc));
    }
    goto settle;

on_TAIL_CALL_OPEN:
    slot = RA;
    count = (int32_t)(L->top - slot) - 1;
    if (UNLIKELY(count > MAX_REGISTERS)) goto call_generally;
    goto tail_call;

on_TAIL_CALL:
    slot = RA;
    count = (int32_t)instruction_b(word);
tail_call: {
    if (slot->tag != TAG_LUA_CLOSURE) goto call_c;
    LuaClosure *closure = slot->as.lua_closure;
    bool is_vararg = closure->plain_arguments == VARARG_FUNCTION;
    if (UNLIKELY(register_at(is_vararg ? slot + count + MAX_REGISTERS : base, closure->frame_bytes) > L->stack_limit))
        goto call_generally;
    if (UNLIKELY(instruction_x(word) != 0)) upvalues_close(L, base);
    if (UNLIKELY(base[-1].link & LINK_IS_SPECIAL)) {
        if (UNLIKELY(link_kind(frame_origin(base)->link) == LINK_WATCHED || frame_is_watched_chunk(vm, base))) goto call_generally;
        L->base = base = frame_origin(base) + 1;
    }
    base[-1].as.lua_closure = closure;
    base[-1].link |= LINK_IS_TAIL;
    if (LIKELY(!is_vararg)) {
        results_move(base, slot + 1, count, closure->plain_arguments);
    } else {
        int32_t kept = count > closure->prototype->parameter_count ? count : closure->prototype->parameter_count;
        L->base = base = frame_skip_varargs(base - 1, results_move(base, slot + 1, count, kept));
    }
    pc = closure->prototype->code;
    DISPATCH();
}

on_VARARG: {
    Value *first = RA;
    int32_t available = frame_vararg_count(base);
    const Value *varargs = base - 1 - available;
    if (wanted_results(word) < 0) {
        Instruction next_word = pc[1];
        bool feeds_select = instruction_opcode(next_word) == OP_CALL_OPEN && !instruction_is_marked(next_word) &&
                            instruction_a(next_word) + 2 * REGISTER_SCALE == instruction_a(word) &&
                            is_builtin(first - 2, BUILTIN_SELECT);
        Value *end = feeds_select ? try_select(first - 2, varargs, available, wanted_results(next_word)) : NULL;
        if (end != NULL) {
            L->top = end;
            NEXT(2);
        }
        if (UNLIKELY(L->stack_limit - first < available)) goto general;
    }
    L->top = results_move(first, varargs, available, wanted_results(word));
    NEXT(1);
}

    // ---- Returns ----

on_RETURN_ONE: {
    Link link = base[-1].link;
    Value *result = base - 1;
    slot = RA;
    count = 1;
    if (UNLIKELY(link & LINK_IS_SPECIAL)) {
        if (link_kind(link) != LINK_FROM_C) goto return_specially;
        value_copy(result, slot);
        L->top = base;
        L->base = base - link_distance(link);
        return STEP_EXIT;
    }
    value_copy(result, slot);
    pc = link_pc(link);
    word = *pc;
    L->base = base = (Value *)((char *)result - instruction_a(word));
    if (UNLIKELY(wanted_results(word) != 1)) L->top = results_move(result, result, 1, wanted_results(word));
    NEXT(1);
}

on_RETURN_NONE: {
    Link link = base[-1].link;
    slot = base + instruction_c(word);
    count = 0;
    if (UNLIKELY(link & LINK_IS_SPECIAL)) goto return_specially;
    Value *result = base - 1;
    pc = link_pc(link);
    word = *pc;
    L->base = base = (Value *)((char *)result - instruction_a(word));
    if (UNLIKELY(wanted_results(word) != 0)) L->top = results_move(result, result, 0, wanted_results(word));
    NEXT(1);
}

on_RETURN_OPEN:
    slot = RA;
    count = (int32_t)(L->top - slot);
    goto close_and_return;

on_RETURN:
    slot = RA;
    count = (int32_t)instruction_b(word);
close_and_return:
    if (instruction_x(word) != 0) {
        if (UNLIKELY(closing_is_pending(L, base))) goto general;
        if (has_open_upvalues(L, base)) upvalues_close(L, base);
    }
return_specially: {
    if (frame_is_watched_chunk(vm, base)) {
        L->top = slot + count;
        DO_GENERALLY(call_return(L, count));
    }
    Value *origin = frame_origin(base);
    Link link = origin->link;
    if (link & LINK_IS_SPECIAL) {
        LinkKind kind = link_kind(link);
        Value *caller = origin + 1 - link_distance(link);
        if (kind == LINK_FROM_C) {
            L->base = caller;
            L->top = results_move(origin, slot, count, LUA_MULTRET);
            return STEP_EXIT;
        }
        if (kind == LINK_METAMETHOD && link_status(link) != FINISH_GENERALLY) {
            L->base = base = caller;
            pc = origin[-1].as.pc;
            word = *pc;
            if (link_status(link) == FINISH_BY_STORING) value_copy(RA, count > 0 ? slot : &nil_value);
            NEXT(instruction_length(word));
        }
        if (kind != LINK_PCALL || (caller[-1].link & LINK_IS_SPECIAL)) {
            L->top = slot + count;
            DO_GENERALLY(call_return(L, count));
        }
        // The pcall returns too, with true in front.
        L->pcall_depth--;
        origin = caller - 1;
        link = origin->link;
        value_set_boolean(origin, true);
        pc = link_pc(link);
        word = *pc;
        L->base = base = (Value *)((char *)origin - instruction_a(word));
        if (wanted_results(word) != 0) L->top = results_move(origin + 1, slot, count, wanted_results(word) - 1);
        NEXT(1);
    }
    pc = link_pc(link);
    word = *pc;
    L->base = base = (Value *)((char *)origin - instruction_a(word));
    L->top = results_move(origin, slot, count, wanted_results(word));
    NEXT(1);
}

    OPCODE_LIST(AS_MARKED_HANDLER)

    // ---- Handing over to machine code ----

    OPCODE_LIST(AS_HEATING_HANDLER)

heat_marked:
    if (!IS_CALL(instruction_opcode(word))) {
        if (heats_loop(vm, instruction_opcode(word), word, base)) goto run_machine_code;
    } else if (!(*marks_word(CLOSURE->prototype, pc) & MARK_BREAKPOINT) && heats_callee(vm, RA)) {
        ++*marks_word(CLOSURE->prototype, pc);
        goto call_machine_code;
    }
    goto *plain_labels[(uint8_t)word];

heat_generally:
    if (!heats_callee(vm, RA)) goto general;
call_machine_code:
    L->pc = pc;
    step = operation_execute(L);
    if (step != STEP_RUN || L != vm->running) goto settle;
    pc = L->pc;
run_machine_code: {
    L->pc = pc;
    step = vm->upcalls.run_machine_code(L);
    if (step != STEP_RUN) return step;
    // The next instruction may be one that the machine code has declined, so it must not be handed back.
    L = vm->running;
    base = L->base;
    pc = L->pc;
    word = *pc;
    DispatchTable table = atomic_load_explicit(&vm->dispatch, memory_order_relaxed);
    goto *(table == heating_labels ? plain_labels : table == heating_calls_labels ? calls_labels : table)[(uint8_t)word];
}
    // clang-format on
}

Step interpreter_enter(lua_State *L) {
    return interpret(L, NULL);
}

const DispatchTables *interpreter_dispatch_tables(bool counts_heat) {
    const DispatchTables *tables = NULL;
    interpret(NULL, &tables);
    return &tables[counts_heat];
}
