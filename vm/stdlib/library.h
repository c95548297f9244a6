// What the standard libraries share: reading arguments, building strings and raising errors.
//
// Thread: the state's own. The libraries keep nothing outside the state.
// These are the C API's commonest calls, inlined, and the two mix freely. A `Value *` into the stack is good until the
// next call to the API, which may move it. Nothing here moves it but argument_text of a number, and buffer growth.
#ifndef TYCHO_VM_STDLIB_LIBRARY_H
#define TYCHO_VM_STDLIB_LIBRARY_H

#include <string.h>

#include "base/bytes.h"
#include "lauxlib.h"
#include "lualib.h"
#include "vm/execute/stack.h"
#include "vm/object/arithmetic.h"
#include "vm/object/builtin.h"
#include "vm/object/table.h"

// What the libraries keep in the VM's `library_data`, each in a userdata that is made on first use.
enum { SLOT_RANDOM_GENERATOR, SLOT_PATTERN_CACHE, USED_SLOT_COUNT };
_Static_assert((int)USED_SLOT_COUNT <= LIBRARY_SLOT_COUNT, "the VM needs more library slots");

// Bytes that belong to someone else. Those of a Lua string are followed by a zero byte.
typedef struct {
    const char *bytes;
    size_t length;
} Text;

// The auxiliary library's errors, in forms that the compiler knows not to return.
#define library_fail(L, ...) (luaL_error((L), __VA_ARGS__), __builtin_unreachable())
#define argument_fail(L, argument, reason) (luaL_argerror((L), (argument), (reason)), __builtin_unreachable())
#define argument_fail_type(L, argument, expected) (luaL_typeerror((L), (argument), (expected)), __builtin_unreachable())

// A function that may have a leaf. A list of these ends with a NULL name.
typedef struct {
    const char *name;
    Builtin builtin;
} LibraryFunction;

// Stores the functions in the table on top of the stack.
void library_register(lua_State *L, const LibraryFunction *functions);

// Pushes a new table of the functions, with room for `extra_count` more fields.
void library_create(lua_State *L, const LibraryFunction *functions, int extra_count);

// Likewise, in place of luaL_newlib, whose table would make a shape for each function.
void library_create_plain(lua_State *L, const luaL_Reg *functions);

ALWAYS_INLINE Text text_of(const String *string) {
    return (Text){string->bytes, string->length};
}

// ---- Arguments, numbered from 1. As in the API, values that have been pushed since count too. ----

ALWAYS_INLINE int argument_count(const lua_State *L) {
    return (int)(L->top - L->base);
}

// Nil if it was not given.
ALWAYS_INLINE const Value *argument_value(const lua_State *L, int argument) {
    return L->base + argument <= L->top ? &L->base[argument - 1] : &nil_value;
}

ALWAYS_INLINE bool argument_has_tag(const lua_State *L, int argument, Tag tag) {
    return L->base + argument <= L->top && L->base[argument - 1].tag == tag;
}

ALWAYS_INLINE bool argument_is_absent(const lua_State *L, int argument) {
    return L->base + argument > L->top || value_is_nil(&L->base[argument - 1]);
}

ALWAYS_INLINE bool argument_truth(const lua_State *L, int argument) {
    return L->base + argument <= L->top && !value_is_false(&L->base[argument - 1]);
}

ALWAYS_INLINE void argument_require(lua_State *L, bool condition, int argument, const char *reason) {
    if (UNLIKELY(!condition)) argument_fail(L, argument, reason);
}

ALWAYS_INLINE Value *argument_any(lua_State *L, int argument) {
    argument_require(L, L->base + argument <= L->top, argument, "value expected");
    return &L->base[argument - 1];
}

ALWAYS_INLINE Table *argument_table(lua_State *L, int argument) {
    if (UNLIKELY(!argument_has_tag(L, argument, TAG_TABLE))) argument_fail_type(L, argument, "table");
    return L->base[argument - 1].as.table;
}

ALWAYS_INLINE lua_Integer argument_integer(lua_State *L, int argument) {
    if (LIKELY(argument_has_tag(L, argument, TAG_INTEGER))) return L->base[argument - 1].as.integer;
    return luaL_checkinteger(L, argument);
}

ALWAYS_INLINE lua_Integer argument_integer_or(lua_State *L, int argument, lua_Integer fallback) {
    return argument_is_absent(L, argument) ? fallback : argument_integer(L, argument);
}

ALWAYS_INLINE lua_Number argument_number(lua_State *L, int argument) {
    const Value *value = argument_value(L, argument);
    return LIKELY(value_is_number(value)) ? number_as_float(value) : luaL_checknumber(L, argument);
}

// A number is turned into a string in its slot.
ALWAYS_INLINE Text argument_text(lua_State *L, int argument) {
    if (UNLIKELY(L->base + argument > L->top || !value_is_string(&L->base[argument - 1]))) {
        luaL_checklstring(L, argument, NULL);
    }
    return text_of(L->base[argument - 1].as.string);
}

ALWAYS_INLINE Text argument_text_or_empty(lua_State *L, int argument) {
    return argument_is_absent(L, argument) ? (Text){"", 0} : argument_text(L, argument);
}

// ---- Results. Each pushes one value and gives 1, for a library function to return. ----

ALWAYS_INLINE int result_value(lua_State *L, const Value *value) {
    stack_push(L, value);
    return 1;
}

ALWAYS_INLINE int result_integer(lua_State *L, lua_Integer integer) {
    value_set_integer(L->top++, integer);
    return 1;
}

ALWAYS_INLINE int result_float(lua_State *L, lua_Number number) {
    value_set_float(L->top++, number);
    return 1;
}

ALWAYS_INLINE int result_boolean(lua_State *L, bool truth) {
    value_set_boolean(L->top++, truth);
    return 1;
}

ALWAYS_INLINE int result_nil(lua_State *L) {
    value_set_nil(L->top++);
    return 1;
}

// Can collect and raise.
ALWAYS_INLINE int result_bytes(lua_State *L, const char *bytes, size_t length) {
    String *string = string_create(L, bytes, length);
    value_set_string(L->top++, string);
    return 1;
}

// NULL gives nil.
ALWAYS_INLINE int result_string(lua_State *L, const char *text) {
    lua_pushstring(L, text);
    return 1;
}

// A string of known length, written in place. Nothing may be allocated between draft_start and result_draft.
typedef struct {
    String *long_string;
    size_t length;
    char short_bytes[MAX_SHORT_STRING_LENGTH];
} Draft;

// Returns where to write the bytes. Can collect and raise.
ALWAYS_INLINE char *draft_start(lua_State *L, Draft *draft, size_t length) {
    draft->length = length;
    draft->long_string = length > MAX_SHORT_STRING_LENGTH ? string_create_long(L, length) : NULL;
    return length > MAX_SHORT_STRING_LENGTH ? draft->long_string->bytes : draft->short_bytes;
}

ALWAYS_INLINE int result_draft(lua_State *L, const Draft *draft) {
    if (!draft->long_string) return result_bytes(L, draft->short_bytes, draft->length);
    value_set_string(L->top++, draft->long_string);
    return 1;
}

// ---- Bytes ----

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
    } else {
        bytes_copy_short(target, source, length);
    }
}

// ---- Inline forms of the luaL_Buffer functions, under the same rules ----

static inline char *buffer_reserve(luaL_Buffer *buffer, size_t length) {
    return LIKELY(length <= buffer->size - buffer->n) ? buffer->b + buffer->n : luaL_prepbuffsize(buffer, length);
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
    buffer->b = buffer->init.b;
    buffer->size = sizeof buffer->init.b;
    buffer->n = 0;
    buffer->L = L;
    stack_push(L, &(Value){.as.pointer = buffer, .tag = TAG_LIGHT_USERDATA});
}

static inline int result_buffer(luaL_Buffer *buffer) {
    if (LIKELY(buffer->b == buffer->init.b)) {
        buffer->L->top--;
        return result_bytes(buffer->L, buffer->b, buffer->n);
    }
    luaL_pushresult(buffer);
    return 1;
}

#endif
