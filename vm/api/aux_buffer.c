// luaL_Buffer: builds a string piece by piece.
//
// Thread: the state's own.
// Invariant: the capacity tells what the buffer's stack slot holds.
//   - LUAL_BUFFERSIZE: a placeholder; the bytes are inside the struct.
//   - Up to COLLECTED_CAPACITY: a plain userdata that is the bytes, which is cheap to make and to abandon.
//   - Above: a to-be-closed LargeBlock, which grows in place and is released at once, also on an error.
#include <stdbool.h>
#include <string.h>

#include "lauxlib.h"

#include "vm/api/checks.h"
#include "vm/execute/error.h"
#include "vm/heap/allocate.h"
#include "vm/heap/collector.h"

enum { COLLECTED_CAPACITY = 8 * 1024 };

#define MAX_CAPACITY ((size_t)PTRDIFF_MAX) // of any object in C
#define LARGE_BLOCK_TYPE "tycho.buffer"

typedef struct {
    char *bytes;
    size_t capacity;
} LargeBlock;

static bool large_block_resize(lua_State *L, LargeBlock *block, size_t capacity) {
    if (capacity > MAX_CAPACITY) return false;
    char *bytes = heap_host_resize(&L->vm->heap, block->bytes, block->capacity, capacity);
    if (!bytes && capacity > 0) return false;
    *block = (LargeBlock){bytes, capacity};
    return true;
}

static int large_block_release(lua_State *L) {
    LargeBlock *block = luaL_checkudata(L, 1, LARGE_BLOCK_TYPE);
    if (block->bytes) large_block_resize(L, block, 0);
    return 0;
}

static void large_block_install(lua_State *L, int slot) {
    static const luaL_Reg metamethods[] = {{"__close", large_block_release}, {"__gc", large_block_release}, {0}};
    *(LargeBlock *)lua_newuserdatauv(L, sizeof(LargeBlock), 0) = (LargeBlock){0};
    luaL_newmetatable(L, LARGE_BLOCK_TYPE);
    // Filled each time, because a memory error could have left the registered table half made.
    luaL_setfuncs(L, metamethods, 0);
    lua_setmetatable(L, -2);
    lua_replace(L, slot);
    lua_toclose(L, slot);
}

static char *grow_large(luaL_Buffer *buffer, int slot, size_t capacity) {
    lua_State *L = buffer->L;
    bool is_first = buffer->size <= COLLECTED_CAPACITY;
    if (is_first) {
        lua_pushvalue(L, slot); // keeps the old bytes alive until they are copied
        large_block_install(L, slot);
    }
    LargeBlock *block = lua_touserdata(L, slot);
    bool has_grown = large_block_resize(L, block, capacity);
    if (!has_grown && collector_collect_emergency(L->vm)) has_grown = large_block_resize(L, block, capacity);
    if (!has_grown) error_raise_memory(L);
    if (is_first) {
        memcpy(block->bytes, buffer->b, buffer->n);
        lua_pop(L, 1);
    }
    return block->bytes;
}

static bool is_slot_of(const luaL_Buffer *buffer, int slot) {
    const void *held = lua_touserdata(buffer->L, slot);
    if (buffer->size <= COLLECTED_CAPACITY)
        return held == (buffer->b == buffer->init.b ? (const void *)buffer : buffer->b);
    return held != NULL && lua_rawlen(buffer->L, slot) == sizeof(LargeBlock) &&
           ((const LargeBlock *)held)->bytes == buffer->b;
}

// The slot belongs at `relative_slot`. But luv dumps a function into a buffer from above it, and then pops the
// function, which would free the bytes if they had taken its place.
static int find_slot(const luaL_Buffer *buffer, int relative_slot) {
    int expected = lua_absindex(buffer->L, relative_slot);
    return !is_slot_of(buffer, expected) && expected > 1 && is_slot_of(buffer, expected - 1) ? expected - 1 : expected;
}

// Makes room for `extra` more bytes. The buffer's slot is at `relative_slot`.
static void grow(luaL_Buffer *buffer, size_t extra, int relative_slot) {
    lua_State *L = buffer->L;
    if (extra > SIZE_MAX - buffer->n) luaL_error(L, "buffer too large");
    luaL_checkstack(L, 4, "not enough stack");
    int slot = find_slot(buffer, relative_slot);
    size_t capacity = buffer->size + (buffer->size < COLLECTED_CAPACITY ? buffer->size : buffer->size / 2);
    if (capacity < buffer->n + extra) capacity = buffer->n + extra;

    if (capacity > COLLECTED_CAPACITY) {
        buffer->b = grow_large(buffer, slot, capacity);
    } else {
        buffer->b = memcpy(lua_newuserdatauv(L, capacity, 0), buffer->b, buffer->n);
        lua_replace(L, slot);
    }
    buffer->size = capacity;
}

static void append(luaL_Buffer *buffer, const char *bytes, size_t length, int relative_slot) {
    if (length == 0) return; // `bytes` may then be NULL
    if (length > buffer->size - buffer->n) grow(buffer, length, relative_slot);
    memcpy(buffer->b + buffer->n, bytes, length);
    buffer->n += length;
}

// The buffer's slot is to be at `relative_slot`.
static void check_balance(lua_State *L, const char *function, const luaL_Buffer *buffer, int relative_slot) {
    if (lua_gettop(L) < -relative_slot || !is_slot_of(buffer, relative_slot))
        api_fail(L, function, "the stack is not at the level where the buffer left it");
}

// Adding uses the slot only to grow. Working modules, such as luv, add to a small buffer from under another value.
static void check_adding(lua_State *L, const char *function, const luaL_Buffer *buffer, size_t length) {
    if (length > buffer->size - buffer->n) check_balance(L, function, buffer, -1);
}

void luaL_buffinit(lua_State *L, luaL_Buffer *buffer) {
    CHECK_PUSH(L, 1);
    buffer->b = buffer->init.b;
    buffer->size = sizeof buffer->init.b;
    buffer->n = 0;
    buffer->L = L;
    lua_pushlightuserdata(L, buffer);
}

char *luaL_buffinitsize(lua_State *L, luaL_Buffer *buffer, size_t size) {
    luaL_buffinit(L, buffer);
    return luaL_prepbuffsize(buffer, size);
}

char *luaL_prepbuffsize(luaL_Buffer *buffer, size_t size) {
    CHECK_WITH(check_adding, buffer->L, buffer, size);
    if (size > buffer->size - buffer->n) grow(buffer, size, -1);
    return buffer->b + buffer->n;
}

void luaL_addlstring(luaL_Buffer *buffer, const char *bytes, size_t length) {
    CHECK_WITH(check_adding, buffer->L, buffer, length);
    append(buffer, bytes, length, -1);
}

void luaL_addstring(luaL_Buffer *buffer, const char *text) {
    CHECK_WITH(check_adding, buffer->L, buffer, strlen(text));
    append(buffer, text, strlen(text), -1);
}

void luaL_addvalue(luaL_Buffer *buffer) {
    CHECK_WITH(check_balance, buffer->L, buffer, -2);
    size_t length = 0;
    const char *bytes = lua_tolstring(buffer->L, -1, &length);
    append(buffer, bytes, length, -2);
    lua_pop(buffer->L, 1);
}

void luaL_pushresult(luaL_Buffer *buffer) {
    CHECK_WITH(check_balance, buffer->L, buffer, -1);
    lua_State *L = buffer->L;
    lua_pushlstring(L, buffer->b, buffer->n);
    if (buffer->size > COLLECTED_CAPACITY) lua_closeslot(L, -2);
    lua_replace(L, -2);
}

void luaL_pushresultsize(luaL_Buffer *buffer, size_t added) {
    buffer->n += added;
    luaL_pushresult(buffer);
}

void luaL_addgsub(luaL_Buffer *buffer, const char *text, const char *wanted, const char *replacement) {
    size_t wanted_length = strlen(wanted);
    while (wanted_length > 0) {
        const char *found = strstr(text, wanted);
        if (!found) break;
        luaL_addlstring(buffer, text, (size_t)(found - text));
        luaL_addstring(buffer, replacement);
        text = found + wanted_length;
    }
    luaL_addstring(buffer, text);
}

const char *luaL_gsub(lua_State *L, const char *text, const char *wanted, const char *replacement) {
    luaL_Buffer result;
    luaL_buffinit(L, &result);
    luaL_addgsub(&result, text, wanted, replacement);
    luaL_pushresult(&result);
    return lua_tostring(L, -1);
}
