// Refuses each allocation of the recorders in turn.
#include "lauxlib.h"
#include "tycho.h"

#include "tests/no_memory/refusals.h"

static int take_sample(lua_State *L) {
    Tycho_CollectSample(L);
    return 0;
}

static void record_cpu(void) {
    lua_State *L = refusals_new_state();
    lua_register(L, "sample", take_sample);
    TychoCpuOptions options = {.size = sizeof options, .interval_microseconds = UINT32_MAX, .plain_names = true};
    refusals_begin();
    if (Tycho_StartProfiling(L, "title", &options) != TYCHO_OK) {
        refusals_end();
        REQUIRE(Tycho_StartProfiling(L, "title", &options) == TYCHO_OK, "cannot start");
    }
    REQUIRE(luaL_dostring(L, "Tree = {} function Tree.down(n) sample() if n > 0 then Tree.down(n - 1) end end "
                             "Tree.down(99) for _, t in ipairs{{x=1}, {a=1,x=1}, {b=1,x=1}} do local _ = t.x end") == 0,
            "the script failed");
    TychoCpuProfile *profile;
    if (Tycho_StopProfiling(L, "title", &profile) != TYCHO_OK) {
        refusals_end();
        REQUIRE(Tycho_StopProfiling(L, "title", &profile) == TYCHO_OK, "cannot stop");
    }
    REQUIRE(Tycho_GetCpuSummary(profile)->tick_count == 100, "a tick was neither placed nor counted as dropped");
    TychoStatus status = Tycho_SaveCpuProfile(profile, "/dev/null");
    REQUIRE(status == TYCHO_OK || status == TYCHO_ERROR_OUT_OF_MEMORY, "cannot save");
    lua_close(L);
}

int main(void) {
    refusals_try_each("CPU recording", REFUSE_MALLOC | REFUSE_THREAD, record_cpu);
}
