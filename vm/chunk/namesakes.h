// Finds the functions of a chunk that share a name, so that profiles can tell them apart without their lines, which
// change with every edit.
#ifndef TYCHO_VM_CHUNK_NAMESAKES_H
#define TYCHO_VM_CHUNK_NAMESAKES_H

#include "vm/object/function.h"

// Fills in `namesake_number`, `shares_line` and any missing `owner` of the functions under `main`, which is rooted.
// Equal names must be the same object. Can collect and raise.
void namesakes_number(lua_State *L, Prototype *main);

#endif
