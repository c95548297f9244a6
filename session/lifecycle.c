// The part of a state's life that is the same in every product with a profiler. cli/entry/ has the part that differs.
//
// Thread: the one that runs the state.
#include "vm/events/lifecycle.h"

#include "profiler/cpu/stress.h"
#include "session/modules.h"
#include "session/session.h"

void lifecycle_libraries_opened(lua_State *L) {
    cpu_stress_start(L);
    if (session_default_options()->preloads_modules) modules_preload(L);
}

void lifecycle_state_closing(lua_State *L) {
    session_end_script(L);
    session_await_clients(L);
}

void lifecycle_state_closed(lua_State *L) {
    session_close(L);
    profiler_close(L);
}
