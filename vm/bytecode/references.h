// The objects that code refers to. They lie among the instructions, since there is no constant pool.
#ifndef TYCHO_VM_BYTECODE_REFERENCES_H
#define TYCHO_VM_BYTECODE_REFERENCES_H

#include "vm/object/function.h"
#include "vm/object/upcalls.h"

// Visits the constants and cached shapes that the collector has not made black yet. The prototype must have code.
// Never collects or raises.
void code_visit_unmarked(const Prototype *prototype, ReferenceVisitor visit, void *context);

#endif
