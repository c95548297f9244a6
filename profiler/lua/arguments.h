// Reads the module's arguments, and builds its results. Every function here can raise.
//
// Thread: the VM thread.
#ifndef TYCHO_PROFILER_LUA_ARGUMENTS_H
#define TYCHO_PROFILER_LUA_ARGUMENTS_H

#include "lauxlib.h"
#include "tycho.h"

typedef enum { OPTION_UINT32, OPTION_UINT64, OPTION_SIZE, OPTION_DOUBLE, OPTION_BOOLEAN, OPTION_COROUTINE } OptionKind;

// A key of an options table, and the field of a C struct that it sets. A list ends with a NULL name.
typedef struct OptionField {
    const char *name;
    OptionKind kind;
    size_t offset;
    lua_Integer minimum; // of a number
    lua_Integer maximum;
} OptionField;

// Reads the table at `index`, if there is one, over `options`. A key that is not in `fields` is an error.
void arguments_read_options(lua_State *L, int index, const OptionField *fields, void *options);

// Reads `([title], [options])`, leaves the options at index 2, and returns the title or "".
const char *arguments_read_title_and_options(lua_State *L, const OptionField *fields, void *options);

// Like luaL_checkstring and luaL_optstring, but a zero byte, where C would cut the text short, is an error.
const char *arguments_check_text(lua_State *L, int index);
const char *arguments_optional_text(lua_State *L, int index);

// The number of rows that a report is to have, or 0 for its default.
uint32_t arguments_optional_top(lua_State *L, int index);

// These return `true` to Lua, or raise what `status` means.
int results_from_status(lua_State *L, TychoStatus status);
int results_from_recording(lua_State *L, TychoStatus status, const char *kind, const char *title);

// These set a field of the table on top of the stack.
void results_set_integer(lua_State *L, const char *key, int64_t value);
void results_set_count(lua_State *L, const char *key, uint64_t value);
void results_set_number(lua_State *L, const char *key, double value);
void results_set_boolean(lua_State *L, const char *key, bool value);
void results_set_text(lua_State *L, const char *key, const char *value); // NULL sets nothing

// Pushes a table with the frame's `name`, `kind`, `url`, `script_id`, `defined_line` and `column`.
void results_push_function(lua_State *L, const TychoFrame *frame);

// Sets the field "stack" to a list of the frames, innermost first, each with its line.
void results_set_stack(lua_State *L, const TychoStack *stack);

// Appends the value on top of the stack to the list below it.
void results_append(lua_State *L);

// Gives the node on top of the stack its `id`, its `parent_id` and no `children` yet, and moves it to the list of
// nodes below it, and into its parent's `children`.
void results_append_node(lua_State *L, uint32_t id, uint32_t parent_id);

#endif
