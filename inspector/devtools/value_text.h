// Short texts for Lua values, in Lua's own notation.
//
// Thread: the VM thread. `index` is positive, and the stack has room for LUA_MINSTACK more. These can raise.
// Invariant: no metamethod is called.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_VALUE_TEXT_H
#define TYCHO_INSPECTOR_DEVTOOLS_VALUE_TEXT_H

#include "lua.h"

// What does not fit ends in "...". A zero follows the bytes.
typedef struct ValueText {
    size_t length;
    char bytes[256];
} ValueText;

// "Player", "FILE*" or "table"; as a heap snapshot names it.
ValueText value_text_class(lua_State *L, int index);

// `1.0`, `"text"`, `Player`, `function <game.lua:12>`.
ValueText value_text_name(lua_State *L, int index);

// Likewise, with a table's first entries: `Player {name = "Ada", score = 3}`.
ValueText value_text_summary(lua_State *L, int index);

// As the name of a property. Keys that differ get names that differ, unless they are long.
ValueText value_text_key(lua_State *L, int index);

#endif
