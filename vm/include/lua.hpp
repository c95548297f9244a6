// The whole Lua API for C++ hosts. The functions have C linkage.
#ifndef lua_hpp
#define lua_hpp

extern "C" {
#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
}

#endif
