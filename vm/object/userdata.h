// Full userdata.
#ifndef TYCHO_VM_OBJECT_USERDATA_H
#define TYCHO_VM_OBJECT_USERDATA_H

#include "vm/object/value.h"

enum { USERDATA_ALIGNMENT = 16 };

// `header.extra` is unused. The user's bytes follow the user values, aligned as the allocator aligns, up to 16.
struct Userdata {
    Object header;
    uint16_t value_count;
    size_t size;
    Table *metatable;
    LooseLink link; // inside, so that the bytes of a loose one are as far into its allocation as on lua5.4
    Value values[];
};

_Static_assert(sizeof(Userdata) % USERDATA_ALIGNMENT == 0, "the user's bytes keep the cell's alignment");

ALWAYS_INLINE void *userdata_bytes(Userdata *userdata) {
    return userdata->values + userdata->value_count;
}

// Can collect and raise. The result is not rooted.
Userdata *userdata_create(lua_State *L, size_t size, int value_count);

#endif
