// When the VM answers a request for a sample.
#include "vm/object/requests.h"

#include "tests/unit/vm/support.h"
#include "vm/observe/observation.h"
#include "vm/observe/samples.h"

static int sample_count;

static void count_sample(void *context, const SamplePoint *point) {
    (void)context, (void)point;
    sample_count++;
}

// From another core, a request's bit arrives before its table. A poll that answered in between would give short
// built-in functions the samples of the instructions around them.
Test(requests, no_poll_answers_before_the_trap_could) {
    const char *polls = "local x = -1 for i = 1, 10 do x = math.abs(x) + #tostring(i) + #('a'):rep(i) end";
    lua_State *L = open_state();
    lua_gc(L, LUA_GCSTOP);
    observe_set_sample_callback(observe_open(L), count_sample, NULL);

    atomic_fetch_or(&L->vm->requests, REQUEST_SAMPLE);
    run_chunk(L, polls);
    cr_expect_eq(sample_count, 0);

    atomic_store(&L->vm->dispatch, L->vm->dispatch_tables->trap);
    run_chunk(L, polls);
    cr_expect_eq(sample_count, 1);
    lua_close(L);
}
