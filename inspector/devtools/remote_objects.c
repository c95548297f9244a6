// The registry has a table under each client's address, with an object at its id, and its group at the negated id.
// See remote_objects.h.
#include "inspector/devtools/remote_objects.h"

#include "inspector/devtools/client.h"
#include "inspector/devtools/value_text.h"

#include "lauxlib.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROPERTIES = 5000, MAX_STRING_BYTES = 1 << 20, MAX_COPIED_BYTES = 64 << 20 };

// ---- Ids ----

static bool push_store(Call *call) {
    return lua_rawgetp(call->L, LUA_REGISTRYINDEX, call->client) == LUA_TTABLE;
}

// The store is on top of the stack.
static void forget(lua_State *L, lua_Integer id) {
    if (id <= 0) return;
    lua_pushnil(L);
    lua_rawseti(L, -2, id);
    lua_pushnil(L);
    lua_rawseti(L, -2, -id);
}

static void write_new_id(Call *call, int index, const char *group) {
    lua_State *L = call->L;
    int top = lua_gettop(L);
    int64_t id = ++call->client->last_object_id;
    if (!push_store(call)) {
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, call->client);
    }
    forget(L, id - MAX_HELD_OBJECTS);
    lua_pushstring(L, group);
    lua_rawseti(L, -2, -id);
    lua_pushvalue(L, index);
    lua_rawseti(L, -2, id);
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)id);
    json_string(json_key(call->result, "objectId"), text);
    lua_settop(L, top);
}

// Returns 0 for what cannot be an id.
static lua_Integer read_id(const char *id) {
    return id[strspn(id, "0123456789")] == '\0' ? strtoll(id, NULL, 10) : 0;
}

const char *remote_objects_push(Call *call, const char *id) {
    lua_State *L = call->L;
    if (!push_store(call) || lua_rawgeti(L, -1, -read_id(id)) != LUA_TSTRING) return NULL;
    lua_rawgeti(L, -2, read_id(id));
    return lua_tostring(L, -2);
}

void remote_objects_release(Call *call, const char *id) {
    if (push_store(call)) forget(call->L, read_id(id));
}

void remote_objects_release_group(Call *call, const char *group, int64_t first_id) {
    lua_State *L = call->L;
    if (!push_store(call)) return;
    int64_t last = call->client->last_object_id;
    for (int64_t id = last; id >= first_id && id > last - MAX_HELD_OBJECTS; id--) {
        bool is_member = lua_rawgeti(L, -1, -id) == LUA_TSTRING && strcmp(lua_tostring(L, -1), group) == 0;
        lua_pop(L, 1);
        if (is_member) forget(L, id);
    }
}

bool remote_objects_release_all(Client *client, lua_State *L) {
    if (!lua_checkstack(L, 2)) return false;
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, client) != LUA_TNIL) {
        lua_pushnil(L);
        lua_rawsetp(L, LUA_REGISTRYINDEX, client);
    }
    lua_pop(L, 1);
    return true;
}

// ---- Values ----

// JSON has no infinity, and Lua's own text for a float may have the locale's comma.
static void write_number(Json *json, lua_State *L, int index) {
    if (lua_isinteger(L, index)) {
        json_integer(json, lua_tointeger(L, index));
        return;
    }
    char text[40];
    snprintf(text, sizeof text, "%.17g", lua_tonumber(L, index));
    size_t whole = strspn(text, "-0123456789"), point = strcspn(text + whole, "0123456789e");
    if (point > 0) {
        text[whole] = '.';
        memmove(text + whole + 1, text + whole + point, strlen(text + whole + point) + 1);
    }
    json_raw(json, isfinite(lua_tonumber(L, index)) ? text : "null");
}

static void write_string(Json *json, lua_State *L, int index) {
    size_t length = 0;
    const char *bytes = lua_tolstring(L, index, &length);
    json_raw(json, "\"");
    json_escape(json->sink, bytes, length < MAX_STRING_BYTES ? length : MAX_STRING_BYTES);
    if (length > MAX_STRING_BYTES) sink_format(json->sink, "... (%zu bytes in all)", length);
    sink_byte(json->sink, '"');
}

static void write_text(Json *json, const char *key, ValueText text) {
    json_bytes(json_key(json, key), text.bytes, text.length);
}

static void write_number_members(Json *json, lua_State *L, int index) {
    double number = lua_tonumber(L, index);
    json_string(json_key(json, "type"), "number");
    if (isfinite(number)) {
        write_number(json_key(json, "value"), L, index);
    } else {
        json_string(json_key(json, "unserializableValue"), isnan(number) ? "NaN"
                                                           : number > 0  ? "Infinity"
                                                                         : "-Infinity");
    }
    write_text(json, "description", value_text_name(L, index));
}

static void write_members(Call *call, int index, const char *group) {
    Json *json = call->result;
    lua_State *L = call->L;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    switch (lua_type(L, index)) {
    case LUA_TNIL:
        json_string(json_key(json, "type"), "object");
        json_string(json_key(json, "subtype"), "null");
        json_raw(json_key(json, "value"), "null");
        json_string(json_key(json, "description"), "nil");
        break;
    case LUA_TBOOLEAN:
        json_string(json_key(json, "type"), "boolean");
        json_boolean(json_key(json, "value"), lua_toboolean(L, index));
        break;
    case LUA_TNUMBER: write_number_members(json, L, index); break;
    case LUA_TSTRING:
        json_string(json_key(json, "type"), "string");
        write_string(json_key(json, "value"), L, index);
        break;
    default:
        // Functions are objects too, since the front end would read their descriptions as JavaScript.
        json_string(json_key(json, "type"), "object");
        write_text(json, "className", value_text_class(L, index));
        write_text(json, "description", value_text_summary(L, index));
        write_new_id(call, index, group);
    }
}

void remote_objects_write(Call *call, int index, const char *group) {
    json_begin_object(call->result);
    write_members(call, index, group);
    json_end_object(call->result);
}

// JSON has one kind of number, and a reader may keep only 15 digits of it.
static bool is_read_as_integer(double number) {
    return fabs(number) < 1e15 && number == floor(number);
}

static bool survives_json(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER)
        return is_read_as_integer(lua_tonumber(L, index)) == (bool)lua_isinteger(L, index);
    size_t length = 0, plain = 0;
    const char *bytes = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : "";
    while (plain < MAX_STRING_BYTES && bytes[plain] != '\0' && (uint8_t)bytes[plain] < 0x80) plain++;
    return plain == length;
}

void remote_objects_write_exactly(Call *call, int index) {
    json_begin_object(call->result);
    write_members(call, index, "");
    if (!survives_json(call->L, index)) write_new_id(call, index, "");
    json_end_object(call->result);
}

static Parameter find_member(const Call *call, const char *name, const char *member) {
    char path[64];
    snprintf(path, sizeof path, "%s.%s", name, member);
    return request_reader()->find_parameter(call->request, path);
}

static void push_unserializable(Call *call, const char *text) {
    static const struct {
        const char *text;
        double number;
    } numbers[] = {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}, {"-0", -0.0}};
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++) {
        if (strcmp(text, numbers[index].text) != 0) continue;
        lua_pushnumber(call->L, numbers[index].number);
        return;
    }
    call_fail(call, "Couldn't parse value object in call argument");
}

void remote_objects_push_argument(Call *call, const char *name) {
    lua_State *L = call->L;
    Parameter id = find_member(call, name, "objectId"), value = find_member(call, name, "value");
    Parameter special = find_member(call, name, "unserializableValue");
    if (request_reader()->find_parameter(call->request, name).type != PARAMETER_OTHER) {
        call_fail(call, "The new value is missing");
    } else if (id.type == PARAMETER_TEXT) {
        if (remote_objects_push(call, id.text) == NULL) call_fail(call, NO_SUCH_OBJECT);
    } else if (special.type == PARAMETER_TEXT) {
        push_unserializable(call, special.text);
    } else if (value.type == PARAMETER_NUMBER && is_read_as_integer(value.number)) {
        lua_pushinteger(L, (lua_Integer)value.number);
    } else if (value.type == PARAMETER_NUMBER) {
        lua_pushnumber(L, value.number);
    } else if (value.type == PARAMETER_TEXT) {
        lua_pushstring(L, value.text);
    } else if (value.type == PARAMETER_FLAG) {
        lua_pushboolean(L, value.flag);
    } else if (value.type == PARAMETER_OTHER) {
        call_fail(call, "A table must be given by its objectId");
    } else {
        lua_pushnil(L);
    }
}

static bool is_sequence(lua_State *L, int index) {
    lua_Integer count = 0;
    for (lua_pushnil(L); lua_next(L, index) != 0; lua_pop(L, 1)) {
        if (lua_isinteger(L, -2) && lua_tointeger(L, -2) == ++count) continue;
        lua_pop(L, 2);
        return false;
    }
    return count > 0;
}

static void write_json(Call *call, int index, int depth) {
    Json *json = call->result;
    lua_State *L = call->L;
    const SinkMemory *written = json->sink->context;
    if (depth > MAX_JSON_DEPTH) luaL_error(L, "Object reference chain is too long");
    if (written->length > MAX_COPIED_BYTES) luaL_error(L, "Object couldn't be returned by value");
    if (json->sink->error != 0) luaL_error(L, NO_MEMORY);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN: json_boolean(json, lua_toboolean(L, index)); return;
    case LUA_TNUMBER: write_number(json, L, index); return;
    case LUA_TSTRING: write_string(json, L, index); return;
    case LUA_TTABLE: break;
    default: json_raw(json, "null"); return;
    }
    bool is_array = is_sequence(L, index);
    (is_array ? json_begin_array : json_begin_object)(json);
    for (lua_pushnil(L); lua_next(L, index) != 0; lua_pop(L, 1)) {
        if (!is_array) json_key(json, value_text_key(L, lua_gettop(L) - 1).bytes);
        write_json(call, lua_gettop(L), depth + 1);
    }
    (is_array ? json_end_array : json_end_object)(json);
}

void remote_objects_write_copy(Call *call, int index) {
    if (!lua_istable(call->L, index)) {
        remote_objects_write(call, index, "");
        return;
    }
    json_begin_object(call->result);
    json_string(json_key(call->result, "type"), "object");
    json_key(call->result, "value");
    write_json(call, index, 1);
    json_end_object(call->result);
}

void remote_objects_pack(lua_State *L, int count) {
    lua_createtable(L, count, 0);
    lua_insert(L, -1 - count);
    for (int position = count; position > 0; position--) lua_rawseti(L, -1 - position, position);
    lua_createtable(L, 0, 1);
    lua_pushfstring(L, "(%d results)", count);
    lua_setfield(L, -2, "__name");
    lua_setmetatable(L, -2);
}

// ---- Properties ----

void remote_objects_write_property(Call *call, const char *name, size_t name_length, const char *group) {
    Json *json = call->result;
    json_begin_object(json);
    json_bytes(json_key(json, "name"), name, name_length);
    json_key(json, "value");
    remote_objects_write(call, lua_gettop(call->L), group);
    json_boolean(json_key(json, "writable"), true);
    json_boolean(json_key(json, "configurable"), true);
    json_boolean(json_key(json, "enumerable"), true);
    json_boolean(json_key(json, "isOwn"), true);
    json_end_object(json);
    lua_pop(call->L, 1);
}

// Returns how many entries were left out.
static lua_Integer write_entries(Call *call, int index, const char *group) {
    lua_State *L = call->L;
    const SinkMemory *written = call->result->sink->context;
    lua_Integer count = 0, left_out = 0;
    for (lua_pushnil(L); lua_next(L, index) != 0;) {
        if (++count > MAX_PROPERTIES || written->length > MAX_COPIED_BYTES) {
            left_out++;
            lua_pop(L, 1);
            continue;
        }
        ValueText key = value_text_key(L, lua_gettop(L) - 1);
        remote_objects_write_property(call, key.bytes, key.length, group);
    }
    return left_out;
}

enum { UPVALUE_NAME_BYTES = 32 };

// Returns the name that it is shown by; or NULL, having pushed nothing.
static const char *push_upvalue(lua_State *L, int index, int number, char buffer[UPVALUE_NAME_BYTES]) {
    const char *name = lua_isfunction(L, index) ? lua_getupvalue(L, index, number) : NULL;
    if (name == NULL || (name[0] != '\0' && name[0] != '(')) return name;
    snprintf(buffer, UPVALUE_NAME_BYTES, "upvalue %d", number);
    return buffer;
}

static void set_entry(lua_State *L, int index, const char *name) {
    int value = lua_gettop(L);
    lua_pushnil(L);
    while (lua_next(L, index) != 0) {
        lua_pop(L, 1);
        if (strcmp(value_text_key(L, value + 1).bytes, name) == 0) break;
    }
    if (lua_gettop(L) == value && lua_stringtonumber(L, name) == 0) lua_pushstring(L, name);
    lua_insert(L, -2);
    lua_rawset(L, index);
}

// A C function's upvalues are its own business, and a wrong one could crash it.
void remote_objects_set_property(Call *call, int index, const char *name) {
    lua_State *L = call->L;
    luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
    if (lua_istable(L, index)) {
        set_entry(L, index, name);
        return;
    }
    const char *other;
    char buffer[UPVALUE_NAME_BYTES];
    for (int number = 1; !lua_iscfunction(L, index) && (other = push_upvalue(L, index, number, buffer)) != NULL;
         number++) {
        lua_pop(L, 1);
        if (strcmp(other, name) == 0 && lua_setupvalue(L, index, number) != NULL) return;
    }
    call_fail(call, "That property cannot be set");
}

void remote_objects_write_properties(Call *call, int index, const char *group) {
    Json *json = call->result;
    lua_State *L = call->L;
    json_begin_array(json_key(json, "result"));
    lua_Integer left_out = lua_istable(L, index) ? write_entries(call, index, group) : 0;
    const char *name;
    char buffer[UPVALUE_NAME_BYTES];
    for (int number = 1; (name = push_upvalue(L, index, number, buffer)) != NULL; number++)
        remote_objects_write_property(call, name, strlen(name), group);
    json_end_array(json);

    json_begin_array(json_key(json, "internalProperties"));
    if (left_out > 0) {
        lua_pushinteger(L, left_out);
        remote_objects_write_property(call, "[[Entries not shown]]", strlen("[[Entries not shown]]"), group);
    }
    if (lua_getmetatable(L, index))
        remote_objects_write_property(call, "[[Metatable]]", strlen("[[Metatable]]"), group);
    json_end_array(json);
}
