// External sizes, as a host declares them.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include "profiler/heap/reading.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20, TEXTURE_BYTES = 4 * MIB };

static lua_State *L;
static int outstanding_count;

static int free_texture(lua_State *state) {
    (void)state;
    outstanding_count--;
    return 0;
}

static int new_texture(lua_State *state) {
    lua_newuserdatauv(state, sizeof(uint32_t), 0);
    luaL_setmetatable(state, "Texture");
    outstanding_count++;
    return 1;
}

static int release_texture(lua_State *state) {
    cr_assert_eq(Tycho_SetExternalSize(state, 1, 0, TYCHO_EXTERNAL_OTHER), TYCHO_OK);
    return 0;
}

static void open_textures(lua_State *state) {
    L = state;
    luaL_openlibs(L);
    luaL_newmetatable(L, "Texture");
    lua_pushcfunction(L, free_texture);
    lua_setfield(L, -2, "__gc");
    cr_assert_eq(Tycho_SetClassExternalSize(L, -1, TEXTURE_BYTES, TYCHO_EXTERNAL_OTHER), TYCHO_OK);
    lua_pop(L, 1);
    lua_register(L, "new_texture", new_texture);
    lua_register(L, "release", release_texture);
}

static void set_up(void) {
    open_textures(luaL_newstate());
}

static void tear_down(void) {
    lua_close(L);
    cr_expect_eq(outstanding_count, 0);
}

TestSuite(external_sizes, .init = set_up, .fini = tear_down);

static void run(const char *code) {
    cr_assert_eq(luaL_dostring(L, code), LUA_OK, "%s", lua_tostring(L, -1));
}

static void *allocate(void *call_count, void *memory, size_t old_bytes, size_t new_bytes) {
    (void)old_bytes;
    ++*(size_t *)call_count;
    if (new_bytes > 0) return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

Test(external_sizes, a_host_that_runs_no_lua_keeps_few_dropped_textures) {
    static size_t call_count;
    for (int trial = 0; trial < 4; trial++) {
        lua_close(L);
        open_textures(trial < 2 ? luaL_newstate() : lua_newstate(allocate, &call_count));
        lua_gc(L, trial % 2 == 0 ? LUA_GCINC : LUA_GCGEN, 0, 0, 0);
        for (int i = 0; i < 1000; i++) {
            new_texture(L);
            lua_pop(L, 1);
            cr_assert_leq(outstanding_count, 10, "in trial %d", trial);
        }
    }
}

Test(external_sizes, the_count_and_the_allocator_see_nothing_of_them) {
    static size_t call_count;
    lua_close(L);
    L = lua_newstate(allocate, &call_count);
    lua_newuserdatauv(L, 1, 0);
    lua_newtable(L);
    size_t calls_before = call_count;
    int kilobytes = lua_gc(L, LUA_GCCOUNT), bytes = lua_gc(L, LUA_GCCOUNTB);
    cr_assert_eq(Tycho_SetExternalSize(L, 1, MIB, TYCHO_EXTERNAL_MALLOC), TYCHO_OK);
    cr_assert_eq(Tycho_SetClassExternalSize(L, 2, MIB, TYCHO_EXTERNAL_OTHER), TYCHO_OK);
    cr_expect(call_count == calls_before && lua_gc(L, LUA_GCCOUNT) == kilobytes && lua_gc(L, LUA_GCCOUNTB) == bytes);
    cr_expect(Tycho_GetExternalSize(L, 1) == MIB && Tycho_CountExternalBytes(L) == MIB);
}

Test(external_sizes, wrong_values_and_sizes_are_refused) {
    lua_pushlightuserdata(L, L);
    lua_newuserdatauv(L, 1, 0);
    cr_expect_eq(Tycho_SetExternalSize(L, 1, 1, TYCHO_EXTERNAL_OTHER), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_SetExternalSize(L, 3, 1, TYCHO_EXTERNAL_OTHER), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_SetExternalSize(L, 2, (uint64_t)-1, TYCHO_EXTERNAL_OTHER), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_SetClassExternalSize(L, 2, 1, TYCHO_EXTERNAL_OTHER), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect(Tycho_GetExternalSize(L, 1) == 0 && Tycho_GetExternalSize(L, 3) == 0 && Tycho_CountExternalBytes(L) == 0);
}

Test(external_sizes, their_sum_cannot_overflow) {
    enum { MOST = 1 << 13 };
    lua_newtable(L);
    for (int i = 1; i <= MOST + 1; i++) {
        lua_newuserdatauv(L, 1, 0);
        cr_assert_eq(Tycho_SetExternalSize(L, -1, TYCHO_MAX_EXTERNAL_BYTES, TYCHO_EXTERNAL_OTHER),
                     i <= MOST ? TYCHO_OK : TYCHO_ERROR_INVALID_ARGUMENT);
        lua_rawseti(L, 1, i);
    }
    cr_expect_eq(Tycho_CountExternalBytes(L), (uint64_t)1 << 53);
    lua_pop(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    cr_expect_eq(Tycho_CountExternalBytes(L), 0);
}

static const char leak[] = "leaked, level = {}, {} "
                           "local function load_sprite() leaked[#leaked + 1] = new_texture() end "
                           "local function load_preview() release(new_texture()) new_texture() end "
                           "local function load_level() for i = 1, 20000 do level[i] = {} end end "
                           "for _ = 1, 25 do load_sprite() load_preview() end load_level()";

static void expect_leak_first(TychoHeapProfile *profile) {
    const TychoAllocationSite *first = Tycho_GetAllocationSite(profile, 0);
    cr_assert_not_null(first);
    cr_expect_str_eq(first->stack->frame->name, "new_texture");
    cr_expect_str_eq(first->stack->caller->frame->name, "load_sprite");
    cr_expect_eq(first->bytes / MIB, 100);
    cr_expect_eq(Tycho_GetHeapSummary(profile)->external.live_bytes / MIB, 100);
    cr_expect_eq(Tycho_GetHeapSummary(profile)->external.allocated_bytes / MIB, 300);
    Tycho_DeleteHeapProfile(profile);
}

Test(external_sizes, leaked_textures_rank_first_in_a_profile_and_in_a_survey) {
    HeapRecording *recording;
    TychoHeapOptions options = {sizeof options, .interval_bytes = 65536, .seed = 1};
    cr_assert_eq(heap_recorder_start(L, NULL, &options, &recording), TYCHO_OK);
    run(leak);
    expect_leak_first(heap_recorder_read(L, recording));

    HeapReading *reading = heap_reading_begin(L, recording);
    SurveyStatus status;
    while ((status = heap_reading_advance(reading, L, 0)) == SURVEY_UNFINISHED) continue;
    cr_assert_eq(status, SURVEY_FINISHED);
    expect_leak_first(heap_reading_make_profile(profiler_find(L), recording, reading, false));
    heap_reading_destroy(reading);
}
