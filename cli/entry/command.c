// A new state in the `tycho` command, either the script's own or one that a module makes.
//
// Thread: the one that made the state.
#include "profiler/output/standard_error.h"
#include "session/session.h"
#include "vm/events/lifecycle.h"

void lifecycle_state_created(lua_State *L) {
    standard_error_remember();
    session_start_by_default(L);
}
