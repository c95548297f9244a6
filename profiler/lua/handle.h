// The userdata by which Lua holds a profile or a tracer. These functions can raise.
//
// Thread: the VM thread.
// Invariant: the object is freed once, by `delete`, by leaving a <close> scope or by the collector; but not while
// handle_read is using it, since that allocates and so can run a finalizer that deletes the handle.
#ifndef TYCHO_PROFILER_LUA_HANDLE_H
#define TYCHO_PROFILER_LUA_HANDLE_H

#include "lauxlib.h"

#include "profiler/output/sink.h"
#include "tycho.h"

typedef struct HandleType {
    const char *name; // of its metatable
    const luaL_Reg *methods;
    void (*destroy)(void *object);
} HandleType;

typedef struct Handle {
    const HandleType *type;
    void *object;
    uint32_t reader_count;
    bool is_deleted;
} Handle;

// Pushes a handle that holds nothing yet.
Handle *handle_push(lua_State *L, const HandleType *type);

// Pushes a handle for an object that exists already, or destroys that and raises.
void handle_push_holding(lua_State *L, const HandleType *type, void *object);

// Returns argument 1, which has not been deleted.
Handle *handle_check(lua_State *L, const HandleType *type);

// Returns argument 2 of a method as text. Converting it can run a finalizer, so call handle_check afterwards.
const char *handle_check_text_after(lua_State *L, const HandleType *type);

void handle_delete(Handle *handle);

// Lets the collector know that a new handle stands for `bytes` outside its heap, so that a program that drops large
// profiles does not pile them up. Can run finalizers, but does not raise.
void handle_add_pressure(lua_State *L, size_t bytes);

// Returns to Lua the one value that `push` makes of the object of argument 1.
typedef void (*HandleReader)(lua_State *L, const void *object);
int handle_read(lua_State *L, const HandleType *type, HandleReader push);

// Returns to Lua the text that a report has left in `text`, which it frees.
int handle_return_text(lua_State *L, TychoStatus status, SinkMemory *text);

#endif
