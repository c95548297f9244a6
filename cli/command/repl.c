// The interactive prompt: gathers lines until they compile, runs them and prints their values.
//
// Thread: the main thread.
// Invariant: between entries the stack is as the caller left it.
#include "cli/command/repl.h"

#include <stdio.h>
#include <string.h>

#include "lauxlib.h"

#include "cli/command/evaluate.h"
#include "cli/command/line_reader.h"

typedef enum { ENTRY_COMPILED, ENTRY_UNFINISHED, ENTRY_INVALID } EntryState;

// Pushes a line typed at the prompt that the global `prompt_name` chooses.
static bool repl_read_line(lua_State *L, const char *prompt_name, const char *default_prompt) {
    int top = lua_gettop(L);
    bool is_customized = lua_getglobal(L, prompt_name) != LUA_TNIL;
    bool has_line = line_reader_push_line(L, is_customized ? luaL_tolstring(L, -1, NULL) : default_prompt);
    if (has_line) lua_replace(L, top + 1);
    lua_settop(L, has_line ? top + 1 : top);
    return has_line;
}

static bool is_error_at_end_of_input(const char *message, size_t length) {
    static const char ending[] = "<eof>";
    size_t ending_length = sizeof ending - 1;
    return length >= ending_length && memcmp(message + length - ending_length, ending, ending_length) == 0;
}

// Compiles `prefix` followed by the text at `text_index`, and pushes the function or the message.
static EntryState repl_compile(lua_State *L, const char *prefix, int text_index, const char *suffix) {
    lua_pushstring(L, prefix);
    lua_pushvalue(L, text_index);
    lua_pushstring(L, suffix);
    lua_concat(L, 3);
    size_t length;
    const char *source = lua_tolstring(L, -1, &length);
    int status = luaL_loadbuffer(L, source, length, "=stdin");
    lua_remove(L, -2);
    if (status == LUA_OK) return ENTRY_COMPILED;
    if (status != LUA_ERRSYNTAX) return ENTRY_INVALID;
    const char *message = lua_tolstring(L, -1, &length);
    return is_error_at_end_of_input(message, length) ? ENTRY_UNFINISHED : ENTRY_INVALID;
}

// Compiles the line on top of the stack, as an expression if it is one, and appends lines to it for as long as
// it is an unfinished statement. Pushes the function or the message.
static bool repl_complete_entry(lua_State *L) {
    int text_index = lua_gettop(L);
    size_t length;
    const char *line = lua_tolstring(L, text_index, &length);
    if (line[0] == '=') { // the shorthand for "return" that Lua 5.2 needed
        lua_pushliteral(L, "return ");
        lua_pushlstring(L, line + 1, length - 1);
        lua_concat(L, 2);
        lua_replace(L, text_index);
    }
    if (repl_compile(L, "return ", text_index, ";") == ENTRY_COMPILED) return true;
    lua_pop(L, 1);

    for (;;) {
        EntryState state = repl_compile(L, "", text_index, "");
        if (state != ENTRY_UNFINISHED || !repl_read_line(L, "_PROMPT2", ">> ")) return state == ENTRY_COMPILED;
        lua_pushliteral(L, "\n");
        lua_replace(L, text_index + 1);
        lua_concat(L, 3);
    }
}

static void repl_print_values(lua_State *L, int count) {
    if (count == 0) return;
    luaL_checkstack(L, LUA_MINSTACK, "too many results to print");
    lua_getglobal(L, "print");
    lua_insert(L, -count - 1);
    if (lua_pcall(L, count, 0, 0) == LUA_OK) return;
    lua_pushfstring(L, "error calling 'print' (%s)", lua_tostring(L, -1));
    evaluate_print_error(L, NULL);
}

void repl_run(lua_State *L) {
    int text_index = lua_gettop(L) + 1;
    while (repl_read_line(L, "_PROMPT", "> ")) {
        bool is_compiled = repl_complete_entry(L);
        line_reader_remember(lua_tostring(L, text_index));
        if (is_compiled && evaluate_call(L, 0, LUA_MULTRET)) {
            repl_print_values(L, lua_gettop(L) - text_index);
        } else {
            evaluate_print_error(L, NULL);
        }
        lua_settop(L, text_index - 1);
    }
    putchar('\n');
    fflush(stdout);
}
