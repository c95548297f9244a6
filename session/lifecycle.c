// The part of a state's life that is the same in every product with a profiler. cli/entry/ has the part that differs.
//
// Thread: the one that runs the state.
#include "vm/events/lifecycle.h"

#include "profiler/cpu/stress.h"
#include "session/finish.h"
#include "session/modules.h"
#include "session/process_hooks.h"
#include "session/script_end.h"
#include "session/server_flags.h"
#include "session/startup.h"

void lifecycle_libraries_opened(lua_State *L) {
    cpu_stress_start(L);
    if (startup_default_options()->preloads_modules) modules_preload(L);
}

void lifecycle_state_closing(lua_State *L) {
    script_end_now(L);
    server_flags_await_clients(L);
}

// Another thread may be writing one of the session's files, and the host may exit as soon as lua_close returns. So this
// waits for such a thread, unless it has stalled.
static void close_session(Session *session, lua_State *L) {
    session_await_other_threads(session);
    finish_session(session, L);
    session_await_other_threads(session);
    process_hooks_remove_session(session);
    session_detach(session);
}

void lifecycle_state_closed(lua_State *L) {
    Session *session = session_find(L);
    if (session != NULL) close_session(session, L);
    profiler_close(L);
}
