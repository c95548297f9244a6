// The native-code tier, as the rest of the VM sees it. README.md in this folder explains how it works.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_JIT_JIT_H
#define TYCHO_VM_JIT_JIT_H

#include "vm/object/state.h"

// How many calls and turns of its loops make a function hot. At 1,000, compilers that run for a fifth of a second were
// up to a quarter slower than interpreted, and took a quarter more memory.
enum { JIT_DEFAULT_THRESHOLD = 10000 };

// Turns the tier on, or with 0 off. That takes no memory until some function is hot. Returns whether it is on: it is
// not in a build without it, or once the system has refused it memory.
bool jit_set_threshold(Vm *vm, uint32_t threshold);

// Forgets all machine code. Any that is in the middle of a call goes on in the interpreter, or in new code.
void jit_discard(Vm *vm, const char *reason);

// For when a frame's register has been changed from outside.
ALWAYS_INLINE void jit_forget_frames(Vm *vm) {
    vm->jit_epoch++;
}

void jit_destroy(Vm *vm);

#endif
