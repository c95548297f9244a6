// Versions: the places in generated code that a path can join, each with the context that the code after it assumes.
//
// An instruction may have several, for different types. A path that comes to it takes one that assumes no more than the
// path knows; or one for which it can check the rest; or else starts another. Past a few, the new one assumes nothing.
// Chevalier-Boisvert and Feeley call this basic block versioning (ECOOP 2015).
#ifndef TYCHO_VM_JIT_VERSIONS_H
#define TYCHO_VM_JIT_VERSIONS_H

#include "vm/jit/compiler.h"

// Returns true if the path has joined a version, which ends the session. Otherwise it is to go on with the instruction,
// and `c->may_add_version` says whether it has yet to be listed.
bool versions_join(Compiler *c);

// Lists the code as a version for the present position.
void versions_add(Compiler *c, const Snapshot *snapshot, CodeOffset code);

// If a version assumes no more than is known, moves the values to where it has them and returns its code. Else 0.
CodeOffset versions_try_enter(Compiler *c);

#endif
