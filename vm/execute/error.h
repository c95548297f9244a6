// Raising errors, and the catchers that they jump to.
#ifndef TYCHO_VM_EXECUTE_ERROR_H
#define TYCHO_VM_EXECUTE_ERROR_H

#include "vm/execute/throw.h"
#include "vm/object/frame.h"

typedef enum {
    CATCHER_PROTECT,     // stops every error
    CATCHER_INTERPRETER, // stops what a frame or a coroutine above `boundary` is to catch, and passes on the rest
    CATCHER_RESUME,      // lua_resume
} CatcherKind;

// In place of a message handler's stack offset: the one that applies outside the protected call applies within it.
#define OUTER_HANDLER UINT32_MAX

// A place on the C stack that errors and yields can jump to.
struct Catcher {
    Catcher *previous;
    JumpTarget *target;
    CatcherKind kind;
    lua_State *thread;
    uint32_t boundary; // a stack offset: the frames whose bases lie above it began under this catcher
    uint32_t handler;  // the stack offset of a message handler, or 0
    // What to restore after a jump to here.
    uint32_t c_depth;
    uint32_t non_yieldable;
    bool is_in_hook;
};

// Sets up a catcher for the running thread as it is now.
ALWAYS_INLINE void catcher_push(Vm *vm, Catcher *catcher, CatcherKind kind, uint32_t boundary) {
    lua_State *L = vm->running;
    *catcher = (Catcher){vm->catcher, NULL, kind, L, boundary, 0, vm->c_depth, L->non_yieldable, L->is_in_hook};
    vm->catcher = catcher;
}

// Whether the innermost entry into the interpreter has a catcher of its own.
ALWAYS_INLINE bool catcher_serves_entry(const Vm *vm) {
    return vm->catcher != NULL && vm->catcher->c_depth == vm->c_depth;
}

// Puts the VM back as `catcher` found it. Returns `status`, or LUA_ERRRUN with an error object for a foreign exception.
int catcher_restore(Vm *vm, Catcher *catcher, int status);

// Throws the value on top of the stack, without calling a message handler.
NO_RETURN void error_throw(lua_State *L, int status);

// Raises the value on top of the stack as a run-time error, after the message handler has had it.
NO_RETURN void error_raise_value(lua_State *L);

// Formats as lua_pushfstring does, and puts the position in front if the top frame is a Lua one.
NO_RETURN COLD void error_raise(lua_State *L, const char *format, ...);
NO_RETURN COLD void error_raise_memory(lua_State *L);

// Puts "chunk:line: " in front of the string on top of the stack, if `frame` is a Lua frame with lines. Can collect.
void error_add_position(lua_State *L, const Frame *frame);

// Raises "error in error handling".
NO_RETURN COLD void error_raise_in_handler(lua_State *L);

// For a count of nested calls that has just risen. Between its two limits there is room for a message handler to report
// the first.
ALWAYS_INLINE void error_check_depth(lua_State *L, int64_t depth) {
    if (LIKELY(depth < MAX_C_DEPTH)) return;
    if (depth == MAX_C_DEPTH) error_raise(L, "C stack overflow");
    if (depth >= MAX_C_DEPTH + MAX_C_DEPTH / 10) error_raise_in_handler(L);
}

#endif
