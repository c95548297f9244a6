// Converts between Lua values and the types of tycho.h. See arguments.h.
#include "profiler/lua/arguments.h"

#include <string.h>

static int raise_unknown_option(lua_State *L, int index, const OptionField *fields) {
    lua_pushfstring(L, "unknown option '%s'; the options are ", luaL_tolstring(L, -2, NULL));
    for (const OptionField *field = fields; field->name != NULL; field++) {
        lua_pushfstring(L, field == fields ? "%s" : ", %s", field->name);
        lua_concat(L, 2);
    }
    return luaL_argerror(L, index, lua_tostring(L, -1));
}

static int raise_bad_option_value(lua_State *L, int index, const OptionField *field) {
    const char *found = lua_type(L, -1) == LUA_TNUMBER ? lua_tostring(L, -1) : luaL_typename(L, -1);
    const char *wanted = field->kind == OPTION_BOOLEAN ? "a boolean" : "a coroutine";
    if (field->kind != OPTION_BOOLEAN && field->kind != OPTION_COROUTINE) {
        wanted =
            lua_pushfstring(L, field->maximum == LUA_MAXINTEGER ? "%s of at least %I" : "%s from %I to %I",
                            field->kind == OPTION_DOUBLE ? "a number" : "an integer", field->minimum, field->maximum);
    }
    return luaL_argerror(L, index, lua_pushfstring(L, "option '%s' must be %s, got %s", field->name, wanted, found));
}

// Stores the value on top of the stack, if it suits the field.
static bool store_option(lua_State *L, const OptionField *field, void *target) {
    if (field->kind == OPTION_BOOLEAN) {
        *(bool *)target = lua_toboolean(L, -1);
        return lua_isboolean(L, -1);
    }
    if (field->kind == OPTION_COROUTINE) {
        *(lua_State **)target = lua_tothread(L, -1);
        return lua_isthread(L, -1);
    }
    if (lua_type(L, -1) != LUA_TNUMBER) return false;
    if (field->kind == OPTION_DOUBLE) {
        double number = *(double *)target = lua_tonumber(L, -1);
        return number >= (double)field->minimum && number <= (double)field->maximum;
    }
    int is_integer;
    lua_Integer integer = lua_tointegerx(L, -1, &is_integer);
    if (field->kind == OPTION_UINT32) *(uint32_t *)target = (uint32_t)integer;
    if (field->kind == OPTION_UINT64) *(uint64_t *)target = (uint64_t)integer;
    if (field->kind == OPTION_SIZE) *(size_t *)target = (size_t)integer;
    return is_integer && integer >= field->minimum && integer <= field->maximum;
}

void arguments_read_options(lua_State *L, int index, const OptionField *fields, void *options) {
    if (lua_isnoneornil(L, index)) return;
    luaL_checktype(L, index, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        const OptionField *field = fields;
        while (field->name != NULL && strcmp(field->name, key) != 0) field++;
        if (field->name == NULL) {
            raise_unknown_option(L, index, fields);
        } else if (!store_option(L, field, (char *)options + field->offset)) {
            raise_bad_option_value(L, index, field);
        }
    }
}

const char *arguments_read_title_and_options(lua_State *L, const OptionField *fields, void *options) {
    if (lua_istable(L, 1)) {
        luaL_argcheck(L, lua_isnoneornil(L, 2), 2, "the title goes before the options");
        arguments_read_options(L, 1, fields, options);
        lua_pushnil(L);
        lua_insert(L, 1);
    } else {
        arguments_read_options(L, 2, fields, options);
    }
    lua_settop(L, 2);
    return arguments_optional_text(L, 1);
}

const char *arguments_check_text(lua_State *L, int index) {
    size_t length;
    const char *text = luaL_checklstring(L, index, &length);
    luaL_argcheck(L, strlen(text) == length, index, "string contains zeros");
    return text;
}

const char *arguments_optional_text(lua_State *L, int index) {
    return lua_isnoneornil(L, index) ? "" : arguments_check_text(L, index);
}

uint32_t arguments_optional_top(lua_State *L, int index) {
    if (lua_isnoneornil(L, index)) return 0;
    lua_Integer top = luaL_checkinteger(L, index);
    luaL_argcheck(L, top >= 1, index, "the number of rows must be at least 1");
    return top < UINT32_MAX ? (uint32_t)top : UINT32_MAX;
}

int results_from_status(lua_State *L, TychoStatus status) {
    if (status != TYCHO_OK) {
        return luaL_error(L, "%s", status == TYCHO_ERROR_IO ? Tycho_GetSaveError() : Tycho_StatusMessage(status));
    }
    lua_pushboolean(L, true);
    return 1;
}

int results_from_recording(lua_State *L, TychoStatus status, const char *kind, const char *title) {
    switch (status) {
    case TYCHO_ERROR_ALREADY_PROFILING:
        if (title[0] == '\0') return luaL_error(L, "a %s recording without a title is already running", kind);
        return luaL_error(L, "a %s recording called '%s' is already running", kind, title);
    case TYCHO_ERROR_NOT_PROFILING:
        if (title[0] == '\0') return luaL_error(L, "no %s recording is running", kind);
        return luaL_error(L, "no %s recording called '%s' is running", kind, title);
    case TYCHO_ERROR_TOO_MANY_RECORDINGS:
        return luaL_error(L, "too many %s recordings (the limit is %d)", kind, (int)TYCHO_MAX_RECORDINGS);
    default: return results_from_status(L, status);
    }
}

void results_set_integer(lua_State *L, const char *key, int64_t value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void results_set_count(lua_State *L, const char *key, uint64_t value) {
    results_set_integer(L, key, (int64_t)value);
}

void results_set_number(lua_State *L, const char *key, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

void results_set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void results_set_text(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void results_push_function(lua_State *L, const TychoFrame *frame) {
    static const char *const kinds[] = {[TYCHO_FRAME_LUA] = "lua",
                                        [TYCHO_FRAME_NATIVE] = "native",
                                        [TYCHO_FRAME_SPECIAL] = "special",
                                        [TYCHO_FRAME_MACHINE] = "machine",
                                        [TYCHO_FRAME_ZONE] = "zone"};
    lua_newtable(L);
    results_set_text(L, "name", frame->name);
    results_set_text(L, "kind", kinds[frame->kind]);
    results_set_text(L, "url", frame->url);
    results_set_integer(L, "script_id", frame->script_id);
    results_set_integer(L, "defined_line", frame->line);
    results_set_integer(L, "column", frame->column);
    if (frame->library != NULL) results_set_text(L, "library", frame->library->path);
}

void results_append(lua_State *L) {
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

void results_append_node(lua_State *L, uint32_t id, uint32_t parent_id) {
    results_set_integer(L, "id", id);
    lua_newtable(L);
    lua_setfield(L, -2, "children");
    if (parent_id != 0) {
        results_set_integer(L, "parent_id", parent_id);
        lua_rawgeti(L, -2, parent_id);
        lua_getfield(L, -1, "children");
        lua_pushvalue(L, -3);
        results_append(L);
        lua_pop(L, 2);
    }
    lua_rawseti(L, -2, id);
}

void results_set_stack(lua_State *L, const TychoStack *stack) {
    lua_newtable(L);
    for (; stack != NULL; stack = stack->caller) {
        results_push_function(L, stack->frame);
        results_set_integer(L, "line", stack->line);
        results_append(L);
    }
    lua_setfield(L, -2, "stack");
}
