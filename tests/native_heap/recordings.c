// Whose a block from malloc is, and under which stack. The host's functions all have names that start with "c_".
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST_FUNCTION static __attribute__((noinline))

// A block of this size is as good as certain to be a sample, and stands for itself alone.
enum { MEGABYTE = 1 << 20, INTERVAL_BYTES = 16 * 1024, MAX_BLOCKS = 64 };

static lua_State *state;
static void *blocks[MAX_BLOCKS];
static int block_count;

HOST_FUNCTION void c_take(size_t megabytes) {
    blocks[block_count++] = malloc(megabytes * MEGABYTE);
}

static void free_all(void) {
    while (block_count > 0) free(blocks[--block_count]);
}

HOST_FUNCTION int c_hold(lua_State *L) {
    c_take((size_t)luaL_checkinteger(L, 1));
    return 0;
}

HOST_FUNCTION int c_release(lua_State *L) {
    (void)L;
    free_all();
    return 0;
}

HOST_FUNCTION int c_hold_around_call(lua_State *L) {
    c_take(1);
    lua_call(L, 0, 0);
    c_take(2);
    return 0;
}

HOST_FUNCTION int c_hold_and_fail(lua_State *L) {
    c_take(1);
    return lua_error(L);
}

HOST_FUNCTION int c_hold_and_yield(lua_State *L) {
    c_take(1);
    return lua_yield(L, 0);
}

HOST_FUNCTION int c_scratch(lua_State *L) {
    free(malloc((size_t)luaL_checkinteger(L, 1) * MEGABYTE));
    return 0;
}

HOST_FUNCTION int c_userdata(lua_State *L) {
    lua_newuserdatauv(L, MEGABYTE, 0);
    return 1;
}

HOST_FUNCTION void c_run(lua_State *L, const char *source) {
    cr_assert_eq(luaL_dostring(L, source), LUA_OK, "%s", lua_tostring(L, -1));
}

static lua_State *start(lua_State *L, TychoHeapOptions options) {
    static const luaL_Reg functions[] = {{"hold", c_hold},
                                         {"release", c_release},
                                         {"hold_around_call", c_hold_around_call},
                                         {"hold_and_fail", c_hold_and_fail},
                                         {"hold_and_yield", c_hold_and_yield},
                                         {"scratch", c_scratch},
                                         {"userdata", c_userdata},
                                         {NULL, NULL}};
    luaL_openlibs(L);
    lua_pushglobaltable(L);
    luaL_setfuncs(L, functions, 0);
    lua_pop(L, 1);
    options.size = sizeof options;
    options.interval_bytes = INTERVAL_BYTES;
    options.is_native = true;
    cr_assert_eq(Tycho_StartHeapProfiling(L, NULL, &options), TYCHO_OK);
    return L;
}

static void open_state(void) {
    state = start(luaL_newstate(), (TychoHeapOptions){0});
}

static void close_state(void) {
    lua_close(state);
    free_all();
}

static TychoHeapProfile *read_profile(lua_State *L) {
    TychoHeapProfile *profile = NULL;
    cr_assert_eq(Tycho_ReadHeapProfile(L, NULL, &profile), TYCHO_OK);
    return profile;
}

// Of the frames that are in C, a path has only the host's own functions.
static void write_path(const TychoStack *stack, char *out, size_t size) {
    if (stack->caller != NULL) write_path(stack->caller, out, size);
    const TychoFrame *frame = stack->frame;
    bool is_in_c = frame->kind == TYCHO_FRAME_MACHINE || frame->kind == TYCHO_FRAME_NATIVE;
    if (is_in_c && strncmp(frame->name, "c_", 2) != 0) return;
    size_t length = strlen(out);
    snprintf(out + length, size - length, "%s%s", length > 0 ? " > " : "", frame->name);
}

static void expect(const TychoHeapProfile *profile, const char *path, uint64_t megabytes) {
    uint64_t bytes = 0;
    char all[8192] = "";
    const TychoAllocationSite *site;
    for (size_t index = 0; (site = Tycho_GetAllocationSite(profile, index)) != NULL; index++) {
        char found[1024] = "";
        write_path(site->stack, found, sizeof found);
        if (strcmp(found, path) == 0) bytes += site->bytes;
        if (site->bytes >= MEGABYTE) snprintf(all + strlen(all), sizeof all - strlen(all), "\n  %s", found);
    }
    cr_expect_eq(bytes / MEGABYTE, megabytes, "%s has %zu bytes, among:%s", path, (size_t)bytes, all);
}

static uint64_t count_native_megabytes(lua_State *L) {
    return Tycho_GetHeapSummary(read_profile(L))->native.live_bytes / MEGABYTE;
}

TestSuite(native_heap, .init = open_state, .fini = close_state);

Test(native_heap, blocks_are_under_the_lua_and_c_functions_that_took_them) {
    c_run(state, "local function inner() hold(4) end local function outer() hold_around_call(inner) end outer()");
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(native heap) > c_run > (main chunk) > outer > c_hold_around_call > c_take", 3);
    expect(profile, "(native heap) > c_run > (main chunk) > outer > c_hold_around_call > inner > c_hold > c_take", 4);
}

Test(native_heap, one_c_stack_serves_many_lua_stacks_in_turn) {
    c_run(state, "local function a() hold(1) end local function b() hold(2) end local function c() a() end "
                 "for _ = 1, 4 do a() b() c() end");
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(native heap) > c_run > (main chunk) > a > c_hold > c_take", 4);
    expect(profile, "(native heap) > c_run > (main chunk) > b > c_hold > c_take", 8);
    expect(profile, "(native heap) > c_run > (main chunk) > c > a > c_hold > c_take", 4);
}

// Both call malloc from the same place on the C stack.
HOST_FUNCTION void c_left(void) {
    c_take(1);
}

HOST_FUNCTION void c_right(void) {
    c_take(2);
}

Test(native_heap, c_stacks_of_one_size_are_told_apart) {
    for (int round = 0; round < 4; round++) {
        c_left();
        c_right();
    }
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(native heap) > c_left > c_take", 4);
    expect(profile, "(native heap) > c_right > c_take", 8);
}

// Its array reaches down to `floor`, and covers whatever earlier calls have left there.
HOST_FUNCTION void c_pad(uintptr_t floor) {
    char room[(uintptr_t)__builtin_frame_address(0) - floor];
    __asm__ volatile("" : : "r"(room));
    c_take(1);
}

HOST_FUNCTION void c_far(uintptr_t floor) {
    c_pad(floor);
}

HOST_FUNCTION void c_either(uintptr_t floor, volatile bool is_far) {
    static void (*volatile const callees[])(uintptr_t) = {c_pad, c_far};
    callees[is_far](floor);
}

Test(native_heap, a_frame_of_varying_size_does_not_show_its_last_callers) {
    uintptr_t floor = (uintptr_t)__builtin_frame_address(0) - 8192;
    for (volatile int round = 0; round < 9; round++) c_either(floor, round % 3 == 0);
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(native heap) > c_either > c_far > c_pad > c_take", 3);
    expect(profile, "(native heap) > c_either > c_pad > c_take", 6);
}

Test(native_heap, after_clearing_the_same_stack_is_entered_again) {
    for (volatile int round = 0; round < 3; round++) {
        cr_assert_eq(Tycho_ClearHeapProfiling(state, NULL), TYCHO_OK);
        c_run(state, round == 0 ? "local function first() hold(1) end first() hold(2)" : "hold(2)");
        expect(read_profile(state), "(native heap) > c_run > (main chunk) > c_hold > c_take", 2);
    }
}

Test(native_heap, an_error_or_a_yield_right_after_malloc_keeps_the_stack) {
    c_run(state, "local function failing() hold_and_fail() end pcall(failing) "
                 "local function yielding() hold_and_yield() end coroutine.wrap(yielding)()");
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(native heap) > c_run > (main chunk) > failing > c_hold_and_fail > c_take", 1);
    expect(profile, "(native heap) > c_run > (main chunk) > yielding > c_hold_and_yield > c_take", 1);
}

Test(native_heap, the_two_heaps_are_apart_and_add_up) {
    c_run(state, "hold(3) kept = {userdata(), userdata()} scratch(5)");
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(Lua heap) > c_run > (main chunk) > c_userdata", 2);
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    cr_expect_eq(summary->lua.live_bytes / MEGABYTE, 2);
    cr_expect_eq(summary->native.live_bytes / MEGABYTE, 3);
    cr_expect_eq(summary->native.allocated_bytes / MEGABYTE, 8);
    cr_expect_eq(summary->total.live_bytes, summary->lua.live_bytes + summary->native.live_bytes);
    cr_expect_eq(Tycho_GetHeapNode(profile, 1)->total_bytes, summary->total.live_bytes);
}

Test(native_heap, a_node_keeps_its_id_in_a_later_profile) {
    c_run(state, "hold(1) kept = userdata()");
    TychoHeapProfile *first = read_profile(state);
    c_run(state, "local function more() hold(1) kept = userdata() end more()");
    TychoHeapProfile *second = read_profile(state);
    cr_expect_gt(Tycho_GetHeapSummary(second)->node_count, Tycho_GetHeapSummary(first)->node_count);
    const TychoHeapNode *node;
    for (uint32_t id = 1; (node = Tycho_GetHeapNode(first, id)) != NULL; id++)
        cr_expect_eq(Tycho_GetHeapNode(second, id)->frame, node->frame);
}

Test(native_heap, a_declared_size_that_came_from_malloc_counts_once) {
    c_take(4);
    lua_newuserdatauv(state, 1, 0);
    cr_assert_eq(Tycho_SetExternalSize(state, -1, 4 * MEGABYTE, TYCHO_EXTERNAL_MALLOC), TYCHO_OK);
    lua_newuserdatauv(state, 1, 0);
    cr_assert_eq(Tycho_SetExternalSize(state, -1, 8 * MEGABYTE, TYCHO_EXTERNAL_OTHER), TYCHO_OK);
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(read_profile(state));
    cr_expect_eq(summary->external.live_bytes / MEGABYTE, 8);
    cr_expect_eq(summary->total.live_bytes / MEGABYTE, 12);
}

Test(native_heap, a_tag_labels_what_c_functions_take) {
    cr_assert_eq(Tycho_SetAllocationTag(state, "level"), TYCHO_OK);
    c_run(state, "hold(2)");
    const TychoAllocationSite *site = Tycho_GetAllocationSite(read_profile(state), 0);
    cr_expect_str_eq(site->tag, "level");
    cr_expect_eq(site->memory, TYCHO_MEMORY_NATIVE);
}

// ---- Threads ----

HOST_FUNCTION void *c_worker(void *unused) {
    free_all();
    c_take(5);
    return unused;
}

static void run_on_thread(void *(*function)(void *)) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, function, NULL), 0);
    pthread_join(thread, NULL);
}

Test(native_heap, the_host_and_its_other_threads_get_c_stacks_and_any_thread_may_free) {
    c_run(state, "hold(7)");
    run_on_thread(c_worker);
    c_take(2);
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(native heap) > (other threads) > c_worker > c_take", 5);
    expect(profile, "(native heap) > c_take", 2);
    expect(profile, "(native heap) > c_run > (main chunk) > c_hold > c_take", 0);
}

static void *run_other_coroutine(void *unused) {
    lua_State *coroutine = lua_newthread(state);
    c_run(coroutine, "local function stranger() for i = 1, 100 do local _ = {} end end stranger()");
    lua_pop(state, 1);
    return unused;
}

// As a host does whose threads share a lock, which this function lets go of.
HOST_FUNCTION int c_take_turns(lua_State *L) {
    (void)L;
    c_take(3);
    run_on_thread(run_other_coroutine);
    return 0;
}

Test(native_heap, a_block_never_gets_the_lua_stack_of_another_thread) {
    lua_register(state, "take_turns", c_take_turns);
    c_run(state, "take_turns()");
    expect(read_profile(state), "(native heap) > (truncated) > c_run > c_take_turns > c_take", 3);
}

static void *churn(void *unused) {
    for (int round = 0; round < 2000; round++) free(malloc(MEGABYTE / 16));
    return unused;
}

Test(native_heap, recordings_come_and_go_while_other_threads_allocate) {
    pthread_t threads[2];
    for (int index = 0; index < 2; index++) cr_assert_eq(pthread_create(&threads[index], NULL, churn, NULL), 0);
    TychoHeapOptions options = {.size = sizeof options, .interval_bytes = 4096, .is_native = true, .shows_peak = true};
    for (int round = 0; round < 10; round++) {
        TychoHeapProfile *profile = NULL;
        cr_assert_eq(Tycho_StartHeapProfiling(state, "brief", &options), TYCHO_OK);
        cr_assert_eq(Tycho_ClearHeapProfiling(state, "brief"), TYCHO_OK);
        c_run(state, "hold(1) release()");
        cr_assert_eq(Tycho_StopHeapProfiling(state, "brief", &profile), TYCHO_OK);
        cr_expect_eq(Tycho_GetHeapSummary(profile)->native.live_bytes / MEGABYTE, 1);
    }
    for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
    cr_expect_eq(count_native_megabytes(state), 0);
}

Test(native_heap, a_forked_child_counts_only_its_own_blocks) {
    c_run(state, "hold(4)");
    pid_t child = fork();
    if (child == 0) {
        TychoHeapProfile *profile = NULL;
        bool has_run = luaL_dostring(state, "release() hold(2)") == LUA_OK;
        has_run = has_run && Tycho_ReadHeapProfile(state, NULL, &profile) == TYCHO_OK;
        _exit(has_run ? (int)(Tycho_GetHeapSummary(profile)->native.allocated_bytes / MEGABYTE) : 0);
    }
    int status = 0;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect_eq(WEXITSTATUS(status), 2);
    cr_expect_eq(count_native_megabytes(state), 4);
}

// ---- Several states ----

static lua_State *other;

HOST_FUNCTION int c_run_other(lua_State *L) {
    (void)L;
    c_run(other, "hold(2)");
    c_take(4);
    return 0;
}

Test(native_heap, a_block_counts_for_the_state_whose_code_took_it_and_the_hosts_for_one) {
    other = start(luaL_newstate(), (TychoHeapOptions){0});
    lua_register(state, "run_other", c_run_other);
    c_run(state, "run_other()");
    c_run(other, "hold(8)");
    c_take(16);
    cr_expect_eq(count_native_megabytes(other), 2 + 8);
    cr_expect_eq(count_native_megabytes(state), 4 + 16);
    expect(read_profile(state), "(native heap) > c_run > (main chunk) > c_run_other > c_take", 4);
    lua_close(other);
}

Test(native_heap, among_many_states_each_has_its_own_and_the_next_oldest_takes_over_the_hosts) {
    enum { STATE_COUNT = 60 };
    lua_State *states[STATE_COUNT];
    for (int index = 0; index < STATE_COUNT; index++) states[index] = start(luaL_newstate(), (TychoHeapOptions){0});
    for (int index = 0; index < STATE_COUNT; index++) c_run(states[index], "hold(1) scratch(4)");
    cr_assert_eq(Tycho_StopHeapProfiling(state, NULL, NULL), TYCHO_OK);
    c_take(2);
    for (int index = 0; index < STATE_COUNT; index++)
        cr_expect_eq(count_native_megabytes(states[index]), index == 0 ? 3 : 1, "state %d", index);
    free_all();
    for (int index = 0; index < STATE_COUNT; index++) {
        cr_expect_eq(count_native_megabytes(states[index]), 0, "state %d", index);
        lua_close(states[index]);
    }
}

Test(native_heap, a_state_that_does_not_record_adds_to_no_other) {
    other = start(luaL_newstate(), (TychoHeapOptions){0});
    cr_assert_eq(Tycho_StopHeapProfiling(other, NULL, NULL), TYCHO_OK);
    c_run(other, "hold(8) kept = userdata()");
    cr_expect_eq(count_native_megabytes(state), 0);
    lua_close(other);
}

// ---- The peak ----

static void open_state_for_peak(void) {
    state = start(luaL_newstate(), (TychoHeapOptions){.shows_peak = true});
}

TestSuite(native_peak, .init = open_state_for_peak, .fini = close_state);

Test(native_peak, it_may_come_and_go_inside_one_c_function) {
    c_run(state, "kept = userdata() hold(2) scratch(9) release() hold(5) scratch(3)");
    TychoHeapProfile *profile = read_profile(state);
    expect(profile, "(native heap) > c_run > (main chunk) > c_scratch", 9);
    expect(profile, "(native heap) > c_run > (main chunk) > c_hold > c_take", 2);
    expect(profile, "(Lua heap) > c_run > (main chunk) > c_userdata", 1);
    cr_expect_eq(Tycho_GetHeapSummary(profile)->peak_bytes / MEGABYTE, 12);
}

Test(native_peak, lua_garbage_does_not_add_to_it) {
    c_run(state, "collectgarbage 'stop' kept = {} for i = 1, 6 do kept[i] = userdata() end kept = nil");
    c_run(state, "scratch(8)");
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(read_profile(state));
    cr_expect_eq(summary->native.live_bytes / MEGABYTE, 8);
    cr_expect_eq(summary->lua.live_bytes / MEGABYTE, 0);
}

Test(native_peak, it_is_that_of_both_heaps_together) {
    c_run(state, "hold(5) release() hold(3) kept = {userdata(), userdata(), userdata()} kept = nil release()");
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(read_profile(state));
    cr_expect_eq(summary->native.live_bytes / MEGABYTE, 3);
    cr_expect_eq(summary->lua.live_bytes / MEGABYTE, 3);
}
