// The code events about machine code.
#include "tests/unit/profiler/cpu_support.h"

static lua_State *L;

// A letter for each event about the function `watched`: Compile, Discard or Give up.
static char letters[64];
static const char *last_reason;
static uint64_t last_id;

static const char hot_function[] = "function watched(x)\n"
                                   "  if x % 3 == 0 then return x // 2 elseif x % 3 == 1 then return x .. '' end\n"
                                   "  return -x\n"
                                   "end\n"
                                   "function heat() for i = 1, 3000 do watched(i) watched(i + 0.5) end end heat()";

static void follow(void *data, const TychoCodeEvent *event) {
    (void)data;
    cr_assert_gt(event->id, last_id);
    last_id = event->id;
    if (event->kind < TYCHO_CODE_COMPILE || strcmp(event->frame->name, "watched") != 0) return;
    size_t count = strlen(letters);
    cr_assert(count + 1 < sizeof letters && event->reason != NULL && event->function_id != 0 && event->bytes > 0);
    letters[count] = "CDG"[event->kind - TYCHO_CODE_COMPILE];
    last_reason = event->reason;
}

static void set_up(void) {
    L = support_new_state();
    if (Tycho_SetJitThreshold(L, 1000) != TYCHO_OK) cr_skip_test("there is no native-code tier");
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(tier_events, .init = set_up, .fini = tear_down, .timeout = 120);

Test(tier_events, a_function_of_many_pieces_is_compiled_once_until_it_is_discarded) {
    cr_assert_eq(Tycho_SubscribeToAllCodeEvents(L, follow, NULL), TYCHO_OK);
    support_run(L, hot_function);
    cr_expect_str_eq(letters, "C");
    Tycho_SetJitThreshold(L, 0);
    cr_expect_str_eq(last_reason, "it was turned off");
    Tycho_SetJitThreshold(L, 1000);
    support_run(L, "heat()");
    cr_expect_str_eq(letters, "CDC");
}

Test(tier_events, a_function_that_cannot_be_compiled_is_given_up_once) {
    cr_assert_eq(Tycho_SubscribeToAllCodeEvents(L, follow, NULL), TYCHO_OK);
    support_run(L, "load('function watched(x) if x then ' .. ('x = x + 1 '):rep(10000) .. 'end end')()\n"
                   "for _ = 1, 10000 do watched() end");
    cr_expect_str_eq(letters, "G");
    cr_expect_str_eq(last_reason, "it is too long");
}

Test(tier_events, a_late_subscriber_hears_of_the_code_that_exists) {
    support_run(L, hot_function);
    cr_assert_eq(Tycho_SubscribeToAllCodeEvents(L, follow, NULL), TYCHO_OK);
    cr_expect_str_eq(letters, "C");
}

Test(tier_events, the_older_subscription_gets_no_new_kind) {
    cr_assert_eq(Tycho_SubscribeToAllCodeEvents(L, follow, NULL), TYCHO_OK);
    cr_assert_eq(Tycho_SubscribeToCodeEvents(L, follow, NULL), TYCHO_OK);
    support_run(L, hot_function);
    Tycho_SetJitThreshold(L, 0);
    cr_expect_str_empty(letters);
}
