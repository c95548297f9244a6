// Opening and emptying a state's space, and choosing the mode that its code is compiled in. jit.h has the rest.
#ifndef TYCHO_VM_JIT_LIFE_H
#define TYCHO_VM_JIT_LIFE_H

#include "vm/jit/jit.h"

// Opens the space if need be, and discards code of the wrong mode. If the system refuses, it turns the tier off, and
// returns false.
bool life_get_ready(Vm *vm);

bool life_suits_mode(const Vm *vm);

// Discards all code, and has each function earn it again.
void life_discard_for_room(Vm *vm);

// True if most of the code belongs to functions that have been freed; or, in a stress mode, at every chance that still
// lets the program get on.
bool life_is_due_to_discard(Vm *vm);

#endif
