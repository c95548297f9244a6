// A new state in the `tycho` command, either the script's own or one that a module makes.
//
// Thread: the one that made the state.
#include "profiler/output/standard_error.h"
#include "session/startup.h"
#include "vm/events/lifecycle.h"

uint64_t lifecycle_choose_hash_seed(void) {
    return startup_default_options()->hash_seed;
}

void lifecycle_state_created(lua_State *L) {
    standard_error_remember();
    startup_apply_default_options(L);
}
