// The functions of the base library that convert values and reach past metamethods.
//
// Thread: the state's own.
#ifndef TYCHO_VM_STDLIB_BASE_VALUES_H
#define TYCHO_VM_STDLIB_BASE_VALUES_H

#include "vm/stdlib/library.h"

extern const LibraryFunction base_value_functions[];

#endif
