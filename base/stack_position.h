// A place on a C stack, in few enough bits for the spare bytes of a Lua frame. It tells which C frames lie inside a
// call from C into Lua, and which around it.
//
// Invariant: it holds the low bits of an address, so two compare rightly if they are within 8 MiB of each other.
#ifndef TYCHO_BASE_STACK_POSITION_H
#define TYCHO_BASE_STACK_POSITION_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t StackPosition;

enum {
    STACK_POSITION_BITS = 20,
    STACK_POSITION_MASK = (1 << STACK_POSITION_BITS) - 1,
    NO_STACK_POSITION = 1 << STACK_POSITION_BITS,
};

// Frames are aligned to 16 bytes.
static inline StackPosition stack_position_of(uintptr_t address) {
    return (StackPosition)(address >> 4) & STACK_POSITION_MASK;
}

// Where the present function's frame begins. Its callers are at that place or outside it.
#define STACK_POSITION_OF_CALL() stack_position_of((uintptr_t)__builtin_dwarf_cfa())

// How far outside `inner` it is, if it is.
static inline uint32_t stack_position_distance_bytes(StackPosition inner, StackPosition outer) {
    return ((outer - inner) & STACK_POSITION_MASK) << 4;
}

// Stacks grow downwards.
static inline bool stack_position_is_inside(StackPosition inner, StackPosition outer) {
    return ((inner - outer) & STACK_POSITION_MASK) > STACK_POSITION_MASK / 2;
}

#endif
