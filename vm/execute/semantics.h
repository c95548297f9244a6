// What Lua's operators mean, metamethods included, for the interpreter and the API alike.
//
// These never call a metamethod. Each either finishes and returns NULL, or returns the function that the caller is to
// call in its own way, which must be copied to the stack before anything is allocated. All can raise.
#ifndef TYCHO_VM_EXECUTE_SEMANTICS_H
#define TYCHO_VM_EXECUTE_SEMANTICS_H

#include "vm/object/state.h"

// Reads `(*object)[key]`. On return `*object` is the value read, or else the metamethod's first argument.
const Value *semantics_index(lua_State *L, const Value **object, const Value *key);

// Assigns to `(*object)[key]`. If a metamethod is returned, `*object` is its first argument. Can collect.
const Value *semantics_assign(lua_State *L, const Value **object, const Value *key, const Value *value,
                              KeyOrigin origin);

// `operation` is a LUA_OP* constant. A unary one is given its operand twice.
const Value *semantics_arithmetic(lua_State *L, int operation, const Value *left, const Value *right, Value *out);

const Value *semantics_length(lua_State *L, const Value *operand, Value *out);

typedef struct Comparison {
    const Value *left;
    const Value *right;
    bool result; // with a metamethod: whether its answer is to be negated
} Comparison;

// `operation` is LUA_OPEQ, LUA_OPLT or LUA_OPLE. The operands may be swapped for the metamethod.
const Value *semantics_compare(lua_State *L, int operation, Comparison *comparison);

#endif
