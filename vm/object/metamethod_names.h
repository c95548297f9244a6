// The metatable keys that the VM itself looks up.
#ifndef TYCHO_VM_OBJECT_METAMETHOD_NAMES_H
#define TYCHO_VM_OBJECT_METAMETHOD_NAMES_H

// The operators are in the order of LUA_OPADD and the rest.
// clang-format off
#define METAMETHOD_LIST(X)                                                                                          \
    X(ADD, "add") X(SUBTRACT, "sub") X(MULTIPLY, "mul") X(MODULO, "mod") X(POWER, "pow") X(DIVIDE, "div")           \
    X(FLOOR_DIVIDE, "idiv") X(BIT_AND, "band") X(BIT_OR, "bor") X(BIT_XOR, "bxor") X(SHIFT_LEFT, "shl")             \
    X(SHIFT_RIGHT, "shr") X(NEGATE, "unm") X(BIT_NOT, "bnot")                                                       \
    X(INDEX, "index") X(NEW_INDEX, "newindex") X(LENGTH, "len") X(EQUAL, "eq") X(LESS, "lt") X(AT_MOST, "le")       \
    X(CONCAT, "concat") X(CALL, "call") X(CLOSE, "close") X(GC, "gc") X(MODE, "mode") X(NAME, "name")               \
    X(METATABLE, "metatable") X(PAIRS, "pairs") X(TO_STRING, "tostring")
// clang-format on

#define METAMETHOD_AS_ENUM(name, text) META_##name,
typedef enum { METAMETHOD_LIST(METAMETHOD_AS_ENUM) METAMETHOD_COUNT } Metamethod;
#undef METAMETHOD_AS_ENUM

// With the two underscores.
extern const char *const metamethod_names[METAMETHOD_COUNT];

#endif
