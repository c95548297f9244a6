// Full userdata.
#ifndef TYCHO_VM_OBJECT_USERDATA_H
#define TYCHO_VM_OBJECT_USERDATA_H

#include "vm/object/value.h"

// `header.extra` is unused. The user's bytes follow the user values, aligned as malloc aligns.
struct Userdata {
    Object header;
    uint16_t value_count;
    size_t size;
    Table *metatable;
    _Alignas(16) Value values[];
};

ALWAYS_INLINE void *userdata_bytes(Userdata *userdata) {
    return userdata->values + userdata->value_count;
}

// Can collect and raise. The result is not rooted.
Userdata *userdata_create(lua_State *L, size_t size, int value_count);

#endif
