// Carries out an invocation that runs Lua code: LUA_INIT, then -e, -l and -W, the script and the REPL.
//
// Thread: the main thread.
// Invariant: everything that can raise happens inside interpreter_run_protected, the one C frame that
// scripts see below their main chunk.
#include "cli/command/interpreter.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lauxlib.h"
#include "lualib.h"

#include "cli/command/evaluate.h"
#include "cli/command/help.h"
#include "cli/command/profiling.h"
#include "cli/command/repl.h"
#include "session/exec_usage.h"
#include "vm/observe/listing.h"
#include "vm/observe/process_heap.h"

typedef struct {
    lua_State *L;
    const Invocation *invocation;
    bool is_on_last_chunk;
    bool succeeded;
} Interpreter;

static bool interpreter_fail(const Interpreter *interpreter) {
    evaluate_print_error(interpreter->L, interpreter->invocation->command_name);
    return false;
}

// Runs, or lists, the chunk that lies under `argument_count` arguments.
static bool interpreter_run_chunk(const Interpreter *interpreter, int argument_count) {
    lua_State *L = interpreter->L;
    if (interpreter->invocation->wants_bytecode) {
        disassemble_function_at(L, lua_absindex(L, -argument_count - 1), stdout);
        lua_pop(L, argument_count + 1);
        return true;
    }
    if (interpreter->is_on_last_chunk) profiling_watch_last_call(L);
    return evaluate_call(L, argument_count, 0) || interpreter_fail(interpreter);
}

static bool interpreter_run_text(const Interpreter *interpreter, const char *text, const char *chunk_name) {
    if (luaL_loadbuffer(interpreter->L, text, strlen(text), chunk_name) != LUA_OK) return interpreter_fail(interpreter);
    return interpreter_run_chunk(interpreter, 0);
}

// A NULL path means standard input.
static bool interpreter_run_file(const Interpreter *interpreter, const char *path) {
    if (luaL_loadfile(interpreter->L, path) != LUA_OK) return interpreter_fail(interpreter);
    return interpreter_run_chunk(interpreter, 0);
}

static bool interpreter_run_init(const Interpreter *interpreter) {
    if (interpreter->invocation->ignores_environment || interpreter->invocation->wants_bytecode) return true;
    static const char *const chunk_names[] = {"=LUA_INIT_5_4", "=LUA_INIT"};
    for (size_t index = 0; index < sizeof chunk_names / sizeof *chunk_names; index++) {
        const char *value = getenv(chunk_names[index] + 1);
        if (value == NULL) continue;
        if (value[0] == '@') return interpreter_run_file(interpreter, value + 1);
        return interpreter_run_text(interpreter, value, chunk_names[index]);
    }
    return true;
}

// The operand is "global=module", or a module whose name up to any "-version" also names the global.
static bool interpreter_require(const Interpreter *interpreter, const char *operand) {
    if (interpreter->invocation->wants_bytecode) return true;
    lua_State *L = interpreter->L;
    const char *equals = strchr(operand, '=');
    const char *global = lua_pushlstring(L, operand, equals ? (size_t)(equals - operand) : strcspn(operand, "-"));
    lua_getglobal(L, "require");
    lua_pushstring(L, equals ? equals + 1 : operand);
    if (!evaluate_call(L, 1, 1)) return interpreter_fail(interpreter);
    lua_setglobal(L, global);
    lua_pop(L, 1);
    return true;
}

static bool interpreter_take_step(const Interpreter *interpreter, const Step *step) {
    switch (step->kind) {
    case STEP_RUN_TEXT: return interpreter_run_text(interpreter, step->operand, "=(command line)");
    case STEP_REQUIRE: return interpreter_require(interpreter, step->operand);
    case STEP_ENABLE_WARNINGS: lua_warning(interpreter->L, "@on", 0); break;
    }
    return true;
}

static void interpreter_publish_arguments(const Interpreter *interpreter) {
    lua_State *L = interpreter->L;
    const WordList *words = &interpreter->invocation->lua_words;
    int origin = interpreter->invocation->script_position;
    lua_createtable(L, words->count - origin, origin + 1);
    for (int position = 0; position < words->count; position++) {
        lua_pushstring(L, words->items[position]);
        lua_rawseti(L, -2, position - origin);
    }
    lua_setglobal(L, "arg");
}

// The script's `...` comes from the global `arg`, which earlier options may have changed.
static bool interpreter_run_script(const Interpreter *interpreter) {
    lua_State *L = interpreter->L;
    const Invocation *invocation = interpreter->invocation;
    const char *path = invocation->lua_words.items[invocation->script_position];
    if (luaL_loadfile(L, invocation->script_kind == SCRIPT_FILE ? path : NULL) != LUA_OK) {
        return interpreter_fail(interpreter);
    }
    if (lua_getglobal(L, "arg") != LUA_TTABLE) luaL_error(L, "'arg' is not a table");
    int table_index = lua_gettop(L);
    lua_Integer length = luaL_len(L, table_index);
    int count = length < 0 ? 0 : length > LUAI_MAXSTACK ? LUAI_MAXSTACK : (int)length;
    luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments to script");
    for (int position = 1; position <= count; position++) lua_rawgeti(L, table_index, position);
    lua_remove(L, table_index);
    return interpreter_run_chunk(interpreter, count);
}

static bool invocation_has_work(const Invocation *invocation) {
    for (int index = 0; index < invocation->step_count; index++) {
        if (invocation->steps[index].kind == STEP_RUN_TEXT) return true;
    }
    return invocation->script_kind != SCRIPT_NONE || invocation->wants_version || invocation->wants_repl;
}

static bool interpreter_run_everything(Interpreter *interpreter) {
    const Invocation *invocation = interpreter->invocation;
    if (!interpreter_run_init(interpreter)) return false;
    for (int index = 0; index < invocation->step_count; index++) {
        interpreter->is_on_last_chunk =
            index == invocation->step_count - 1 && invocation->script_kind == SCRIPT_NONE && !invocation->wants_repl;
        if (!interpreter_take_step(interpreter, &invocation->steps[index])) return false;
    }
    interpreter->is_on_last_chunk = !invocation->wants_repl;
    if (invocation->script_kind != SCRIPT_NONE && !interpreter_run_script(interpreter)) return false;

    if (invocation_has_work(invocation)) {
        if (invocation->wants_repl) repl_run(interpreter->L);
    } else if (isatty(STDIN_FILENO) && !invocation->wants_bytecode) {
        help_print_version();
        repl_run(interpreter->L);
    } else {
        // lua5.4 reports a failure here and still exits with 0, unlike with an explicit "-".
        return interpreter_run_file(interpreter, NULL) || !invocation->wants_bytecode;
    }
    return true;
}

static int interpreter_run_protected(lua_State *L) {
    Interpreter *interpreter = lua_touserdata(L, 1);
    const Invocation *invocation = interpreter->invocation;
    if (invocation->wants_version || invocation->wants_repl) help_print_version();
    if (invocation->ignores_environment) {
        lua_pushboolean(L, true);
        lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
    }
    luaL_openlibs(L);
    interpreter_publish_arguments(interpreter);
    lua_gc(L, LUA_GCGEN, 0, 0);
    interpreter->succeeded = interpreter_run_everything(interpreter);
    return 0;
}

int interpreter_run(const Invocation *invocation) {
    exec_usage_report();
    if (!profiling_prepare(invocation)) return EXIT_FAILURE;
    Interpreter interpreter = {.L = luaL_newstate(), .invocation = invocation};
    lua_State *L = interpreter.L;
    if (L == NULL) {
        fprintf(stderr, "%s: cannot create state: not enough memory\n", invocation->command_name);
        return EXIT_FAILURE;
    }
    process_heap_take_charge(L);
    lua_pushcfunction(L, interpreter_run_protected);
    lua_pushlightuserdata(L, &interpreter);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) interpreter_fail(&interpreter);
    lua_close(L);
    return interpreter.succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
