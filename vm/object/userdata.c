// Full userdata. See userdata.h.
#include "vm/object/userdata.h"

#include "vm/heap/allocate.h"

Userdata *userdata_create(lua_State *L, size_t size, int value_count) {
    // A size that is a multiple of 16 falls in a size class that is one too, which keeps the cell aligned.
    enum { ALIGNMENT = 16 };
    if (size > SIZE_MAX / 2) vm_raise_error(L, "memory allocation error: block too big");
    size_t bytes =
        sizeof(Userdata) + (size_t)value_count * sizeof(Value) + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    Userdata *userdata = (Userdata *)heap_new_object(L, TAG_USERDATA, bytes);
    userdata->value_count = (uint16_t)value_count;
    userdata->size = size;
    userdata->metatable = NULL;
    for (int index = 0; index < value_count; index++) value_set_nil(&userdata->values[index]);
    return userdata;
}
