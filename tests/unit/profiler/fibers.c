// What the recorders show when a host's calls do not nest.
#include "tests/unit/profiler/cpu_support.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>

static lua_State *L;
static sem_t host_turn, fiber_turn;

static void pass_turn(sem_t *to, sem_t *own) {
    sem_post(to);
    while (sem_wait(own) != 0) continue;
}

static int wait_for_host(lua_State *thread) {
    (void)thread;
    pass_turn(&host_turn, &fiber_turn);
    return 0;
}

static int run_fiber_on(lua_State *thread) {
    (void)thread;
    pass_turn(&fiber_turn, &host_turn);
    return 0;
}

static void *run_fiber(void *thread) {
    while (sem_wait(&fiber_turn) != 0) continue;
    lua_pcall(thread, 0, 0, 0);
    sem_post(&host_turn);
    return NULL;
}

static lua_State *thread_for(const char *function) {
    lua_State *thread = lua_newthread(L);
    lua_getglobal(thread, function);
    return thread;
}

// `first` waits on a C stack of its own, and goes on and ends in the middle of `second`.
static void interleave(void) {
    pthread_t fiber;
    cr_assert_eq(pthread_create(&fiber, NULL, run_fiber, thread_for("first")), 0);
    run_fiber_on(NULL);
    cr_assert_eq(lua_pcall(thread_for("second"), 0, 0, 0), LUA_OK);
    pthread_join(fiber, NULL);
}

static void set_up(void) {
    sem_init(&host_turn, 0, 0);
    sem_init(&fiber_turn, 0, 0);
    L = support_new_state();
    lua_gc(L, LUA_GCSTOP);
    lua_register(L, "wait", wait_for_host);
    lua_register(L, "switch", run_fiber_on);
    support_run(L, "local function inner() wait() sample() end\n"
                   "function first() local step = coroutine.wrap(inner) step() end\n"
                   "function second() sample() switch() sample() end");
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(fibers, .init = set_up, .fini = tear_down, .timeout = 120);

Test(fibers, a_sample_holds_the_stack_of_its_own_fiber_alone) {
    support_start(L, "", (TychoCpuOptions){0});
    interleave();
    interleave(); // by now the VM knows that this host does so
    const TychoCpuProfile *profile = support_stop(L, "");
    for (size_t first = 0; first <= 3; first += 3) {
        support_expect_sample(profile, first, "second;sample");
        support_expect_sample(profile, first + 1, "first;step;inner;sample");
        support_expect_sample(profile, first + 2, "second;sample");
    }
}

Test(fibers, a_call_on_another_stack_is_not_shown_inside_the_main_threads) {
    support_start(L, "", (TychoCpuOptions){0});
    pthread_t fiber;
    cr_assert_eq(pthread_create(&fiber, NULL, run_fiber, thread_for("sample")), 0);
    support_run(L, "switch()");
    pthread_join(fiber, NULL);
    support_expect_sample(support_stop(L, ""), 0, "sample");
}

Test(fibers, a_trace_closes_one_fibers_calls_and_opens_the_others) {
    TychoTracer *tracer;
    cr_assert_eq(Tycho_CreateTracer(L, NULL, &tracer), TYCHO_OK);
    cr_assert_eq(Tycho_BeginFrame(tracer, NULL), TYCHO_OK);
    interleave();
    cr_assert_eq(Tycho_EndFrame(tracer, NULL), TYCHO_OK);
    const TychoTracedFrame *frame = Tycho_GetTracedFrame(tracer, 0);
    char outline[512] = "";
    for (uint32_t index = 0; index < frame->entry_count; index++) {
        size_t used = strlen(outline);
        snprintf(outline + used, sizeof outline - used, "%" PRIu32 ":%s ", frame->entries[index].depth,
                 frame->entries[index].function->name);
    }
    cr_expect_str_eq(outline,
                     "0:first 1:coroutine.wrap 1:step 2:inner 3:wait 0:second 1:sample 1:switch "
                     "0:first 1:step 2:inner 3:wait 3:sample 0:second 1:switch 1:sample ",
                     "%s", outline);
}

static int call_under_a_large_frame(lua_State *caller) {
    (void)caller;
    volatile char *buffer = __builtin_alloca(64 * 1024);
    buffer[0] = (char)lua_pcall(thread_for("sample"), 0, 0, 0);
    lua_pop(L, 1);
    return 0;
}

Test(fibers, a_call_far_down_the_same_stack_is_shown_inside_its_caller) {
    lua_register(L, "call", call_under_a_large_frame);
    support_run(L, "function outer() call() end");
    support_start(L, "", (TychoCpuOptions){0});
    cr_assert_eq(lua_pcall(thread_for("outer"), 0, 0, 0), LUA_OK);
    support_expect_sample(support_stop(L, ""), 0, "outer;call;sample");
}
