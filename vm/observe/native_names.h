// Names for C functions, which have none of their own.
//
// Thread: the VM thread, as for frames.h.
#ifndef TYCHO_VM_OBSERVE_NATIVE_NAMES_H
#define TYCHO_VM_OBSERVE_NATIVE_NAMES_H

#include "vm/observe/frames.h"

// The name under which a library, a global or a registered metatable holds the frame's C function, such as
// "string.format", or NULL. Closures that share a C function are told apart. The text lives as long as the observation.
// The first meeting with a function searches the libraries, and takes memory from malloc.
const char *observe_find_library_name(Observation *observation, const ObservedFrame *frame);

// Likewise for a function that is not a closure.
const char *observe_find_function_name(Observation *observation, lua_CFunction function);

// The name of a function that a standard library makes, such as "string.gmatch iterator", or NULL. Any thread may ask.
const char *observe_find_made_name(lua_CFunction function);

typedef struct CallName {
    char text[72];
} CallName;

// The name by which Lua code called the frame's function, or NULL. It may lie in `buffer`. A loop over `lfs.dir(path)`
// calls its function "dir iterator", and gives no name to one that has the above.
const char *observe_find_call_name(const ObservedFrame *frame, CallName *buffer);

#endif
