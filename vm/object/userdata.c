// Full userdata. See userdata.h.
#include "vm/object/userdata.h"

#include "vm/heap/allocate.h"

Userdata *userdata_create(lua_State *L, size_t size, int value_count) {
    if (size > SIZE_MAX / 2) vm_raise_error(L, "memory allocation error: block too big");
    Userdata *userdata = heap_new_userdata(L, sizeof(Userdata) + (size_t)value_count * sizeof(Value) + size);
    userdata->value_count = (uint16_t)value_count;
    userdata->size = size;
    userdata->metatable = NULL;
    for (int index = 0; index < value_count; index++) value_set_nil(&userdata->values[index]);
    return userdata;
}
