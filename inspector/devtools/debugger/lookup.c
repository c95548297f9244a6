// Each function that reads a part of the path pushes its value, or returns false. See lookup.h.
#include "inspector/devtools/debugger/lookup.h"

#include "inspector/devtools/console_input.h"
#include "inspector/devtools/remote_objects.h"

#include "lauxlib.h"

#include <string.h>

#define DIGITS "0123456789"
#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

enum { MAX_NESTING = 8, MAX_INDEX_CHAIN = 32 };

typedef struct Lookup {
    lua_State *L;
    const StoppedFrame *frame;
    const char *text;
} Lookup;

static bool take(Lookup *lookup, char byte) {
    lookup->text += strspn(lookup->text, " ");
    if (*lookup->text != byte) return false;
    lookup->text++;
    return true;
}

static bool read_word(Lookup *lookup) {
    lookup->text += strspn(lookup->text, " ");
    size_t length = strspn(lookup->text, NAME_BYTES);
    lua_pushlstring(lookup->L, lookup->text, length);
    lookup->text += length;
    return length > 0;
}

// Replaces an object and a key with the field. An `__index` that is not a function is followed.
static bool index_without_calls(lua_State *L) {
    for (int step = 0; step < MAX_INDEX_CHAIN; step++) {
        lua_pushvalue(L, -1);
        bool is_table = lua_istable(L, -3);
        if (is_table && lua_rawget(L, -3) != LUA_TNIL) {
            lua_replace(L, -3);
            lua_pop(L, 1);
            return true;
        }
        lua_pop(L, 1);
        int handler = luaL_getmetafield(L, -2, "__index");
        if (handler == LUA_TNIL) {
            lua_pop(L, 2);
            lua_pushnil(L);
            return is_table;
        }
        if (handler == LUA_TFUNCTION) return false;
        lua_replace(L, -3);
    }
    return false;
}

// A global that is nil is refused, since a hover may be over a keyword or a comment.
static bool read_variable(Lookup *lookup) {
    lua_State *L = lookup->L;
    if (!read_word(lookup)) return false;
    const char *name = lua_tostring(L, -1);
    if (lua_stringtonumber(L, name) == 0 && !scopes_push_variable(L, lookup->frame, name)) {
        scopes_push_globals(L, lookup->frame);
        if (strcmp(name, "globalThis") != 0) {
            lua_insert(L, -2);
            return index_without_calls(L) && !lua_isnil(L, -1);
        }
    }
    lua_remove(L, -2);
    return true;
}

static bool read_string(Lookup *lookup, char quote) {
    size_t length = strcspn(lookup->text, (char[]){quote, '\\', '\0'});
    lua_pushlstring(lookup->L, lookup->text, length);
    lookup->text += length;
    return take(lookup, quote);
}

static bool replace_with_length(lua_State *L) {
    bool has_length =
        lua_type(L, -1) == LUA_TSTRING || (lua_istable(L, -1) && luaL_getmetafield(L, -1, "__len") == LUA_TNIL);
    lua_pushinteger(L, (lua_Integer)lua_rawlen(L, -1));
    lua_remove(L, -2);
    return has_length;
}

static bool read_path(Lookup *lookup, int depth) {
    luaL_checkstack(lookup->L, LUA_MINSTACK, NULL);
    if (take(lookup, '"') || take(lookup, '\'')) return read_string(lookup, lookup->text[-1]);
    bool wants_length = take(lookup, '#');
    if (depth == MAX_NESTING || !read_variable(lookup)) return false;
    for (;;) {
        if (take(lookup, '.')) {
            if (!read_word(lookup)) return false;
        } else if (!take(lookup, '[')) {
            return !wants_length || replace_with_length(lookup->L);
        } else if (!read_path(lookup, depth + 1) || !take(lookup, ']')) {
            return false;
        }
        if (!index_without_calls(lookup->L)) return false;
    }
}

void lookup_evaluate(Call *call, const StoppedFrame *frame) {
    const char *input = call_read_text(call, "expression", NULL);
    const char *group = call_read_text(call, "objectGroup", "");
    call_read_flag(call, "throwOnSideEffect");
    if (call->error != ERROR_NONE) return;
    Lookup lookup = {call->L, frame, lua_pushlstring(call->L, input, console_input_measure(input))};
    if (read_path(&lookup, 0) && take(&lookup, '\0')) {
        json_key(call->result, "result");
        remote_objects_write(call, lua_gettop(call->L), group);
    } else {
        console_input_refuse_preview(call);
    }
}
