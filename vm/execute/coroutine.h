// Switching between threads.
//
// The builtins switch inside the interpreter, by changing `vm->running`. A yield that has no C frame to leave behind
// does the same, and one that has jumps to the catcher under which the coroutine was resumed.
#ifndef TYCHO_VM_EXECUTE_COROUTINE_H
#define TYCHO_VM_EXECUTE_COROUTINE_H

#include "vm/execute/c_stack_switch.h"

// Returns why `coroutine` cannot be resumed with `count` arguments on its stack, or NULL if it can.
const char *coroutine_check_resumable(lua_State *coroutine, const lua_State *from, int count);

// Starts or continues `L`, which has just become the running thread, with `count` arguments on its stack.
Step coroutine_continue(lua_State *L, int32_t count);

// The usual switches, in one go, for the instruction at `pc` that calls the function in `slot` with `count` arguments:
// the other thread is waiting in a call that an instruction made, and goes on from the next. Otherwise they change
// nothing and return false. They never collect or raise.
bool coroutine_try_resume(lua_State *L, const Instruction *pc, Value *slot, int32_t count);
bool coroutine_try_yield(lua_State *L, const Instruction *pc, Value *slot, int32_t count);

// Start the builtin, or the function from coroutine.wrap, that is the top frame.
Step coroutine_begin_resume(lua_State *L);
Step coroutine_begin_yield(lua_State *L);

// Suspends `L`, whose status and yielded count are set, by a jump if need be.
Step coroutine_yield_now(lua_State *L);

// These pass control back to the resumer: after a yield, after the body has returned, and after an uncaught error.
Step coroutine_suspend(lua_State *L);
Step coroutine_finish(lua_State *L, int32_t count);
Step coroutine_fail(lua_State *L, int status);

// Closes what is open on `L` and empties it, as lua_closethread does.
int coroutine_reset(lua_State *L, const lua_State *from);

// Raises the error of a wrapped coroutine, which is on top of `L`, in its caller, once the coroutine is closed.
NO_RETURN void coroutine_propagate(lua_State *L, lua_State *coroutine);

#endif
