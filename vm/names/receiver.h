// Finds the object that Lua code called a C method on. The method's first argument will not do, since bindings clear
// their stack, and may have put their result there.
//
// Thread: the VM thread. It only reads, and calls no metamethod.
#ifndef TYCHO_VM_NAMES_RECEIVER_H
#define TYCHO_VM_NAMES_RECEIVER_H

#include "vm/object/frame.h"

// Returns NULL unless the call was `path:method()`, where the path is a variable and its fields.
const Value *receiver_find(const Vm *vm, Frame callee);

#endif
