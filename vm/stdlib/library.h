// What the standard libraries share: reading arguments, building strings and raising errors.
//
// Thread: the state's own. The libraries keep nothing outside the state.
#ifndef TYCHO_VM_STDLIB_LIBRARY_H
#define TYCHO_VM_STDLIB_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lauxlib.h"
#include "lualib.h"

// Bytes that belong to someone else. Those of a Lua string are followed by a zero byte.
typedef struct {
    const char *bytes;
    size_t length;
} Text;

// The auxiliary library's errors, in forms that the compiler knows not to return.
#define library_fail(L, ...) (luaL_error((L), __VA_ARGS__), __builtin_unreachable())
#define argument_fail(L, argument, reason) (luaL_argerror((L), (argument), (reason)), __builtin_unreachable())
#define argument_fail_type(L, argument, expected) (luaL_typeerror((L), (argument), (expected)), __builtin_unreachable())

static inline void argument_require(lua_State *L, bool condition, int argument, const char *reason) {
    if (luai_unlikely(!condition)) argument_fail(L, argument, reason);
}

static inline lua_Integer argument_integer(lua_State *L, int argument) {
    return luaL_checkinteger(L, argument);
}

static inline lua_Integer argument_integer_or(lua_State *L, int argument, lua_Integer fallback) {
    return luaL_optinteger(L, argument, fallback);
}

static inline lua_Number argument_number(lua_State *L, int argument) {
    return luaL_checknumber(L, argument);
}

static inline Text argument_text(lua_State *L, int argument) {
    Text text;
    text.bytes = luaL_checklstring(L, argument, &text.length);
    return text;
}

static inline Text argument_text_or_empty(lua_State *L, int argument) {
    return lua_isnoneornil(L, argument) ? (Text){"", 0} : argument_text(L, argument);
}

// Each of these pushes one value and gives its count, for a library function to return.

static inline int result_integer(lua_State *L, lua_Integer integer) {
    lua_pushinteger(L, integer);
    return 1;
}

static inline int result_float(lua_State *L, lua_Number number) {
    lua_pushnumber(L, number);
    return 1;
}

static inline int result_boolean(lua_State *L, bool truth) {
    lua_pushboolean(L, truth);
    return 1;
}

static inline int result_nil(lua_State *L) {
    lua_pushnil(L);
    return 1;
}

static inline int result_bytes(lua_State *L, const char *bytes, size_t length) {
    lua_pushlstring(L, bytes, length);
    return 1;
}

// NULL gives nil.
static inline int result_string(lua_State *L, const char *text) {
    lua_pushstring(L, text);
    return 1;
}

// The offset at which a slice that starts at Lua position `position` begins. It may lie past `length`.
static inline size_t position_to_start(lua_Integer position, size_t length) {
    if (position > 0) return (size_t)position - 1;
    return position == 0 || position < -(lua_Integer)length ? 0 : length + (size_t)position;
}

// The offset just past a slice that ends at Lua position `position`.
static inline size_t position_to_end(lua_Integer position, size_t length) {
    if (position >= 0) return (size_t)position < length ? (size_t)position : length;
    return position < -(lua_Integer)length ? 0 : length + (size_t)position + 1;
}

// memcpy for lengths that are mostly tiny, where the call would cost more than the copy.
static inline void bytes_copy(char *target, const char *source, size_t length) {
    if (length > 16) {
        memcpy(target, source, length);
    } else if (length >= 8) {
        memcpy(target, source, 8);
        memcpy(target + length - 8, source + length - 8, 8);
    } else if (length >= 4) {
        memcpy(target, source, 4);
        memcpy(target + length - 4, source + length - 4, 4);
    } else if (length > 0) {
        target[0] = source[0];
        target[length / 2] = source[length / 2];
        target[length - 1] = source[length - 1];
    }
}

// Inline forms of the luaL_Buffer functions, under the same rules.

static inline char *buffer_reserve(luaL_Buffer *buffer, size_t length) {
    return luai_likely(length <= buffer->size - buffer->n) ? buffer->b + buffer->n : luaL_prepbuffsize(buffer, length);
}

static inline void buffer_append(luaL_Buffer *buffer, const char *bytes, size_t length) {
    bytes_copy(buffer_reserve(buffer, length), bytes, length);
    buffer->n += length;
}

static inline void buffer_append_repeated(luaL_Buffer *buffer, char byte, size_t count) {
    if (count == 0) return;
    memset(buffer_reserve(buffer, count), byte, count);
    buffer->n += count;
}

static inline void buffer_start(lua_State *L, luaL_Buffer *buffer) {
    luaL_buffinit(L, buffer);
}

static inline int result_buffer(luaL_Buffer *buffer) {
    luaL_pushresult(buffer);
    return 1;
}

#endif
