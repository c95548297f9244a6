// The part of a pointer that is not its address. An Arm processor ignores the top byte, so allocators keep a tag there,
// as Android's does. With memory tagging, an access through a pointer that has lost its tag faults.
//
// Invariant: a pointer that is stored, followed or given back keeps its tag. Only to measure the distance between two
// allocations, or two variables on a stack, are the tags left off.
#ifndef TYCHO_BASE_POINTER_TAG_H
#define TYCHO_BASE_POINTER_TAG_H

#include <stdint.h>

#ifdef __aarch64__
#define POINTER_TAG_MASK (UINT64_C(0xFF) << 56)
#else
#define POINTER_TAG_MASK UINT64_C(0)
#endif

static inline uintptr_t pointer_address(const void *pointer) {
    return (uintptr_t)pointer & ~POINTER_TAG_MASK;
}

#endif
