// Marking the values of tables with weak keys: each is reached only once its key is.
#ifndef TYCHO_VM_HEAP_EPHEMERONS_H
#define TYCHO_VM_HEAP_EPHEMERONS_H

#include "vm/object/state.h"

// Marks the values whose keys have been reached, in the listed weak tables and entries, until that reaches nothing
// more. It takes linear time unless the host refuses memory.
void ephemerons_mark(Vm *vm);

#endif
