// The C API: rearranging the stack, and pushing values.
#include "vm/execute/stack.h"
#include "vm/api/checks.h"
#include "vm/api/index.h"
#include "vm/execute/closing.h"
#include "vm/execute/string_format.h"
#include "vm/execute/trap.h"
#include "vm/object/builtin.h"
#include "vm/object/requests.h"
#include "vm/object/table.h"

#include <stdlib.h>

int lua_absindex(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    return index > 0 || index <= LUA_REGISTRYINDEX ? index : (int)(L->top - L->base) + index + 1;
}

int lua_gettop(lua_State *L) {
    return (int)(L->top - L->base);
}

static NEVER_INLINE void close_down_to(lua_State *L, const Value *top) {
    uint32_t offset = stack_offset(L, top);
    closing_close_from_c(L, offset);
    L->top = L->stack + offset;
}

void lua_settop(lua_State *L, int index) {
    if (index < 0) CHECK_VALUES(L, -(index + 1));
    CHECK_PUSH(L, index < 0 ? 0 : index - lua_gettop(L));
    Value *top = index >= 0 ? L->base + index : L->top + index + 1;
    if (UNLIKELY(closing_is_pending(L, top))) {
        close_down_to(L, top);
        return;
    }
    for (Value *slot = L->top; slot < top; slot++) value_set_nil(slot);
    L->top = top;
}

void lua_toclose(lua_State *L, int index) {
    CHECK_SLOT(L, index);
    CHECK_THAT(L, !closing_is_pending(L, index_to_slot(L, index)), "index %d is not above the last to-be-closed slot",
               index);
    closing_mark(L, index_to_slot(L, index));
}

// Nil and false may have been marked, but are not listed.
static bool is_last_to_close(const lua_State *L, const Value *slot) {
    return !closing_is_pending(L, slot + 1) && (value_is_false(slot) || closing_is_pending(L, slot));
}

void lua_closeslot(lua_State *L, int index) {
    CHECK_SLOT(L, index);
    CHECK_THAT(L, is_last_to_close(L, index_to_slot(L, index)), "index %d is not the last to-be-closed slot", index);
    uint32_t offset = stack_offset(L, index_to_slot(L, index));
    closing_close_from_c(L, offset);
    value_set_nil(L->stack + offset);
}

void lua_pushvalue(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    CHECK_PUSH(L, 1);
    stack_push(L, index_to_value(L, index));
    if (UNLIKELY(index < LUA_REGISTRYINDEX)) barrier_thread(L);
}

void lua_rotate(lua_State *L, int index, int count) {
    CHECK_SLOT(L, index);
    CHECK_THAT(L, llabs(count) <= L->top - index_to_slot(L, index), "%d is more than the values from index %d up",
               count, index);
    Value *first = index_to_slot(L, index);
    Value *last = L->top - 1;
    Value held;
    // lua_insert and lua_remove are nearly all of its use.
    if (count == 1) {
        value_copy(&held, last);
        for (; last > first; last--) value_copy(last, last - 1);
        value_copy(first, &held);
    } else if (count == -1) {
        value_copy(&held, first);
        for (; first < last; first++) value_copy(first, first + 1);
        value_copy(last, &held);
    } else {
        Value *new_first = count >= 0 ? L->top - count : first - count;
        stack_reverse(first, new_first - 1);
        stack_reverse(new_first, last);
        stack_reverse(first, last);
    }
}

void lua_copy(lua_State *L, int from, int to) {
    CHECK_ACCEPTABLE(L, from);
    CHECK_VALID(L, to);
    Value *target = index_to_value(L, to);
    value_copy(target, index_to_value(L, from));
    index_barrier(L, to, target);
    if (UNLIKELY(from < LUA_REGISTRYINDEX)) barrier_thread(L);
}

int lua_checkstack(lua_State *L, int count) {
    CHECK_THAT(L, count >= 0, "the count %d is negative", count);
    if (count < 0) count = 0;
    if (L->stack_limit - L->top < count && !stack_try_ensure(L, (size_t)count)) return false;
    if (L->top - L->base + count > LUA_MINSTACK) stack_reserve(L, (uint32_t)count);
    if (API_IS_CHECKED) api_grant_room(L, count);
    return true;
}

void lua_xmove(lua_State *from, lua_State *to, int count) {
    if (from == to) return;
    CHECK_SAME_STATE(from, to);
    CHECK_POP(from, count);
    CHECK_PUSH(to, count);
    from->top -= count;
    for (int index = 0; index < count; index++) stack_push(to, &from->top[index]);
    barrier_thread(to);
}

void lua_pushnil(lua_State *L) {
    CHECK_PUSH(L, 1);
    value_set_nil(L->top++);
}
void lua_pushnumber(lua_State *L, lua_Number number) {
    CHECK_PUSH(L, 1);
    value_set_float(L->top++, number);
}
void lua_pushinteger(lua_State *L, lua_Integer integer) {
    CHECK_PUSH(L, 1);
    value_set_integer(L->top++, integer);
}
void lua_pushboolean(lua_State *L, int truth) {
    CHECK_PUSH(L, 1);
    value_set_boolean(L->top++, truth != 0);
}

void lua_pushlightuserdata(lua_State *L, void *pointer) {
    CHECK_PUSH(L, 1);
    stack_push(L, &(Value){.as.pointer = pointer, .tag = TAG_LIGHT_USERDATA});
}

int lua_pushthread(lua_State *L) {
    CHECK_PUSH(L, 1);
    stack_push_object(L, &thread_of(L)->header);
    return L == vm_main_thread(L->vm);
}

ALWAYS_INLINE const char *push_string(lua_State *L, String *string) {
    stack_push_object(L, &string->header);
    barrier_thread(L);
    vm_safe_point(L);
    return string->bytes;
}

const char *lua_pushlstring(lua_State *L, const char *bytes, size_t length) {
    CHECK_PUSH(L, 1);
    return push_string(L, string_create(L, length == 0 ? "" : bytes, length));
}

const char *lua_pushstring(lua_State *L, const char *text) {
    CHECK_PUSH(L, 1);
    if (text != NULL) return push_string(L, string_create_from_c(L, text));
    value_set_nil(L->top++);
    return NULL;
}

const char *lua_pushvfstring(lua_State *L, const char *format, va_list arguments) {
    CHECK_PUSH(L, 1);
    const char *text = string_push_format_list(L, format, arguments);
    barrier_thread(L);
    vm_safe_point(L);
    return text;
}

const char *lua_pushfstring(lua_State *L, const char *format, ...) {
    CHECK_PUSH(L, 1);
    va_list arguments;
    va_start(arguments, format);
    const char *text = lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    return text;
}

void lua_pushcclosure(lua_State *L, lua_CFunction function, int count) {
    CHECK_THAT(L, count <= UINT8_MAX, "%d upvalues are more than 255", count);
    CHECK_POP(L, count);
    CHECK_PUSH(L, 1 - count);
    if (count == 0) {
        const Builtin *builtin = *builtin_find_slot(L->vm, function);
        if (builtin != NULL) {
            value_set_builtin(L->top++, builtin);
        } else {
            stack_push(L, &(Value){.as.c_function = function, .tag = TAG_C_FUNCTION});
        }
        return;
    }
    CClosure *closure = c_closure_create(L, function, count);
    L->top -= count;
    for (int index = 0; index < count; index++) value_copy(&closure->upvalues[index], &L->top[index]);
    stack_push_object(L, &closure->header);
    barrier_thread(L);
    vm_safe_point(L);
}

void lua_createtable(lua_State *L, int item_count, int key_count) {
    CHECK_PUSH(L, 1);
    table_create(L, L->top, item_count > 0 ? (uint32_t)item_count : 0, key_count > 0 ? (uint32_t)key_count : 0);
    barrier_thread(L);
    vm_safe_point(L);
}

void *lua_newuserdatauv(lua_State *L, size_t size, int value_count) {
    CHECK_THAT(L, value_count >= 0 && value_count < UINT16_MAX, "a userdata cannot have %d user values", value_count);
    CHECK_PUSH(L, 1);
    Userdata *userdata = userdata_create(L, size, value_count);
    stack_push_object(L, &userdata->header);
    barrier_thread(L);
    vm_safe_point(L);
    return userdata_bytes(userdata);
}
