// A new state in libtycho. It ignores TYCHO_OPTIONS, so only the host can switch the profiler on.
//
// Thread: the one that made the state.
#include "profiler/output/standard_error.h"
#include "vm/events/lifecycle.h"

uint64_t lifecycle_choose_hash_seed(void) {
    return 0;
}

void lifecycle_state_created(lua_State *L) {
    (void)L;
    standard_error_remember();
}
