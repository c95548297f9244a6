// Builtins: library functions that the interpreter can run by a shortcut.
//
// A builtin is a value of its own tag that points at a static description, so a shortcut applies to whatever holds that
// very function, and stops applying when a program replaces it. To Lua code and the API it is a plain C function.
#ifndef TYCHO_VM_OBJECT_BUILTIN_H
#define TYCHO_VM_OBJECT_BUILTIN_H

#include "base/hash.h"
#include "vm/object/function.h"
#include "vm/object/state.h"

// Runs a common case without a frame, and replaces `slot`, which holds the function and is followed by `count`
// arguments, with the only result. It must not allocate, raise or read `L->top`. It returns false, having changed
// nothing, to have the ordinary function called instead.
typedef bool (*LeafFunction)(lua_State *L, Value *slot, uint32_t count);

typedef enum ONE_BYTE_ENUM {
    BUILTIN_PLAIN,
    BUILTIN_NEXT,
    BUILTIN_IPAIRS_STEP,
    BUILTIN_SELECT,
    // Machine code does the common cases of these in place.
    BUILTIN_TYPE,
    BUILTIN_ASSERT,
    BUILTIN_PAIRS,
    BUILTIN_IPAIRS,
    BUILTIN_SET_METATABLE,
    BUILTIN_INSERT,
    BUILTIN_BYTE,
    BUILTIN_SUB,
    BUILTIN_FLOOR,
    BUILTIN_CEIL,
    BUILTIN_ABS,
    BUILTIN_SQRT,
    BUILTIN_MIN,
    BUILTIN_MAX,
    // These change the flow of control, which the interpreter does without a C call.
    BUILTIN_PCALL,
    BUILTIN_XPCALL,
    BUILTIN_RESUME,
    BUILTIN_YIELD,
} BuiltinKind;

struct Builtin {
    lua_CFunction function; // the whole behaviour, on the C API
    LeafFunction leaf;      // or NULL
    BuiltinKind kind;
    bool leaf_is_partial; // the leaf gives only the first result, so it serves only calls that want at most one
    double (*of_float)(double number); // what it gives for one number, or NULL
    const Builtin *iterator;           // that `pairs` or `ipairs` returns
};

ALWAYS_INLINE void value_set_builtin(Value *value, const Builtin *builtin) {
    value->as.builtin = builtin;
    value->tag = TAG_BUILTIN;
}

// The slot of the VM's `builtins` that holds the one for `function`, or else the empty slot where it belongs.
ALWAYS_INLINE const Builtin **builtin_find_slot(Vm *vm, lua_CFunction function) {
    size_t slot = ((uintptr_t)function * HASH_MULTIPLIER >> 32) % BUILTIN_SLOT_COUNT;
    while (vm->builtins[slot] != NULL && vm->builtins[slot]->function != function)
        slot = (slot + 1) % BUILTIN_SLOT_COUNT;
    return &vm->builtins[slot];
}

// Has lua_pushcfunction make this builtin from its C function, so that the two compare equal.
ALWAYS_INLINE void builtin_register(Vm *vm, const Builtin *builtin) {
    *builtin_find_slot(vm, builtin->function) = builtin;
}

// The C function behind any function value but a Lua closure; else NULL.
ALWAYS_INLINE lua_CFunction value_c_function(const Value *value) {
    if (value->tag == TAG_BUILTIN) return value->as.builtin->function;
    if (value->tag == TAG_C_FUNCTION) return value->as.c_function;
    return value->tag == TAG_C_CLOSURE ? value->as.c_closure->function : NULL;
}

// Whether calling `function` changes the flow of control.
ALWAYS_INLINE bool value_is_control_function(const Value *function) {
    if (function->tag == TAG_BUILTIN) return function->as.builtin->kind >= BUILTIN_PCALL;
    return function->tag == TAG_C_CLOSURE && function->as.c_closure->is_coroutine_wrapper;
}

#endif
