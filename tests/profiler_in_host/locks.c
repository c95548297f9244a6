// The profilers hold no lock while the host's code runs, and wait for none that the host's code holds.
#include "host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

static TychoCpuProfile *old_profile;

static void delete_old_profile(void *data, const TychoCodeEvent *event) {
    (void)data;
    if (event->kind != TYCHO_CODE_REPORT_BUILTIN || strcmp(event->frame->name, "added_late") != 0) return;
    Tycho_DeleteCpuProfile(old_profile);
    old_profile = NULL;
}

static int collect_sample(lua_State *L) {
    REQUIRE(Tycho_CollectSample(L) == TYCHO_OK);
    return 0;
}

static int sleep_and_stop(lua_State *L) {
    REQUIRE(Tycho_StartProfiling(L, "sleep", NULL) == TYCHO_OK);
    usleep(500000);
    REQUIRE(Tycho_StopProfiling(L, "sleep", NULL) == TYCHO_OK);
    return 0;
}

// The function is first named, and so reported to the subscriber, when its own call reads the stack.
static void call_with_subscriber(lua_CFunction function) {
    lua_State *L = host_new_state();
    old_profile = host_record_sample(L);
    REQUIRE(Tycho_SubscribeToCodeEvents(L, delete_old_profile, NULL) == TYCHO_OK);
    REQUIRE(Tycho_StartProfiling(
                L, "", &(TychoCpuOptions){sizeof(TychoCpuOptions), .interval_microseconds = UINT32_MAX}) == TYCHO_OK);
    lua_register(L, "added_late", function);
    host_run_chunk(L, "added_late()");
    REQUIRE(old_profile == NULL);
}

static void collect_with_subscriber(void) {
    call_with_subscriber(collect_sample);
}

static void stop_with_subscriber(void) {
    call_with_subscriber(sleep_and_stop);
}

Test(locks, collecting_a_sample_calls_the_subscriber_without_the_lock) {
    cr_expect_eq(host_run(collect_with_subscriber), 0);
}

Test(locks, stopping_calls_the_subscriber_without_the_lock) {
    cr_expect_eq(host_run(stop_with_subscriber), 0);
}

static sem_t is_loading, may_register;

__attribute__((visibility("default"))) void host_register_plugin(void) {
    sem_post(&is_loading);
    sem_wait(&may_register);
}

static void *load_plugin(void *argument) {
    REQUIRE(dlopen(SLOW_PLUGIN, RTLD_NOW) != NULL);
    return argument;
}

__attribute__((visibility("default"))) int host_exported_function(lua_State *L) {
    REQUIRE(Tycho_CollectSample(L) == TYCHO_OK);
    return 0;
}

static void sample_while_loading(void) {
    lua_State *L = host_new_state();
    REQUIRE(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
    sem_init(&is_loading, 0, 0);
    sem_init(&may_register, 0, 0);
    pthread_t loader;
    REQUIRE(pthread_create(&loader, NULL, load_plugin, NULL) == 0);
    sem_wait(&is_loading);
    lua_pushcfunction(L, host_exported_function);
    lua_call(L, 0, 0);
    sem_post(&may_register);
    pthread_join(loader, NULL);
    TychoCpuProfile *profile;
    REQUIRE(Tycho_StopProfiling(L, "", &profile) == TYCHO_OK && Tycho_SaveCpuProfile(profile, "a.folded") == TYCHO_OK);
}

Test(locks, a_function_is_named_by_its_symbol_while_a_constructor_waits_for_the_vm) {
    cr_assert_eq(host_run(sample_while_loading), 0);
    cr_expect_not_null(strstr(host_read_file("a.folded"), "host_exported_function"));
}
