// What a build with LUA_USE_APICHECK knows of C frames, and how it reports misuse. vm/api/checks.h has the checks that
// the API's functions make. In any other build, none of this is called.
#ifndef TYCHO_VM_EXECUTE_API_CHECK_H
#define TYCHO_VM_EXECUTE_API_CHECK_H

#include "vm/object/state.h"

#ifdef LUA_USE_APICHECK
enum { API_IS_CHECKED = true };
#else
enum { API_IS_CHECKED = false };
#endif

// Raises "API misuse in `function`: ", followed by the cause, which is formatted as by lua_pushfstring.
NO_RETURN COLD void api_fail(lua_State *L, const char *function, const char *format, ...);

// The top frame has just begun, and may use LUA_MINSTACK slots above its arguments.
void api_begin_frame(lua_State *L);

// The top frame may from now on use `count` slots above `L->top`.
void api_grant_room(lua_State *L, int count);

// How many more values the top frame may push.
int api_free_slots(lua_State *L);

// The C function of the top frame has returned `count`. Raises if it has not that many values.
void api_check_results(lua_State *L, int count);

#endif
