// The C API: testing, reading and combining the values on the stack.
#include "vm/api/checks.h"
#include "vm/api/index.h"
#include "vm/execute/call.h"
#include "vm/execute/concat.h"
#include "vm/execute/entry.h"
#include "vm/execute/semantics.h"
#include "vm/execute/stack.h"
#include "vm/execute/trap.h"
#include "vm/object/arithmetic.h"
#include "vm/object/builtin.h"
#include "vm/object/requests.h"
#include "vm/object/table.h"
#include "vm/text/number.h"

#include <string.h>

int lua_type(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    return value == NO_VALUE ? LUA_TNONE : value_type(value);
}

const char *lua_typename(lua_State *L, int type) {
    CHECK_THAT(L, type >= LUA_TNONE && type < LUA_NUMTYPES, "%d is not a type", type);
    return type_name(type);
}

int lua_isnumber(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    Value number;
    return value_is_number(value) || value_to_number(value, &number);
}

int lua_isstring(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    return value_is_string(value) || value_is_number(value);
}

int lua_iscfunction(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    return value_is_function(value) && value->tag != TAG_LUA_CLOSURE;
}
int lua_isinteger(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    return index_to_value(L, index)->tag == TAG_INTEGER;
}

int lua_isuserdata(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    Tag tag = index_to_value(L, index)->tag;
    return tag == TAG_USERDATA || tag == TAG_LIGHT_USERDATA;
}

static NEVER_INLINE lua_Number convert_to_float(const Value *value, int *out_succeeded) {
    Value number;
    bool succeeded = value_to_number(value, &number);
    if (out_succeeded != NULL) *out_succeeded = succeeded;
    return succeeded ? number_as_float(&number) : 0;
}

lua_Number lua_tonumberx(lua_State *L, int index, int *out_succeeded) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    if (UNLIKELY(!value_is_number(value))) return convert_to_float(value, out_succeeded);
    if (out_succeeded != NULL) *out_succeeded = true;
    return number_as_float(value);
}

static NEVER_INLINE lua_Integer convert_to_integer(const Value *value, int *out_succeeded) {
    Value number;
    int64_t integer = 0;
    bool succeeded = value_to_number(value, &number) && number_to_integer(&number, &integer);
    if (out_succeeded != NULL) *out_succeeded = succeeded;
    return succeeded ? integer : 0;
}

lua_Integer lua_tointegerx(lua_State *L, int index, int *out_succeeded) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    if (UNLIKELY(value->tag != TAG_INTEGER)) return convert_to_integer(value, out_succeeded);
    if (out_succeeded != NULL) *out_succeeded = true;
    return value->as.integer;
}

int lua_toboolean(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    return !value_is_false(index_to_value(L, index));
}

static NEVER_INLINE const char *convert_to_text(lua_State *L, int index, size_t *out_length) {
    Value *value = index_to_value(L, index);
    const String *string = NULL;
    if (value_is_number(value)) {
        value_convert_to_string(L, value);
        index_barrier(L, index, value);
        barrier_thread(L);
        string = value->as.string;
        vm_safe_point(L);
    }
    if (out_length != NULL) *out_length = string != NULL ? string->length : 0;
    return string != NULL ? string->bytes : NULL;
}

const char *lua_tolstring(lua_State *L, int index, size_t *out_length) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    if (UNLIKELY(!value_is_string(value))) return convert_to_text(L, index, out_length);
    if (out_length != NULL) *out_length = value->as.string->length;
    return value->as.string->bytes;
}

lua_Unsigned lua_rawlen(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    if (value->tag == TAG_TABLE) return table_length(L->vm, value->as.table);
    if (value_is_string(value)) return value->as.string->length;
    return value->tag == TAG_USERDATA ? value->as.userdata->size : 0;
}

lua_CFunction lua_tocfunction(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    return value_c_function(index_to_value(L, index));
}

void *lua_touserdata(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    if (value->tag == TAG_USERDATA) return userdata_bytes(value->as.userdata);
    return value->tag == TAG_LIGHT_USERDATA ? value->as.pointer : NULL;
}

lua_State *lua_tothread(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    return value->tag == TAG_THREAD ? &value->as.thread->state : NULL;
}

const void *lua_topointer(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    switch (value->tag) {
    case TAG_USERDATA: return userdata_bytes(value->as.userdata);
    case TAG_THREAD: return &value->as.thread->state;
    case TAG_BUILTIN: return (Payload){.c_function = value->as.builtin->function}.pointer;
    case TAG_LIGHT_USERDATA:
    case TAG_C_FUNCTION: return value->as.pointer;
    default: return value_is_object(value) ? value->as.pointer : NULL;
    }
}

size_t lua_stringtonumber(lua_State *L, const char *text) {
    CHECK_PUSH(L, 1);
    size_t length = strlen(text);
    if (!number_parse(text, length, L->top)) return 0;
    L->top++;
    return length + 1;
}

void lua_arith(lua_State *L, int operation) {
    CHECK_THAT(L, operation >= LUA_OPADD && operation <= LUA_OPBNOT, "%d is not an operator", operation);
    int operand_count = operation >= LUA_OPUNM ? 1 : 2;
    CHECK_POP(L, operand_count);
    Value *left = L->top - operand_count;
    const Value *handler = semantics_arithmetic(L, operation, left, L->top - 1, left);
    if (handler != NULL) {
        call_metamethod_from_c(L, handler, left, L->top - 1, NULL);
        L->top--;
        value_copy(L->top - operand_count, L->top);
    }
    L->top -= operand_count - 1;
}

int lua_rawequal(lua_State *L, int left_index, int right_index) {
    CHECK_ACCEPTABLE(L, left_index);
    CHECK_ACCEPTABLE(L, right_index);
    const Value *left = index_to_value(L, left_index);
    const Value *right = index_to_value(L, right_index);
    return left != NO_VALUE && right != NO_VALUE && value_raw_equal(left, right);
}

int lua_compare(lua_State *L, int left_index, int right_index, int operation) {
    CHECK_ACCEPTABLE(L, left_index);
    CHECK_ACCEPTABLE(L, right_index);
    CHECK_THAT(L, operation >= LUA_OPEQ && operation <= LUA_OPLE, "%d is not a comparison", operation);
    Comparison comparison = {index_to_value(L, left_index), index_to_value(L, right_index), false};
    if (comparison.left == NO_VALUE || comparison.right == NO_VALUE) return false;
    const Value *handler = semantics_compare(L, operation, &comparison);
    if (handler == NULL) return comparison.result;
    call_metamethod_from_c(L, handler, comparison.left, comparison.right, NULL);
    return value_is_false(--L->top) == comparison.result;
}

void lua_len(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    CHECK_PUSH(L, 1);
    const Value *operand = index_to_value(L, index);
    const Value *handler = semantics_length(L, operand, L->top);
    if (handler == NULL) {
        L->top++;
    } else {
        call_metamethod_from_c(L, handler, operand, operand, NULL);
    }
}

void lua_concat(lua_State *L, int count) {
    CHECK_POP(L, count);
    CHECK_PUSH(L, 1 - count);
    barrier_thread(L);
    if (count == 0) stack_push_object(L, &string_create(L, "", 0)->header);
    while (count > 1) {
        Value *first = L->top - count;
        count = (int)concat_join(L, first, (uint32_t)count);
        L->top = first + count;
        if (count == 1) break;
        call_metamethod_from_c(L, concat_find_metamethod(L, L->top - 2), L->top - 2, L->top - 1, NULL);
        L->top -= 2;
        value_copy(L->top - 1, L->top + 1);
        count--;
    }
    vm_safe_point(L);
}
