// Edits lines with libedit, on a terminal. See line_editor.h.
//
// libedit is opened at the first prompt, and privately. Scripts thus do not pay for loading it and its
// three dependencies, and its `readline` symbols cannot capture a module that was linked to GNU readline.
#include "cli/command/line_editor.h"

#include <dlfcn.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "cli/command/posix/terminal_guard.h"

typedef struct {
    bool was_looked_for;
    char *(*read_line)(const char *prompt); // NULL when lines come from plain stdin
    int (*add_history)(const char *entry);
} Editor;

static Editor editor;

const bool line_editor_echoes_pipes = true;

static void editor_open(void) {
    editor.was_looked_for = true;
#ifdef TYCHO_HAVE_LIBEDIT
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) return;
    for (const char *const *name = os_libedit_names; *name != NULL; name++) {
        void *library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
        if (library == NULL) continue;
        // ISO C has no cast from an object pointer to a function pointer; POSIX makes the bytes agree.
        void *read_line = dlsym(library, "readline");
        void *add_history = dlsym(library, "add_history");
        int *catches_signals = dlsym(library, "rl_catch_signals");
        if (read_line == NULL || add_history == NULL || catches_signals == NULL) continue;
        *catches_signals = false; // terminal_guard.h does that instead
        memcpy(&editor.read_line, &read_line, sizeof read_line);
        memcpy(&editor.add_history, &add_history, sizeof add_history);
        return;
    }
#endif
}

// libedit drops the bytes that its locale cannot decode, but Lua's patterns must keep the program's own
// locale. Returns the name to give to editor_restore_locale.
static char *editor_adopt_user_locale(void) {
    const char *current = setlocale(LC_CTYPE, NULL);
    char *saved = current ? strdup(current) : NULL;
    if (saved == NULL) return NULL;
    const char *chosen = setlocale(LC_CTYPE, "");
    if (chosen == NULL || strcmp(chosen, "C") == 0) setlocale(LC_CTYPE, "C.UTF-8");
    return saved;
}

static void editor_restore_locale(char *saved) {
    if (saved != NULL) setlocale(LC_CTYPE, saved);
    free(saved);
}

bool line_editor_push_line(lua_State *L, const char *prompt) {
    fflush(stdout);
    char *locale = editor_adopt_user_locale();
    terminal_guard_begin();
    char *line = editor.read_line(prompt);
    terminal_guard_end();
    editor_restore_locale(locale);
    if (line == NULL) return false;
    lua_pushstring(L, line);
    free(line);
    return true;
}

bool line_editor_is_available(void) {
    if (!editor.was_looked_for) editor_open();
    return editor.read_line != NULL;
}

void line_editor_remember(const char *entry) {
    if (entry[0] == '\0') return;
    char *locale = editor_adopt_user_locale();
    editor.add_history(entry);
    editor_restore_locale(locale);
}
