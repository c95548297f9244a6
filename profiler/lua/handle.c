// Makes, checks and frees handles. See handle.h.
#include "profiler/lua/handle.h"

#include "profiler/lua/arguments.h"
#include "profiler/state/profiler.h"

#include <stdlib.h>

static void free_if_unused(Handle *handle) {
    if (!handle->is_deleted || handle->reader_count > 0 || handle->object == NULL) return;
    handle->type->destroy(handle->object);
    handle->object = NULL;
}

void handle_delete(Handle *handle) {
    handle->is_deleted = true;
    free_if_unused(handle);
}

// The type's name is its upvalue.
static int delete_method(lua_State *L) {
    handle_delete(luaL_checkudata(L, 1, lua_tostring(L, lua_upvalueindex(1))));
    return 0;
}

static void set_delete_method(lua_State *L, const HandleType *type, const char *key) {
    lua_pushstring(L, type->name);
    lua_pushcclosure(L, delete_method, 1);
    lua_setfield(L, -2, key);
}

// It is registered only once it is whole, in case memory runs out on the way.
static void push_metatable(lua_State *L, const HandleType *type) {
    if (luaL_getmetatable(L, type->name) == LUA_TTABLE) return;
    lua_pop(L, 1);
    lua_newtable(L);
    results_set_text(L, "__name", type->name);
    set_delete_method(L, type, "__gc");
    set_delete_method(L, type, "__close");
    lua_newtable(L);
    luaL_setfuncs(L, type->methods, 0);
    set_delete_method(L, type, "delete");
    lua_setfield(L, -2, "__index");
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, type->name);
}

Handle *handle_push(lua_State *L, const HandleType *type) {
    Handle *handle = lua_newuserdatauv(L, sizeof *handle, 0);
    *handle = (Handle){.type = type};
    push_metatable(L, type);
    lua_setmetatable(L, -2);
    return handle;
}

Handle *handle_check(lua_State *L, const HandleType *type) {
    Handle *handle = luaL_checkudata(L, 1, type->name);
    if (handle->is_deleted || handle->object == NULL) luaL_error(L, "attempt to use a deleted %s", type->name);
    return handle;
}

const char *handle_check_text_after(lua_State *L, const HandleType *type) {
    luaL_checkudata(L, 1, type->name);
    return arguments_check_text(L, 2);
}

typedef struct Pressure {
    ProfilerPart part;
    size_t bytes; // outside the heap, in the handles made since this file last collected
} Pressure;

static void destroy_pressure(ProfilerPart *part) {
    free(part);
}

static const PartType pressure_type = {.destroy = destroy_pressure};

// Returns NULL if there is no memory.
static Pressure *open_pressure(Profiler *profiler) {
    Pressure *pressure = (Pressure *)profiler_find_part(profiler, &pressure_type);
    if (pressure != NULL) return pressure;
    pressure = calloc(1, sizeof *pressure);
    if (pressure != NULL) profiler_add_part(profiler, &pressure->part, &pressure_type);
    return pressure;
}

// It takes a full collection, because minor ones never free an old handle. One runs each time that the new handles hold
// as many bytes as the Lua heap, which is about as often as the collector would run if those bytes were in it.
void handle_add_pressure(lua_State *L, size_t bytes) {
    enum { OVERHEAD_BYTES = 1024, MIN_BYTES = 1 << 20 };
    if (lua_gc(L, LUA_GCISRUNNING) != 1) return;
    Pressure *pressure = open_pressure(profiler_find(L));
    if (pressure == NULL) return;
    pressure->bytes += bytes + OVERHEAD_BYTES;
    if (pressure->bytes <= MIN_BYTES || pressure->bytes / 1024 <= (size_t)lua_gc(L, LUA_GCCOUNT)) return;
    pressure->bytes = 0;
    lua_gc(L, LUA_GCCOLLECT);
}

typedef struct ReadRequest {
    HandleReader push;
    const void *object;
} ReadRequest;

static int run_request(lua_State *L) {
    const ReadRequest *request = lua_touserdata(L, 1);
    request->push(L, request->object);
    return 1;
}

// Leaves the result or the error on the stack.
static bool read_protected(lua_State *L, ReadRequest request) {
    lua_pushcfunction(L, run_request);
    lua_pushlightuserdata(L, &request);
    return lua_pcall(L, 1, 1, 0) == LUA_OK;
}

static void push_empty_handle(lua_State *L, const void *type) {
    handle_push(L, type);
}

void handle_push_holding(lua_State *L, const HandleType *type, void *object) {
    if (!read_protected(L, (ReadRequest){push_empty_handle, type})) {
        type->destroy(object);
        lua_error(L);
    }
    ((Handle *)lua_touserdata(L, -1))->object = object;
}

int handle_read(lua_State *L, const HandleType *type, HandleReader push) {
    Handle *handle = handle_check(L, type);
    handle->reader_count++;
    bool has_result = read_protected(L, (ReadRequest){push, handle->object});
    handle->reader_count--;
    free_if_unused(handle);
    return has_result ? 1 : lua_error(L);
}

static void push_text(lua_State *L, const void *object) {
    const SinkMemory *text = object;
    lua_pushlstring(L, text->bytes, text->length);
}

int handle_return_text(lua_State *L, TychoStatus status, SinkMemory *text) {
    bool has_result = status == TYCHO_OK && read_protected(L, (ReadRequest){push_text, text});
    free(text->bytes);
    // Writing a report to memory can fail only for lack of memory.
    if (status != TYCHO_OK) return results_from_status(L, TYCHO_ERROR_OUT_OF_MEMORY);
    return has_result ? 1 : lua_error(L);
}
