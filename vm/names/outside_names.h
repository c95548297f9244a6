// Names a C function from another thread, while the VM is held up in it. As in vm/observe/outside_frames.h, every byte
// is copied through `reader`, and nothing that was read is trusted.
//
// Thread: any.
#ifndef TYCHO_VM_NAMES_OUTSIDE_NAMES_H
#define TYCHO_VM_NAMES_OUTSIDE_NAMES_H

#include "base/os.h"
#include "vm/names/name_index.h"

typedef struct OutsideName {
    char text[MAX_NAME_BYTES];
    uint64_t identity;
} OutsideName;

typedef struct OutsideFunction {
    Value value; // a copy
    lua_CFunction address;
} OutsideFunction;

// These return false if they find no name. This one reads the index, which may be NULL.
bool outside_names_find_known(const MemoryReader *reader, const NameIndex *index, OutsideFunction function,
                              OutsideName *out);

// Searches package.loaded, the globals, and the registry's named metatables.
bool outside_names_search(const MemoryReader *reader, const Vm *vm, OutsideFunction function, OutsideName *out);

// Copies the start of a string. Returns false if it cannot be read.
bool outside_names_read_string(const MemoryReader *reader, const String *string, char out[MAX_NAME_BYTES]);

#endif
