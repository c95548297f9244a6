// The rules that the manual sets for callers of the C API. With LUA_USE_APICHECK, breaking one raises an error that
// names the API's function, before that has changed anything. Without it, the macros compile to nothing.
#ifndef TYCHO_VM_API_CHECKS_H
#define TYCHO_VM_API_CHECKS_H

#include "vm/execute/api_check.h"

#define CHECK_WITH(check, L, ...) (API_IS_CHECKED ? check(L, __func__, __VA_ARGS__) : (void)0)

// What follows the condition is the cause, formatted as by lua_pushfstring.
#define CHECK_THAT(L, condition, ...) (API_IS_CHECKED && !(condition) ? api_fail(L, __func__, __VA_ARGS__) : (void)0)

// The top frame has `count` values; may pop them, since none is to be closed; or may push that many.
#define CHECK_VALUES(L, count) CHECK_WITH(check_values, L, count)
#define CHECK_POP(L, count) CHECK_WITH(check_pop, L, count)
#define CHECK_PUSH(L, count) CHECK_WITH(check_push, L, count)

// An acceptable index; a valid one; a valid one that is not a pseudo-index; one whose value has a LUA_T* type.
#define CHECK_ACCEPTABLE(L, index) CHECK_WITH(check_acceptable, L, index)
#define CHECK_VALID(L, index) CHECK_WITH(check_valid, L, index)
#define CHECK_SLOT(L, index) CHECK_WITH(check_slot, L, index)
#define CHECK_TYPE(L, index, type) CHECK_WITH(check_type, L, index, type)

// `other` is NULL, or a thread of the same state.
#define CHECK_SAME_STATE(L, other) CHECK_WITH(check_same_state, L, other)

// A function and its arguments are on top of a thread that can run them, and the results will fit.
#define CHECK_CALL(L, argument_count, wanted, continuation) \
    CHECK_WITH(check_call, L, argument_count, wanted, continuation)

// The value at `index` is a Lua function that has an upvalue `number`.
#define CHECK_LUA_UPVALUE(L, index, number) CHECK_WITH(check_lua_upvalue, L, index, number)

void check_values(lua_State *L, const char *function, int count);
void check_pop(lua_State *L, const char *function, int count);
void check_push(lua_State *L, const char *function, int count);
void check_acceptable(lua_State *L, const char *function, int index);
void check_valid(lua_State *L, const char *function, int index);
void check_slot(lua_State *L, const char *function, int index);
void check_type(lua_State *L, const char *function, int index, int type);
void check_same_state(lua_State *L, const char *function, lua_State *other);
void check_call(lua_State *L, const char *function, int argument_count, int wanted, lua_KFunction continuation);
void check_lua_upvalue(lua_State *L, const char *function, int index, int number);

#endif
