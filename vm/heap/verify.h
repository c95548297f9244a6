// A check of the heap's invariants, for STRESS_VERIFY.
#ifndef TYCHO_VM_HEAP_VERIFY_H
#define TYCHO_VM_HEAP_VERIFY_H

#include "vm/object/state.h"

// Asserts, between the end of marking and the sweep, that nothing that will survive refers to anything that will not.
void heap_verify(Vm *vm);

#endif
