// The life of a state in a build without the profiler.
//
// Thread: the one that runs the state.
#include "session/exec_usage.h"
#include "vm/events/lifecycle.h"

uint64_t lifecycle_choose_hash_seed(void) {
    return 0;
}

void lifecycle_state_created(lua_State *L) {
    (void)L;
    exec_usage_report();
}

void lifecycle_libraries_opened(lua_State *L) {
    (void)L;
}

void lifecycle_state_closing(lua_State *L) {
    (void)L;
}

void lifecycle_state_closed(lua_State *L) {
    (void)L;
}
