// See value_text.h.
#include "inspector/devtools/value_text.h"

#include "base/paths.h"
#include "vm/observe/heap_walk.h"

#include <string.h>

enum { SUMMARY_BYTES = 64, QUOTED_BYTES = 24 };

static void add_bytes(ValueText *text, const char *bytes, size_t length) {
    size_t room = sizeof text->bytes - 1 - text->length;
    memcpy(text->bytes + text->length, bytes, length < room ? length : room);
    text->length += length < room ? length : room;
    if (length > room) memcpy(text->bytes + text->length - 3, "...", 4);
    text->bytes[text->length] = '\0';
}

static void add(ValueText *text, const char *more) {
    add_bytes(text, more, strlen(more));
}

// Takes the string off the top of the stack.
static void add_top(ValueText *text, lua_State *L) {
    add(text, lua_tostring(L, -1));
    lua_pop(L, 1);
}

static void add_class(ValueText *text, lua_State *L, int index) {
    CellText name = {0};
    if (lua_getmetatable(L, index)) {
        name = heap_class_name(L, lua_topointer(L, -1));
        lua_pop(L, 1);
    }
    if (name.bytes != NULL) {
        add_bytes(text, name.bytes, name.length);
    } else {
        add(text, lua_typename(L, lua_type(L, index)));
    }
}

static void add_quoted(ValueText *text, lua_State *L, int index, size_t limit) {
    size_t length = 0;
    const char *bytes = lua_tolstring(L, index, &length);
    add(text, "\"");
    add_bytes(text, bytes, length < limit ? length : limit);
    add(text, length > limit ? "...\"" : "\"");
}

static void add_function(ValueText *text, lua_State *L, int index) {
    lua_Debug function;
    lua_pushvalue(L, index);
    lua_getinfo(L, ">S", &function);
    if (lua_iscfunction(L, index)) {
        add(text, "function [C]");
    } else {
        const char *name = function.source[0] == '@' ? path_find_name(function.short_src) : function.short_src;
        lua_pushfstring(L, "function <%s:%d>", name, function.linedefined);
        add_top(text, L);
    }
}

static void add_name(ValueText *text, lua_State *L, int index) {
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN: add(text, lua_toboolean(L, index) ? "true" : "false"); break;
    case LUA_TNUMBER:
        lua_pushvalue(L, index);
        add_top(text, L);
        break;
    case LUA_TSTRING: add_quoted(text, L, index, QUOTED_BYTES); break;
    case LUA_TFUNCTION: add_function(text, L, index); break;
    default: add_class(text, L, index);
    }
}

static void add_address(ValueText *text, lua_State *L, int index) {
    lua_pushfstring(L, ": %p", lua_topointer(L, index));
    add_top(text, L);
}

// A string that could be taken for another kind of key is quoted.
static void add_key(ValueText *text, lua_State *L, int index) {
    int type = lua_type(L, index);
    size_t length = 0;
    const char *bytes = type == LUA_TSTRING ? lua_tolstring(L, index, &length) : "";
    if (length > 0 && strchr("0123456789-[", bytes[0]) == NULL) {
        add_bytes(text, bytes, length);
        return;
    }
    add(text, "[");
    if (type == LUA_TSTRING) {
        add_quoted(text, L, index, sizeof text->bytes);
    } else {
        add_name(text, L, index);
    }
    if (type != LUA_TSTRING && type != LUA_TNUMBER && type != LUA_TBOOLEAN) add_address(text, L, index);
    add(text, "]");
}

static void add_entries(ValueText *text, lua_State *L, int index) {
    lua_Integer count = 0;
    add(text, "{");
    for (lua_pushnil(L); lua_next(L, index) != 0; lua_pop(L, 1)) {
        int value = lua_gettop(L), key = value - 1;
        if (count++ > 0) add(text, ", ");
        if (text->length > SUMMARY_BYTES) {
            add(text, "...");
            lua_pop(L, 2);
            break;
        }
        if (!lua_isinteger(L, key) || lua_tointeger(L, key) != count) {
            add_key(text, L, key);
            add(text, " = ");
        }
        add_name(text, L, value);
    }
    add(text, "}");
}

ValueText value_text_class(lua_State *L, int index) {
    ValueText text = {0};
    add_class(&text, L, index);
    return text;
}

ValueText value_text_name(lua_State *L, int index) {
    ValueText text = {0};
    add_name(&text, L, index);
    return text;
}

ValueText value_text_summary(lua_State *L, int index) {
    ValueText text = value_text_name(L, index);
    if (lua_istable(L, index)) {
        if (strcmp(text.bytes, "table") == 0) text.length = 0;
        if (text.length > 0) add(&text, " ");
        add_entries(&text, L, index);
    } else if (!lua_isfunction(L, index)) {
        add_address(&text, L, index);
    }
    return text;
}

// The front end sorts names that are bare numbers by their value.
ValueText value_text_key(lua_State *L, int index) {
    ValueText text = {0};
    (lua_isinteger(L, index) ? add_name : add_key)(&text, L, index);
    return text;
}
