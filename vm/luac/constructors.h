// Finds the constructors that can be made whole by one instruction, as the compiler makes small records and arrays.
//
// luac5.4 makes an empty table and fills it. If nothing else can see the table meanwhile, the values can be computed
// first instead, into the registers from the table's own. The code that computes them is then moved to those registers.
#ifndef TYCHO_VM_LUAC_CONSTRUCTORS_H
#define TYCHO_VM_LUAC_CONSTRUCTORS_H

#include "vm/luac/function.h"

typedef struct Constructor {
    Shape *shape;   // NULL for an array
    uint32_t count; // of its values
    uint32_t last;  // the pc of its SETLIST, or of its last SETFIELD
} Constructor;

// For the NEWTABLE at `pc`. Returns false if its table must be made first. Can collect and raise.
bool luac_find_constructor(LuacFunction *function, uint32_t pc, Constructor *out);

#endif
