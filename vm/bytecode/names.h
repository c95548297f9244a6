// Working out, from bytecode, what the source called a value. Nothing here allocates.
#ifndef TYCHO_VM_BYTECODE_NAMES_H
#define TYCHO_VM_BYTECODE_NAMES_H

#include "vm/object/function.h"

typedef struct ValueName {
    const char *kind; // "global", "local", "upvalue", "field", "method", "constant" and so on; NULL if unknown
    const char *name;
} ValueName;

// Returns the instruction that surely gave register `index` the value that it has at `offset`, or NULL.
const Instruction *name_find_writer(const Prototype *prototype, uint32_t offset, uint32_t index);

// Names what register `index` holds as the instruction at `offset` begins.
ValueName name_register(const Prototype *prototype, uint32_t offset, uint32_t index);

// Names the function that the instruction at `offset` calls. For a metamethod that is "metamethod" and a name such as
// "index"; for a generic loop, "for iterator" twice.
ValueName name_callee(const Prototype *prototype, uint32_t offset);

// For the OP_ITERATE_CALL at `offset`, names the function that made the loop's iterator, or else the iterator itself.
ValueName name_iterator(const Prototype *prototype, uint32_t offset);

// Shortens a chunk's name for messages, as lua_Debug's `short_src`.
void name_chunk(char out[LUA_IDSIZE], const char *source, size_t length);

#endif
