// What Lua's operators mean. See semantics.h.
#include "vm/execute/semantics.h"

#include "vm/execute/error.h"
#include "vm/execute/stack.h"
#include "vm/execute/type_error.h"
#include "vm/object/arithmetic.h"
#include "vm/object/index_cache.h"
#include "vm/object/table.h"

enum { MAX_CHAIN_LENGTH = 2000 };

const Value *semantics_index(lua_State *L, const Value **object, const Value *key) {
    const Vm *vm = L->vm;
    for (int step = 0; step <= MAX_CHAIN_LENGTH; step++) {
        bool is_table = (*object)->tag == TAG_TABLE;
        const Value *found = is_table ? table_get(vm, (*object)->as.table, key) : &nil_value;
        const Value *handler = value_is_nil(found) ? value_find_metamethod(vm, *object, META_INDEX) : NULL;
        if (handler == NULL) {
            if (!is_table) error_bad_operand(L, *object, "index");
            *object = found;
            return NULL;
        }
        if (value_is_function(handler)) return handler;
        *object = handler;
    }
    error_raise(L, "'__index' chain too long; possible loop");
}

static void assign_raw(lua_State *L, const Value *object, const Value *key, const Value *value, KeyOrigin origin) {
    // It may be held only by a weak metatable.
    Table *table = object->as.table;
    stack_push(L, object);
    if (key->tag == TAG_SHORT_STRING) {
        table_set_string(L, table, key->as.string, value, origin);
    } else {
        table_set(L, table, key, value);
    }
    L->top--;
}

const Value *semantics_assign(lua_State *L, const Value **object, const Value *key, const Value *value,
                              KeyOrigin origin) {
    const Vm *vm = L->vm;
    for (int step = 0; step <= MAX_CHAIN_LENGTH; step++) {
        const Value *handler = value_find_metamethod(vm, *object, META_NEW_INDEX);
        if ((*object)->tag != TAG_TABLE) {
            if (handler == NULL) error_bad_operand(L, *object, "index");
        } else if (handler == NULL || !value_is_nil(table_get(vm, (*object)->as.table, key))) {
            assign_raw(L, *object, key, value, origin);
            return NULL;
        }
        if (value_is_function(handler)) return handler;
        *object = handler;
    }
    error_raise(L, "'__newindex' chain too long; possible loop");
}

const Value *semantics_arithmetic(lua_State *L, int operation, const Value *left, const Value *right, Value *out) {
    if (value_is_number(left) && value_is_number(right)) {
        if (arithmetic_apply(operation, left, right, out)) return NULL;
        if (!operation_is_bitwise(operation)) error_bad_arithmetic(L, operation, left, right);
    }
    const Value *handler = values_find_metamethod(L->vm, left, right, (Metamethod)(META_ADD + operation));
    if (handler == NULL) error_bad_arithmetic(L, operation, left, right);
    return handler;
}

const Value *semantics_length(lua_State *L, const Value *operand, Value *out) {
    if (value_is_string(operand)) {
        value_set_integer(out, (int64_t)operand->as.string->length);
        return NULL;
    }
    const Value *handler = value_find_metamethod(L->vm, operand, META_LENGTH);
    if (handler != NULL) return handler;
    if (operand->tag != TAG_TABLE) error_bad_operand(L, operand, "get length of");
    value_set_integer(out, (int64_t)table_length(L->vm, operand->as.table));
    return NULL;
}

static const Value *compare_for_equality(const Vm *vm, Comparison *comparison) {
    const Value *left = comparison->left;
    const Value *right = comparison->right;
    comparison->result = value_raw_equal(left, right);
    if (comparison->result || left->tag != right->tag || (left->tag != TAG_TABLE && left->tag != TAG_USERDATA))
        return NULL;
    return values_find_metamethod(vm, left, right, META_EQUAL);
}

const Value *semantics_compare(lua_State *L, int operation, Comparison *comparison) {
    if (operation == LUA_OPEQ) return compare_for_equality(L->vm, comparison);
    const Value *left = comparison->left;
    const Value *right = comparison->right;
    bool is_strict = operation == LUA_OPLT;
    if (value_is_number(left) && value_is_number(right)) {
        comparison->result = is_strict ? number_less(left, right) : number_at_most(left, right);
        return NULL;
    }
    if (value_is_string(left) && value_is_string(right)) {
        int order = string_compare(left->as.string, right->as.string);
        comparison->result = is_strict ? order < 0 : order <= 0;
        return NULL;
    }
    comparison->result = false;
    const Value *handler = values_find_metamethod(L->vm, left, right, is_strict ? META_LESS : META_AT_MOST);
    if (handler == NULL && !is_strict) {
        // As in Lua 5.3, `a <= b` may be answered as `not (b < a)`.
        *comparison = (Comparison){right, left, true};
        handler = values_find_metamethod(L->vm, right, left, META_LESS);
    }
    if (handler == NULL) error_bad_comparison(L, left, right);
    return handler;
}
