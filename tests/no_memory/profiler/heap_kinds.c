// Trials of heap recordings of the peak, and of native ones.
#include "profiler/malloc/malloc_sampler.h"
#include "tests/no_memory/profiler/trials.h"

#include <stdlib.h>

static void record_peak(void) {
    lua_State *L = refusals_new_small_state();
    run_chunk(L, "function spike() local t = {} for i = 1, 20 do t[i] = {i} end collectgarbage() end");
    TychoHeapOptions options = {sizeof options, .interval_bytes = 1, .shows_peak = true};
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_StartHeapProfiling(L, NULL, &options));
    lua_getglobal(L, "spike");
    lua_call(L, 0, 0);
    TychoHeapProfile *profile;
    REQUIRE_RETRY_WORKS(Tycho_StopHeapProfiling(L, NULL, &profile));
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    REQUIRE(summary->total.allocations - summary->total.frees + summary->lost_sample_count > 20,
            "the peak was lost without a word");
    lua_close(L);
}

enum { BLOCK_BYTES = 64 << 20, BLOCK_COUNT = 3 };

static void *blocks[BLOCK_COUNT];

// Not malloc, which would be refused. This program cannot tell Tycho's own allocations from a host's, so only these are
// sampled.
static int hold(lua_State *L) {
    (void)L;
    malloc_sampler_resume();
    for (int index = 0; index < BLOCK_COUNT; index++) blocks[index] = aligned_alloc(64, BLOCK_BYTES);
    malloc_sampler_pause();
    return 0;
}

static void record_native_in(lua_State *L) {
    TychoHeapOptions options = {sizeof options, .interval_bytes = 1 << 20, .shows_peak = true, .is_native = true};
    REQUIRE_RETRY_WORKS(Tycho_StartHeapProfiling(L, NULL, &options));
    lua_pushcfunction(L, hold);
    lua_call(L, 0, 0);
    TychoHeapProfile *profile;
    REQUIRE_RETRY_WORKS(Tycho_StopHeapProfiling(L, NULL, &profile));
    uint64_t found = Tycho_GetHeapSummary(profile)->native.live_bytes / BLOCK_BYTES;
    REQUIRE(found == BLOCK_COUNT || (found < BLOCK_COUNT && refusals_count() > 0), "%d blocks were found", (int)found);
    for (int index = 0; index < BLOCK_COUNT; index++) free(blocks[index]);
}

static void record_native(void) {
    lua_State *L = refusals_new_small_state();
    refusals_begin();
    record_native_in(L);
    lua_close(L);
}

void try_heap_kinds(void) {
    refusals_try_each("heap peak", REFUSE_MALLOC, record_peak);
    malloc_sampler_pause();
    // While this state is open, the libraries' symbols are not read again for each trial.
    lua_State *first = refusals_new_small_state();
    record_native_in(first);
    refusals_try_each("native heap", REFUSE_MALLOC, record_native);
    lua_close(first);
    malloc_sampler_resume();
}
