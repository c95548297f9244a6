// Listing bytecode for people to read.
#ifndef TYCHO_VM_BYTECODE_DISASSEMBLER_H
#define TYCHO_VM_BYTECODE_DISASSEMBLER_H

#include "vm/object/function.h"

#include <stdio.h>

// Lists the function, then the functions inside it.
void disassemble_prototype(FILE *out, const Prototype *prototype);

#endif
