// Builds the auxiliary library's error messages, tracebacks and failure results.
//
// Thread: the state's own. Scripts match on this wording, so it is that of Lua 5.4.8 to the letter.
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/c_library.h"
#include "base/hash.h"
#include "lauxlib.h"
#include "vm/execute/api_check.h"
#include "vm/object/table.h"
#include "vm/object/thread.h"

// A long traceback shows this many frames from each end.
enum { INNERMOST_FRAMES = 10, OUTERMOST_FRAMES = 11 };

// It is asked of every module, and the answer is nearly always no.
static bool may_have_field_of(const Vm *vm, const Table *table, Payload function) {
    for (size_t index = 0; index < table_node_count(vm, table); index++) {
        if (table->nodes[index].value.tag != TAG_NIL && table->nodes[index].value.as.bits == function.bits) return true;
    }
    for (size_t index = 0; index < table->shape->count; index++) {
        if (table->fields[index].tag != TAG_NIL && table->fields[index].as.bits == function.bits) return true;
    }
    return false;
}

static bool is_same_function(const Value *value, const Value *function) {
    return value->tag == function->tag && value->as.bits == function->as.bits;
}

// Returns a string key under which `module` holds the function, or NULL.
static String *find_key_of(const Vm *vm, const Table *module, const Value *function) {
    if (!may_have_field_of(vm, module, function->as)) return NULL;
    Value entry[2];
    for (uint32_t position = module->array_capacity; (position = table_next(vm, module, position, entry)) != 0;) {
        if (is_same_function(&entry[1], function) && value_is_string(entry)) return entry->as.string;
    }
    return NULL;
}

// The table of loaded modules is on top, above the function.
static const char *push_name_in_modules(lua_State *L) {
    const Table *loaded = L->top[-1].as.table;
    const Value *function = L->top - 2;
    Value entry[2];
    for (uint32_t position = loaded->array_capacity; (position = table_next(L->vm, loaded, position, entry)) != 0;) {
        if (!value_is_string(entry)) continue;
        String *key = entry[1].tag == TAG_TABLE ? find_key_of(L->vm, entry[1].as.table, function) : NULL;
        if (key == NULL && !is_same_function(&entry[1], function)) continue;
        stack_push(L, entry);
        if (key != NULL) stack_push_object(L, &key->header);
        barrier_thread(L);
        const char *prefix = entry->as.string->bytes;
        if (key == NULL) return lua_pushstring(L, prefix);
        return strcmp(prefix, LUA_GNAME) == 0 ? key->bytes : lua_pushfstring(L, "%s.%s", prefix, key->bytes);
    }
    return NULL;
}

// Pushes the name by which a loaded module offers the frame's function, as in "string.rep" or "print". Returns NULL,
// and pushes nothing, if none does.
static const char *push_exported_name(lua_State *L, lua_State *thread, lua_Debug *frame) {
    luaL_checkstack(L, 7, "not enough stack");
    if (!lua_checkstack(thread, 1)) return NULL;
    lua_getinfo(thread, "f", frame);
    lua_xmove(thread, L, 1);
    int function = lua_gettop(L);
    const char *name =
        lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE ? push_name_in_modules(L) : NULL;
    if (name) lua_copy(L, -1, function);
    lua_settop(L, name ? function : function - 1);
    return name;
}

// The functions that loaded modules offer, by a hash of their addresses. Most frames of a traceback have none of them,
// so one pass over the modules saves a pass for each.
enum { EXPORT_FILTER_BITS = 14 };

typedef struct ExportFilter {
    uint64_t words[(1 << EXPORT_FILTER_BITS) / 64];
} ExportFilter;

static uint64_t export_bit(const Value *function) {
    return function->as.bits * HASH_MULTIPLIER >> (64 - EXPORT_FILTER_BITS);
}

static void export_filter_add(ExportFilter *filter, const Value *value) {
    if (value_is_function(value)) filter->words[export_bit(value) / 64] |= UINT64_C(1) << export_bit(value) % 64;
}

static void export_filter_fill(lua_State *L, ExportFilter *filter) {
    *filter = (ExportFilter){{0}};
    const Table *loaded =
        lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE ? L->top[-1].as.table : NULL;
    Value entry[2];
    for (uint32_t position = 0; loaded != NULL && (position = table_next(L->vm, loaded, position, entry)) != 0;) {
        export_filter_add(filter, &entry[1]);
        if (entry[1].tag != TAG_TABLE) continue;
        const Table *module = entry[1].as.table;
        for (size_t index = 0, count = table_node_count(L->vm, module); index < count; index++)
            export_filter_add(filter, &module->nodes[index].value);
        for (size_t index = 0, count = module->shape->count; index < count; index++)
            export_filter_add(filter, &module->fields[index]);
    }
    lua_pop(L, 1);
}

static bool may_be_exported(const ExportFilter *filter, lua_State *thread, lua_Debug *frame) {
    if (!lua_checkstack(thread, 1)) return false;
    lua_getinfo(thread, "f", frame);
    uint64_t bit = export_bit(--thread->top);
    return filter->words[bit / 64] >> bit % 64 & 1;
}

void luaL_where(lua_State *L, int level) {
    lua_Debug frame;
    if (lua_getstack(L, level, &frame) && lua_getinfo(L, "Sl", &frame) && frame.currentline > 0) {
        lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
    } else {
        lua_pushliteral(L, "");
    }
}

// Modules raise errors from a full frame, and the stack's slack lets that work. The checks must not hide their message.
static void allow_message(lua_State *L) {
    enum { MESSAGE_SLOTS = 4 };
    if (API_IS_CHECKED) lua_checkstack(L, MESSAGE_SLOTS);
}

int luaL_error(lua_State *L, const char *format, ...) {
    allow_message(L);
    luaL_where(L, 1);
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    lua_concat(L, 2);
    return lua_error(L);
}

int luaL_argerror(lua_State *L, int argument, const char *reason) {
    lua_Debug frame;
    if (!lua_getstack(L, 0, &frame)) return luaL_error(L, "bad argument #%d (%s)", argument, reason);

    lua_getinfo(L, "n", &frame);
    const char *name = frame.name ? frame.name : push_exported_name(L, L, &frame);
    if (!name) name = "?";
    // Whoever wrote `object:method(x)` counts x as the first argument.
    bool is_method = strcmp(frame.namewhat, "method") == 0;
    if (is_method && argument == 1) return luaL_error(L, "calling '%s' on bad self (%s)", name, reason);
    return luaL_error(L, "bad argument #%d to '%s' (%s)", is_method ? argument - 1 : argument, name, reason);
}

int luaL_typeerror(lua_State *L, int argument, const char *expected) {
    allow_message(L);
    const char *actual = lua_islightuserdata(L, argument) ? "light userdata" : luaL_typename(L, argument);
    if (luaL_getmetafield(L, argument, "__name") == LUA_TSTRING) actual = lua_tostring(L, -1);
    return luaL_argerror(L, argument, lua_pushfstring(L, "%s expected, got %s", expected, actual));
}

// Finding a level costs time in proportion to it, so this finds the count one bit at a time.
static int count_frames(lua_State *thread) {
    lua_Debug frame;
    int bit = 1;
    while (lua_getstack(thread, 2 * bit - 1, &frame)) bit *= 2;
    int count = 0;
    for (; bit > 0; bit /= 2) {
        if (lua_getstack(thread, count + bit - 1, &frame)) count += bit;
    }
    return count;
}

static void append_function_description(luaL_Buffer *text, const ExportFilter *exports, lua_State *thread,
                                        lua_Debug *frame) {
    lua_State *L = text->L;
    const char *exported = may_be_exported(exports, thread, frame) ? push_exported_name(L, thread, frame) : NULL;
    if (exported) {
        lua_pushfstring(L, "function '%s'", exported);
        lua_remove(L, -2);
    } else if (frame->namewhat[0]) {
        lua_pushfstring(L, "%s '%s'", frame->namewhat, frame->name);
    } else if (strcmp(frame->what, "Lua") == 0) {
        lua_pushfstring(L, "function <%s:%d>", frame->short_src, frame->linedefined);
    } else {
        lua_pushstring(L, strcmp(frame->what, "main") == 0 ? "main chunk" : "?");
    }
    luaL_addvalue(text);
}

static void append_frames(luaL_Buffer *text, lua_State *thread, int first_level, int end_level) {
    luaL_checkstack(text->L, 7, "not enough stack");
    ExportFilter exports;
    export_filter_fill(text->L, &exports);
    lua_Debug frame;
    for (int level = first_level; level < end_level && lua_getstack(thread, level, &frame); level++) {
        lua_getinfo(thread, "Slnt", &frame);
        lua_pushfstring(text->L, frame.currentline > 0 ? "\n\t%s:%d: in " : "\n\t%s: in ", frame.short_src,
                        frame.currentline);
        luaL_addvalue(text);
        append_function_description(text, &exports, thread, &frame);
        if (frame.istailcall) luaL_addstring(text, "\n\t(...tail calls...)");
    }
}

void luaL_traceback(lua_State *L, lua_State *thread, const char *message, int level) {
    int frame_count = count_frames(thread);
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    if (message) {
        luaL_addstring(&text, message);
        luaL_addchar(&text, '\n');
    }
    luaL_addstring(&text, "stack traceback:");
    // As on Lua 5.4, the note stands for one frame and counts the others that are left out.
    int skipped = level < 0 ? 0 : frame_count - level - INNERMOST_FRAMES - OUTERMOST_FRAMES - 1;
    if (skipped > 0) {
        append_frames(&text, thread, level, level + INNERMOST_FRAMES);
        lua_pushfstring(L, "\n\t...\t(skipping %d levels)", skipped);
        luaL_addvalue(&text);
        level = frame_count - OUTERMOST_FRAMES;
    }
    append_frames(&text, thread, level, frame_count);
    luaL_pushresult(&text);
}

int luaL_fileresult(lua_State *L, int succeeded, const char *path) {
    int code = errno;
    if (succeeded) {
        lua_pushboolean(L, true);
        return 1;
    }
    luaL_pushfail(L);
    lua_pushfstring(L, "%s%s%s", path ? path : "", path ? ": " : "", code ? strerror(code) : "(no extra info)");
    lua_pushinteger(L, code);
    return 3;
}

int luaL_execresult(lua_State *L, int status) {
    if (status != 0 && errno != 0) return luaL_fileresult(L, false, NULL);

    CommandEnding ending = command_read_status(status);
    if (ending.was_killed || ending.code != 0) {
        luaL_pushfail(L);
    } else {
        lua_pushboolean(L, true);
    }
    lua_pushstring(L, ending.was_killed ? "signal" : "exit");
    lua_pushinteger(L, ending.code);
    return 3;
}
