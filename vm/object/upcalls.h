// What the lower layers of the VM need from higher ones, which they may not include. lua_newstate installs all of
// these. The optional reports to profilers are in callbacks.h.
#ifndef TYCHO_VM_OBJECT_UPCALLS_H
#define TYCHO_VM_OBJECT_UPCALLS_H

#include "vm/object/value.h"

// What the running thread does next. From 0 up: its top frame returns that many values from the top of the stack.
// vm/execute/call.h has the other values.
typedef int32_t Step;

typedef void (*ReferenceVisitor)(Object *object, void *context);

typedef struct Upcalls {
    // From vm/bytecode/: visits the constants and cached shapes in a prototype's code that are not black.
    void (*visit_unmarked_in_code)(const Prototype *prototype, ReferenceVisitor visit, void *context);

    // From vm/execute/. Neither returns.
    void (*raise_error)(lua_State *L, const char *format, ...);
    void (*raise_memory_error)(lua_State *L);

    // From vm/interpreter/: interpreter_enter and operation_finish.
    Step (*run_lua)(lua_State *L);
    Step (*finish_instruction)(lua_State *L, const Value *result, uint32_t state);

    // From vm/jit/, which also replaces `run_lua` while it is on. The first goes on from the top frame's pc for as long
    // as there is machine code, and returns STEP_RUN if the interpreter is to do the next instruction.
    Step (*run_machine_code)(lua_State *L);
    void (*discard_machine_code)(Vm *vm, const char *reason);
} Upcalls;

#endif
