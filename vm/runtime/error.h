// Raising errors, and catching them from C.
#ifndef TYCHO_VM_RUNTIME_ERROR_H
#define TYCHO_VM_RUNTIME_ERROR_H

#include "vm/runtime/state.h"
#include "vm/runtime/throw.h"

typedef enum {
    CATCHER_PROTECT,     // stops every error
    CATCHER_INTERPRETER, // stops what a frame or a coroutine above `boundary` is to catch, and passes on the rest
    CATCHER_RESUME,      // lua_resume
} CatcherKind;

// A place on the C stack that errors and yields can jump to.
struct Catcher {
    Catcher *previous;
    JumpTarget *target;
    CatcherKind kind;
    lua_State *thread;
    uint32_t boundary; // the stack offset of the base of the frame that was on top when this was set
    uint32_t handler;  // the stack offset of a message handler, or 0
    uint32_t c_depth;
};

// Throws the value on top of the stack, without calling a message handler.
NO_RETURN void error_throw(lua_State *L, int status);

// Raises the value on top of the stack as a run-time error, after the message handler has had it.
NO_RETURN void error_raise_value(lua_State *L);

// Formats as lua_pushfstring does, and puts the position in front if the top frame is a Lua one.
NO_RETURN COLD void error_raise(lua_State *L, const char *format, ...);
NO_RETURN COLD void error_raise_memory(lua_State *L);

// Raises "error in error handling".
NO_RETURN COLD void error_raise_in_handler(lua_State *L);

// Runs `function` and returns its status. After an error, the frames are as they were, what was open from the stack
// offset `level` up is closed, and the error object is at `level`, on top. `handler` is a stack offset, or 0.
int error_protect(lua_State *L, GuardedFunction function, void *context, uint32_t level, uint32_t handler);

#endif
