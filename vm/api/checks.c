// The rules for callers of the C API. See checks.h.
#include "vm/api/checks.h"

#include "vm/api/index.h"
#include "vm/execute/closing.h"

enum { MAX_ACCEPTABLE_UPVALUE = 256 };

static int count_values(const lua_State *L) {
    return (int)(L->top - L->base);
}

void check_values(lua_State *L, const char *function, int count) {
    api_grant_room(L, 0); // the room that a call's results took stays once they are popped
    if (count < 0) api_fail(L, function, "the count %d is negative", count);
    if (count > count_values(L))
        api_fail(L, function, "not enough values on the stack (needs %d, has %d)", count, count_values(L));
}

void check_pop(lua_State *L, const char *function, int count) {
    check_values(L, function, count);
    if (count > 0 && closing_is_pending(L, L->top - count))
        api_fail(L, function, "it would pop a to-be-closed slot, which only lua_settop and lua_pop may");
}

void check_push(lua_State *L, const char *function, int count) {
    int room = api_free_slots(L);
    if (count > room)
        api_fail(L, function, "stack overflow (needs %d free slots, has %d); call lua_checkstack first", count, room);
}

void check_acceptable(lua_State *L, const char *function, int index) {
    int count = count_values(L);
    if (index == 0) api_fail(L, function, "0 is never an acceptable index");
    if (index > count && index - count > api_free_slots(L))
        api_fail(L, function, "index %d is not acceptable (the stack has room for %d values)", index,
                 count + api_free_slots(L));
    if (index < -count && index > LUA_REGISTRYINDEX)
        api_fail(L, function, "index %d is not acceptable (the stack has %d values)", index, count);
    if (index < lua_upvalueindex(MAX_ACCEPTABLE_UPVALUE))
        api_fail(L, function, "upvalue index %d is not acceptable", LUA_REGISTRYINDEX - index);
}

void check_valid(lua_State *L, const char *function, int index) {
    check_acceptable(L, function, index);
    if (index_to_value(L, index) != NO_VALUE) return;
    if (index < 0) api_fail(L, function, "the running function has no upvalue %d", LUA_REGISTRYINDEX - index);
    api_fail(L, function, "index %d is not valid (the stack has %d values)", index, count_values(L));
}

void check_slot(lua_State *L, const char *function, int index) {
    if (index <= LUA_REGISTRYINDEX) api_fail(L, function, "a pseudo-index is not a position in the stack");
    check_valid(L, function, index);
}

void check_type(lua_State *L, const char *function, int index, int type) {
    check_valid(L, function, index);
    int actual = value_type(index_to_value(L, index));
    if (actual != type)
        api_fail(L, function, "%s expected at index %d, got %s", type_name(type), index,
                 actual == LUA_TLIGHTUSERDATA ? "light userdata" : type_name(actual));
}

void check_same_state(lua_State *L, const char *function, lua_State *other) {
    if (other == NULL || other->vm == L->vm) return;
    // The error goes to the state that has a protected call to catch it.
    api_fail(L->vm->catcher == NULL && other->vm->catcher != NULL ? other : L, function,
             "the two threads belong to different states");
}

void check_call(lua_State *L, const char *function, int argument_count, int wanted, lua_KFunction continuation) {
    if (L->status != LUA_OK)
        api_fail(L, function, "the thread is %s", L->status == LUA_YIELD ? "suspended" : "dead, after an error");
    check_values(L, function, argument_count);
    check_pop(L, function, argument_count + 1);
    if (wanted < LUA_MULTRET) api_fail(L, function, "the count %d is negative", wanted);
    check_push(L, function, wanted - argument_count - 1);
    if (continuation != NULL && link_kind(L->base[-1].link) == LINK_HIDDEN_HOOK)
        api_fail(L, function, "a hook cannot have a continuation");
}

void check_lua_upvalue(lua_State *L, const char *function, int index, int number) {
    check_valid(L, function, index);
    const Value *value = index_to_value(L, index);
    if (value->tag != TAG_LUA_CLOSURE) api_fail(L, function, "Lua function expected at index %d", index);
    if (number < 1 || number > value->as.object->extra)
        api_fail(L, function, "the function at index %d has no upvalue %d", index, number);
}
