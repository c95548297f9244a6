// See scopes.h.
#include "inspector/devtools/debugger/scopes.h"

#include "base/grow.h"
#include "inspector/devtools/debugger/debugging.h"
#include "inspector/devtools/remote_objects.h"
#include "inspector/target/life.h"

#include "lauxlib.h"

#include <inttypes.h>
#include <string.h>

#define SCOPE_PREFIX "scope:"

enum { MAX_SHOWN_VARARGS = 1000 };

typedef enum { SCOPE_LOCAL, SCOPE_CLOSURE, SCOPE_GLOBAL, SCOPE_KIND_COUNT } ScopeKind;

// ---- Frames ----

// A client shows only frames that have a script.
static ScriptId find_script_of_c(FrameTable *table) {
    static const char name[] = "=[C]", text[] = "-- This function is written in C.";
    ScriptId script =
        frame_table_add_script(table, &(FunctionDescription){.chunk_name = name, .chunk_name_length = strlen(name)});
    frame_table_keep_source(table, script, text, strlen(text));
    return script;
}

static bool has_upvalues(StoppedFrame *frame) {
    if (frame->prototype == NULL || !lua_checkstack(frame->thread, 2)) return false;
    lua_getinfo(frame->thread, "Suf", &frame->record);
    const char *first = lua_getupvalue(frame->thread, -1, 1);
    lua_pop(frame->thread, first != NULL ? 2 : 1);
    return frame->record.nups > 1 || (first != NULL && strcmp(first, "_ENV") != 0);
}

bool scopes_read_frames(StoppedFrames *frames, const Profiler *profiler, lua_State *L, uint32_t limit) {
    frames->count = 0;
    frames->stop_number++;
    ScriptId script_of_c = 0;
    FrameWalk walk = observe_walk_frames(L);
    for (ObservedFrame observed; frames->count < limit && observe_next_frame(&walk, &observed);) {
        if (frames->count == 0 && observed.prototype == NULL) continue;
        // The host's own function at the root says nothing about the program.
        if (observed.prototype == NULL && observe_is_root_frame(&observed)) break;
        StoppedFrame *items = grow_array(frames->items, frames->count, &frames->capacity, sizeof *items);
        if (items == NULL) break;
        frames->items = items;
        const TychoFrame *named = frame_table_get(profiler->frames, code_map_find_frame(profiler->code_map, &observed));
        if (named->script_id == 0 && script_of_c == 0) script_of_c = find_script_of_c(profiler->frames);
        StoppedFrame *frame = &items[frames->count++];
        *frame = (StoppedFrame){.prototype = observed.prototype, .name = named->name};
        frame->thread = observe_open_frame(&observed, &frame->record);
        frame->script = named->script_id != 0 ? named->script_id : script_of_c;
        if (observed.prototype != NULL) frame->line = observe_find_shown_line(observed.prototype, observed.offset);
    }
    // This may move a stack, which would end the walk.
    for (uint32_t index = 0; index < frames->count; index++)
        frames->items[index].has_upvalues = has_upvalues(&frames->items[index]);
    return frames->count > 0;
}

static bool has_scope(const StoppedFrame *frame, ScopeKind kind) {
    return kind == SCOPE_GLOBAL || (kind == SCOPE_LOCAL ? frame->prototype != NULL : frame->has_upvalues);
}

static void write_scope(Json *json, const StoppedFrame *frame, ScopeKind kind, const char *frame_id) {
    static const char *const types[] = {"local", "closure", "global"};
    char id[64];
    snprintf(id, sizeof id, SCOPE_PREFIX "%d:%s", (int)kind, frame_id);
    json_begin_object(json);
    json_string(json_key(json, "type"), types[kind]);
    json_begin_object(json_key(json, "object"));
    json_string(json_key(json, "type"), "object");
    json_string(json_key(json, "className"), "table");
    json_string(json_key(json, "description"), "table");
    json_string(json_key(json, "objectId"), id);
    json_end_object(json);
    if (kind == SCOPE_LOCAL) {
        int last_line = frame->record.lastlinedefined > frame->line ? frame->record.lastlinedefined : frame->line;
        json_string(json_key(json, "name"), frame->name);
        debugging_write_location(json_key(json, "startLocation"), frame->script, frame->record.linedefined);
        debugging_write_location(json_key(json, "endLocation"), frame->script, last_line + (last_line < INT32_MAX));
    }
    json_end_object(json);
}

void scopes_write_frames(const StoppedFrames *frames, Json *json) {
    json_begin_array(json);
    for (uint32_t index = 0; index < frames->count; index++) {
        const StoppedFrame *frame = &frames->items[index];
        char id[40];
        snprintf(id, sizeof id, "%" PRIu64 ":%u", frames->stop_number, index);
        json_begin_object(json);
        json_string(json_key(json, "callFrameId"), id);
        json_string(json_key(json, "functionName"), frame->name);
        debugging_write_location(json_key(json, "functionLocation"), frame->script, frame->record.linedefined);
        debugging_write_location(json_key(json, "location"), frame->script, frame->line);
        json_string(json_key(json, "url"), "");
        json_begin_array(json_key(json, "scopeChain"));
        for (ScopeKind kind = 0; kind < SCOPE_KIND_COUNT; kind++) {
            if (has_scope(frame, kind)) write_scope(json, frame, kind, id);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static const StoppedFrames *frames_of(lua_State *L) {
    static const StoppedFrames none;
    const Target *target = target_find(L);
    if (target == NULL) return &none;
    inspector_lock();
    const Debugging *debugging = debugging_of(target);
    inspector_unlock();
    return debugging != NULL ? &debugging->frames : &none;
}

static const StoppedFrame *find_frame(const StoppedFrames *frames, uint64_t stop_number, uint64_t index) {
    return stop_number == frames->stop_number && index < frames->count ? &frames->items[index] : NULL;
}

static const StoppedFrame *find_frame_by_id(lua_State *L, const char *id) {
    char *end = NULL;
    uint64_t stop_number = strtoull(id, &end, 10);
    if (*end != ':') return NULL;
    uint64_t index = strtoull(end + 1, &end, 10);
    return *end == '\0' ? find_frame(frames_of(L), stop_number, index) : NULL;
}

const StoppedFrame *scopes_read_frame_id(Call *call) {
    const char *id = call_read_text(call, "callFrameId", NULL);
    if (call->error != ERROR_NONE) return NULL;
    const StoppedFrame *frame = find_frame_by_id(call->L, id);
    if (frame == NULL) call_fail(call, frames_of(call->L)->count == 0 ? NOT_PAUSED : "Invalid call frame id");
    return frame;
}

// ---- Variables ----

static void make_room(lua_State *L, const StoppedFrame *frame) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    if (!lua_checkstack(frame->thread, 1)) luaL_error(L, NO_MEMORY);
}

static void push_function(lua_State *L, const StoppedFrame *frame) {
    make_room(L, frame);
    lua_Debug record = frame->record;
    lua_getinfo(frame->thread, "f", &record);
    lua_xmove(frame->thread, L, 1);
}

// Numbers are those of lua_getlocal and lua_getupvalue. Returns the name; or NULL, having pushed nothing.
static const char *push_numbered(lua_State *L, const StoppedFrame *frame, ScopeKind kind, int number) {
    if (frame->prototype == NULL) return NULL;
    if (kind == SCOPE_CLOSURE) {
        push_function(L, frame);
        const char *name = lua_getupvalue(L, -1, number);
        lua_remove(L, name != NULL ? -2 : -1);
        return name;
    }
    make_room(L, frame);
    const char *name = lua_getlocal(frame->thread, &frame->record, number);
    if (name == NULL) return NULL;
    lua_xmove(frame->thread, L, 1);
    if (strcmp(name, "(temporary)") != 0) return name;
    lua_pop(L, 1);
    return NULL;
}

// Takes the value off the top of the stack.
static void set_numbered(lua_State *L, const StoppedFrame *frame, ScopeKind kind, int number) {
    if (kind == SCOPE_CLOSURE) {
        push_function(L, frame);
        lua_insert(L, -2);
        lua_setupvalue(L, -2, number);
        lua_pop(L, 1);
    } else {
        make_room(L, frame);
        lua_xmove(L, frame->thread, 1);
        lua_setlocal(frame->thread, &frame->record, number);
    }
}

// Returns the number of the innermost variable with this name, or 0.
static int find_number(lua_State *L, const StoppedFrame *frame, ScopeKind kind, const char *name) {
    int found = 0;
    const char *other;
    for (int number = 1; (other = push_numbered(L, frame, kind, number)) != NULL; number++) {
        if (strcmp(other, name) == 0) found = number;
        lua_pop(L, 1);
    }
    return found;
}

static int find_variable(lua_State *L, const StoppedFrame *frame, const char *name, ScopeKind *out_kind) {
    if (frame == NULL) return 0;
    int number = find_number(L, frame, SCOPE_LOCAL, name);
    *out_kind = number != 0 ? SCOPE_LOCAL : SCOPE_CLOSURE;
    return number != 0 ? number : find_number(L, frame, SCOPE_CLOSURE, name);
}

bool scopes_push_variable(lua_State *L, const StoppedFrame *frame, const char *name) {
    ScopeKind kind = SCOPE_LOCAL;
    int number = find_variable(L, frame, name, &kind);
    return number != 0 && push_numbered(L, frame, kind, number) != NULL;
}

void scopes_push_globals(lua_State *L, const StoppedFrame *frame) {
    if (!scopes_push_variable(L, frame, "_ENV")) lua_pushglobaltable(L);
}

int scopes_push_varargs(lua_State *L, const StoppedFrame *frame) {
    int count = 0;
    while (push_numbered(L, frame, SCOPE_LOCAL, -1 - count) != NULL) count++;
    return count;
}

// ---- The environment of evaluations ----

enum { STOP_NUMBER_UPVALUE = 1, FRAME_UPVALUE, GLOBALS_UPVALUE };

static const StoppedFrame *find_own_frame(lua_State *L) {
    const StoppedFrames *frames = frames_of(L);
    uint64_t stop_number = (uint64_t)lua_tointeger(L, lua_upvalueindex(STOP_NUMBER_UPVALUE));
    return find_frame(frames, stop_number != 0 ? stop_number : frames->stop_number,
                      (uint64_t)lua_tointeger(L, lua_upvalueindex(FRAME_UPVALUE)));
}

// Puts them in the place of the environment.
static void replace_with_globals(lua_State *L, const StoppedFrame *frame) {
    if (frame != NULL) {
        scopes_push_globals(L, frame);
    } else {
        lua_pushvalue(L, lua_upvalueindex(GLOBALS_UPVALUE));
    }
    lua_replace(L, 1);
}

static int read_environment(lua_State *L) {
    lua_settop(L, 2);
    const StoppedFrame *frame = find_own_frame(L);
    if (lua_type(L, 2) == LUA_TSTRING && scopes_push_variable(L, frame, lua_tostring(L, 2))) return 1;
    replace_with_globals(L, frame);
    lua_gettable(L, 1);
    return 1;
}

static int write_environment(lua_State *L) {
    lua_settop(L, 3);
    const StoppedFrame *frame = find_own_frame(L);
    ScopeKind kind = SCOPE_LOCAL;
    int number = lua_type(L, 2) == LUA_TSTRING ? find_variable(L, frame, lua_tostring(L, 2), &kind) : 0;
    if (number != 0) {
        set_numbered(L, frame, kind, number);
    } else {
        replace_with_globals(L, frame);
        lua_settable(L, 1);
    }
    return 0;
}

void scopes_push_environment(lua_State *L, const StoppedFrame *frame) {
    static const luaL_Reg methods[] = {{"__index", read_environment}, {"__newindex", write_environment}, {NULL, NULL}};
    const StoppedFrames *frames = frames_of(L);
    lua_newtable(L);
    lua_createtable(L, 0, 2);
    lua_pushinteger(L, frame != NULL ? (lua_Integer)frames->stop_number : 0);
    lua_pushinteger(L, frame != NULL ? frame - frames->items : 0);
    scopes_push_globals(L, frame);
    luaL_setfuncs(L, methods, GLOBALS_UPVALUE);
    lua_setmetatable(L, -2);
}

// ---- Scopes as a client sees them ----

// Goes through a scope's variables under the names that they are shown by.
typedef struct ShownVariable {
    int number; // starts as 0
    const char *name;
    char buffer[256];
} ShownVariable;

// Pushes the next one's value, or returns false. The VM's own variables, whose names are in brackets, are left out.
static bool push_next_shown(lua_State *L, const StoppedFrame *frame, ScopeKind kind, ShownVariable *variable) {
    while (variable->number >= 0) {
        const char *name = variable->name = push_numbered(L, frame, kind, ++variable->number);
        if (name == NULL) {
            variable->number = 0;
            break;
        }
        if (kind == SCOPE_CLOSURE && name[0] == '(') {
            snprintf(variable->buffer, sizeof variable->buffer, "upvalue %d", variable->number);
        } else if (name[0] == '(' || (kind == SCOPE_CLOSURE && strcmp(name, "_ENV") == 0)) {
            lua_pop(L, 1);
            continue;
        } else if (kind == SCOPE_CLOSURE || find_number(L, frame, kind, name) == variable->number) {
            return true;
        } else {
            snprintf(variable->buffer, sizeof variable->buffer, "%.200s (hidden local %d)", name, variable->number);
        }
        variable->name = variable->buffer;
        return true;
    }
    if (kind != SCOPE_LOCAL || variable->number == -MAX_SHOWN_VARARGS) return false;
    snprintf(variable->buffer, sizeof variable->buffer, "...[%d]", 1 - variable->number);
    variable->name = variable->buffer;
    return push_numbered(L, frame, kind, --variable->number) != NULL;
}

static void set_shown(Call *call, const StoppedFrame *frame, ScopeKind kind, const char *name) {
    lua_State *L = call->L;
    if (kind == SCOPE_GLOBAL) {
        scopes_push_globals(L, frame);
        lua_insert(L, -2);
        remote_objects_set_property(call, lua_gettop(L) - 1, name);
        return;
    }
    for (ShownVariable variable = {0}; push_next_shown(L, frame, kind, &variable);) {
        lua_pop(L, 1);
        if (strcmp(variable.name, name) != 0) continue;
        set_numbered(L, frame, kind, variable.number);
        return;
    }
    call_fail(call, "Could not find variable with given name");
}

void scopes_set_variable(Call *call, const StoppedFrame *frame, int32_t number, const char *name) {
    for (ScopeKind kind = 0; kind < SCOPE_KIND_COUNT && number >= 0; kind++) {
        if (!has_scope(frame, kind) || number-- > 0) continue;
        set_shown(call, frame, kind, name);
        return;
    }
    call_fail(call, "Could not find scope with given number");
}

// Returns NULL if it is not the id of a scope of this stop.
static const StoppedFrame *find_scope(lua_State *L, const char *id, ScopeKind *out_kind) {
    if (strncmp(id, SCOPE_PREFIX, strlen(SCOPE_PREFIX)) != 0) return NULL;
    id += strlen(SCOPE_PREFIX);
    if (id[0] < '0' || id[0] >= '0' + SCOPE_KIND_COUNT || id[1] != ':') return NULL;
    *out_kind = (ScopeKind)(id[0] - '0');
    return find_frame_by_id(L, id + 2);
}

bool scopes_have_id(lua_State *L, const char *id) {
    return find_scope(L, id, &(ScopeKind){SCOPE_LOCAL}) != NULL;
}

void scopes_write_properties(Call *call, const char *id) {
    ScopeKind kind = SCOPE_LOCAL;
    const StoppedFrame *frame = find_scope(call->L, id, &kind);
    if (frame == NULL) return;
    if (kind == SCOPE_GLOBAL) {
        scopes_push_globals(call->L, frame);
        remote_objects_write_properties(call, lua_gettop(call->L), PAUSE_GROUP);
        return;
    }
    json_begin_array(json_key(call->result, "result"));
    for (ShownVariable variable = {0}; push_next_shown(call->L, frame, kind, &variable);)
        remote_objects_write_property(call, variable.name, strlen(variable.name), PAUSE_GROUP);
    json_end_array(call->result);
}

void scopes_set_property(Call *call, const char *id, const char *name) {
    ScopeKind kind = SCOPE_LOCAL;
    const StoppedFrame *frame = find_scope(call->L, id, &kind);
    if (frame != NULL) set_shown(call, frame, kind, name);
}
