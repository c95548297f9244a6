// The Lua module `tycho.profiler`, which offers what tycho.h does. profiler.d.lua documents it.
//
// Thread: the VM thread.
// Invariant: misuse and failure alike raise an error that names the cause, so that no profile is lost unnoticed.
#ifndef TYCHO_PROFILER_LUA_MODULE_H
#define TYCHO_PROFILER_LUA_MODULE_H

#include "lauxlib.h"

// The module's functions, by recorder.
extern const luaL_Reg lua_module_cpu_functions[];
extern const luaL_Reg lua_module_heap_functions[];
extern const luaL_Reg lua_module_external_functions[];
extern const luaL_Reg lua_module_wait_functions[];
extern const luaL_Reg lua_module_trace_functions[];

#endif
