// See script_end.h.
#include "session/script_end.h"

#include "session/finish.h"
#include "vm/observe/watched_call.h"

void script_end_now(lua_State *L) {
    Session *session = session_find(L);
    if (session == NULL) return;
    // A file that a signal asked for may be on its way, and the VM thread may have to write it again.
    session_await_other_threads(session);
    finish_script(session, L);
}

static void on_script_return(void *context, lua_State *L) {
    (void)context;
    script_end_now(L);
}

void script_end_watch_next_call(lua_State *L) {
    Session *session = session_find(L);
    if (session == NULL || (session->heap == NULL && session->wait == NULL)) return;
    session->watches_script = true;
    observe_watch_next_call(L, on_script_return, NULL);
}

void script_end_note_failure(lua_State *L) {
    const Session *session = session_find(L);
    if (session != NULL && session->watches_script) script_end_now(L);
}
