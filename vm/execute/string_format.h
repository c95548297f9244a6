// The small format language of lua_pushfstring, which the VM's own messages use too.
#ifndef TYCHO_VM_EXECUTE_STRING_FORMAT_H
#define TYCHO_VM_EXECUTE_STRING_FORMAT_H

#include "vm/object/value.h"

#include <stdarg.h>

// Formats as lua_pushfstring does, and pushes the result. Can collect and raise.
const char *string_push_format(lua_State *L, const char *format, ...);
const char *string_push_format_list(lua_State *L, const char *format, va_list arguments);

#endif
