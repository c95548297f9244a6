// See line_editor.h. The console edits lines and keeps their history, so there is never an editor.
#include "cli/command/line_editor.h"

const bool line_editor_echoes_pipes = false;

bool line_editor_is_available(void) {
    return false;
}

bool line_editor_push_line(lua_State *L, const char *prompt) {
    (void)L, (void)prompt;
    return false;
}

void line_editor_remember(const char *entry) {
    (void)entry;
}
