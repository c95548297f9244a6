// Leaving C frames. throw.c does it with longjmp, and throw_cxx.cpp with C++ exceptions; nothing else knows how.
#ifndef TYCHO_VM_EXECUTE_THROW_H
#define TYCHO_VM_EXECUTE_THROW_H

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;
typedef struct JumpTarget JumpTarget;
typedef void (*GuardedFunction)(struct lua_State *L, void *context);

// The status of a C++ exception that the VM did not throw. It comes with no error object.
enum { THROW_FOREIGN = -1 };

// Runs `function`, having stored in `*target` how to get back here. Returns 0, or the status that was thrown.
int throw_guard(JumpTarget **target, GuardedFunction function, struct lua_State *L, void *context);

// `target` is that of the innermost guard, and `status` is not 0.
__attribute__((noreturn)) void throw_to(JumpTarget *target, int status);

#ifdef __cplusplus
}
#endif

#endif
