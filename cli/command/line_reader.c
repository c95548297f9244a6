// Reads the REPL's lines: through an editor if there is one, and from plain stdin otherwise.
//
// Thread: the main thread.
#include "cli/command/line_reader.h"

#include <stdio.h>
#include <unistd.h>

#include "lauxlib.h"

#include "cli/command/line_editor.h"

static bool plain_push_line(lua_State *L, const char *prompt) {
    fputs(prompt, stdout);
    fflush(stdout);
    int byte = getchar();
    if (byte == EOF) return false;

    luaL_Buffer line;
    luaL_buffinit(L, &line);
    for (; byte != EOF && byte != '\n'; byte = getchar()) luaL_addchar(&line, (char)byte);
    if (line_editor_echoes_pipes && !isatty(STDIN_FILENO)) {
        fwrite(luaL_buffaddr(&line), 1, luaL_bufflen(&line), stdout);
        putchar('\n');
        fflush(stdout);
    }
    luaL_pushresult(&line);
    return true;
}

bool line_reader_push_line(lua_State *L, const char *prompt) {
    return line_editor_is_available() ? line_editor_push_line(L, prompt) : plain_push_line(L, prompt);
}

void line_reader_remember(const char *entry) {
    if (line_editor_is_available()) line_editor_remember(entry);
}
