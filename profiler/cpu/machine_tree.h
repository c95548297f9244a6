// Gives a native profile its names. As it was recorded, its tree has a node for each address. Those of one function
// become one node, and a function that was inlined gets its own.
//
// Thread: any, and several at once. As for machine_names_update, hold no lock that the VM thread takes.
#ifndef TYCHO_PROFILER_CPU_MACHINE_TREE_H
#define TYCHO_PROFILER_CPU_MACHINE_TREE_H

#include "profiler/cpu/cpu_profile.h"

// Call it before the profile is read. It does nothing the second time, or to a profile that is not native. Without the
// memory, the profile keeps its addresses, which are named after their library and offset.
void machine_tree_name(TychoCpuProfile *profile);

#endif
