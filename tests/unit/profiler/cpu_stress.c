// The stress mode `sample`, which exists only in builds with the stress modes.
#include "profiler/cpu/stress.h"

#include "tests/unit/profiler/cpu_support.h"

#include <stdlib.h>

#ifdef TYCHO_STRESS
static int instruction_count;

static void count_instruction(lua_State *L, lua_Debug *event) {
    (void)L, (void)event;
    instruction_count++;
}

Test(cpu_stress, samples_every_instruction_and_shows_in_no_recording) {
    const char *program = "local sum = 0 for i = 1, 1000 do sum = sum + i % 7 end";
    lua_State *L = support_new_state();
    lua_sethook(L, count_instruction, LUA_MASKCOUNT, 1);
    support_run(L, program);
    cr_expect_eq(cpu_stress_count_samples(profiler_find(L)), 0);
    lua_close(L);

    setenv("TYCHO_STRESS", "sample", true);
    L = support_new_state();
    uint64_t before = cpu_stress_count_samples(profiler_find(L));
    const TychoCpuProfile *profile = support_record(L, (TychoCpuOptions){0}, program);
    cr_expect_gt(instruction_count, 2000);
    cr_expect_geq(cpu_stress_count_samples(profiler_find(L)) - before, (uint64_t)instruction_count);
    cr_expect_eq(Tycho_GetCpuSummary(profile)->tick_count, 0);
    lua_close(L);
}
#endif
