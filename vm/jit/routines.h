// Short pieces of machine code that all functions share. Each takes its arguments in the two scratch registers, leaves
// any result in SCRATCH, and changes no register that holds a value.
//
//     ROUTINE_BARRIER         owner, target     for an owner that barriers apply to
//     ROUTINE_FIND_STRING     table, key        the key's Value, or nil_value
//     ROUTINE_FIND_INHERITED  metatable, key    as index_cache_find; the metatable may be NULL
//     ROUTINE_MISS_CELL       metatable, cell   likewise, and fills the IndexCell if it is empty
//
// ROUTINE_GO_ON is called as a function's code is, once the return addresses have been dropped. It runs `next_code`,
// and then the code of each frame that is returned to, for as long as that is simple.
#ifndef TYCHO_VM_JIT_ROUTINES_H
#define TYCHO_VM_JIT_ROUTINES_H

#include "vm/jit/space.h"

// The tag of what the last two give if the search meets an `__index` that is no table.
#define NOT_IN_TABLES TAG_INTERNAL

// Writes them, and the tables of C functions, to a space that has just been opened.
void routines_install(Jit *jit);

#endif
