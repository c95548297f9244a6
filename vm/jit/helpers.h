// The C functions that generated code calls through a trampoline, for whatever can raise, allocate or run other code.
//
// Each does the instruction at the pc that it is given, as the interpreter would. Every slot that matters is in the
// stack by then. It goes back to its caller only if that is still right: see `settle` in helpers.c.
#ifndef TYCHO_VM_JIT_HELPERS_H
#define TYCHO_VM_JIT_HELPERS_H

#include "vm/jit/machine/activation.h"

typedef enum {
    HELPER_GET,
    HELPER_SET,
    HELPER_CONSTRUCT,
    HELPER_CLOSURE,
    HELPER_CONCAT,
    HELPER_CALL,      // takes the number of arguments, or OPEN_COUNT
    HELPER_CALL_C,    // likewise, for the C function in `entered_function`; this and the next two take no OPEN_COUNT
    HELPER_RESUME,    // likewise, for that builtin or a function from coroutine.wrap
    HELPER_YIELD,     // likewise
    HELPER_OTHER,     // any instruction that has a general form
    HELPER_INTERPRET, // leaves the instruction to the interpreter
    HELPER_COUNT
} HelperKind;

// The list ends at `L->top`.
enum { OPEN_COUNT = 0xFFFF };

// The trampolines, which generated code finds in a table.
typedef enum { FUNCTION_CALL_HELPER, FUNCTION_CALL_PRESERVING, FUNCTION_EXIT, FUNCTION_COUNT } Trampoline;

extern const Helper helper_functions[HELPER_COUNT];

#endif
