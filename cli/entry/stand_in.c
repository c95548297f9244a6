// A new state in the stand-in for liblua5.4.so.0 or lua54.dll. It follows TYCHO_OPTIONS.
//
// Thread: the one that made the state. The variable is read once, so a mistake in it is reported once.
#include "cli/entry/stand_in.h"

#include "base/thread.h"
#include "profiler/output/standard_error.h"
#include "session/exec_usage.h"
#include "session/messages.h"
#include "session/startup.h"
#include "vm/events/lifecycle.h"

static Once options_once;

static void read_environment(void) {
    Options options = {0};
    OptionsError error;
    startup_read_environment(&options);
    if (options_check(&options, &error)) {
        startup_set_default_options(&options);
    } else {
        session_complain(OPTIONS_VARIABLE " is ignored: %s", error.message);
    }
    options_release(&options);
}

static void read_nothing(void) {}

void stand_in_leave_options_to_command(void) {
    once_run(&options_once, read_nothing);
}

uint64_t lifecycle_choose_hash_seed(void) {
    once_run(&options_once, read_environment);
    return startup_default_options()->hash_seed;
}

void lifecycle_state_created(lua_State *L) {
    standard_error_remember();
    exec_usage_report();
    once_run(&options_once, read_environment);
    startup_apply_default_options(L);
}
