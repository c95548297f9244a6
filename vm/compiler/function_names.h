// Spells the names that profiles and listings give to functions. These can collect and raise, and the workspace roots
// their results.
#ifndef TYCHO_VM_COMPILER_FUNCTION_NAMES_H
#define TYCHO_VM_COMPILER_FUNCTION_NAMES_H

#include "vm/chunk/workspace.h"

enum { MAX_NAME_PARTS = 8 };

// Gives `a.b.c`, or `a.b:c` for a method, from one or more parts with the last first.
String *function_name_from_path(Workspace *workspace, String *const *parts, uint32_t count, bool is_method);

// Gives `callee("label") callback`. `label` may be NULL.
String *function_name_for_callback(Workspace *workspace, const String *callee, const String *label);

#endif
