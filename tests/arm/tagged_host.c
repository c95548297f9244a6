// A host whose allocator keeps a tag in the top byte of each pointer, as Android's does. Each block has another tag, so
// one that is dropped, or taken from a neighbour, shows.
#include <criterion/criterion.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

enum { TAG_SHIFT = 56, MEMORY_TAG_BITS = 0x0F };

// Precedes each block, and keeps malloc's alignment.
typedef union Header {
    struct {
        union Header *from_malloc;
        void *given;
    };
    max_align_t alignment;
} Header;

static lua_State *state;
static size_t live_blocks;
static unsigned free_tag_bits; // those that malloc does not use for memory tagging

static void *with_tag(const void *pointer, unsigned tag) {
    return (void *)((uintptr_t)pointer | (uintptr_t)(tag & free_tag_bits) << TAG_SHIFT);
}

// realloc often leaves a block where it was, and then only its tag changes.
static void *allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
    static unsigned next_tag;
    (void)data, (void)old_bytes;
    Header *header = block != NULL ? (Header *)block - 1 : NULL;
    if (header != NULL) cr_assert_eq(block, header->given, "%p came back as %p", header->given, block);
    Header *old = header != NULL ? header->from_malloc : NULL;
    if (new_bytes == 0) {
        live_blocks -= old != NULL;
        free(old);
        return NULL;
    }
    live_blocks += old == NULL;
    header = realloc(old, sizeof *header + new_bytes);
    cr_assert_not_null(header);
    header->from_malloc = header;
    header->given = with_tag(header + 1, next_tag += 37);
    return header->given;
}

static void open_state(void) {
    int control = prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0);
    cr_assert_geq(control, 0);
    cr_assert_eq(prctl(PR_SET_TAGGED_ADDR_CTRL, control | PR_TAGGED_ADDR_ENABLE, 0, 0, 0), 0);
    free_tag_bits = control & PR_MTE_TCF_MASK ? UINT8_MAX & ~MEMORY_TAG_BITS : UINT8_MAX;
    state = lua_newstate(allocate, NULL);
    cr_assert_not_null(state);
    luaL_openlibs(state);
    cr_assert_eq(Tycho_PreloadModules(state), TYCHO_OK);
    cr_assert_eq(luaL_dofile(state, "tagged_host.lua"), LUA_OK, "%s", lua_tostring(state, -1));
}

static void close_state(void) {
    lua_close(state);
    cr_expect_eq(live_blocks, 0);
}

TestSuite(tagged, .init = open_state, .fini = close_state, .timeout = 120);

// Calls a function of tagged_host.lua.
static void call(const char *name) {
    lua_getfield(state, 1, name);
    cr_assert_eq(lua_pcall(state, 0, 0, 0), LUA_OK, "%s", lua_tostring(state, -1));
}

Test(tagged, callers_keep_their_lines) {
    call("check_lines");
}

Test(tagged, stacks_and_code_can_move) {
    call("check_moves");
}

Test(tagged, both_collectors_find_what_is_live) {
    call("check_collectors");
}

Test(tagged, light_userdata_differ_by_their_tags_alone) {
    static char target;
    lua_newtable(state);
    for (unsigned tag = 0; tag <= UINT8_MAX; tag += MEMORY_TAG_BITS + 1) {
        lua_pushinteger(state, tag);
        lua_rawsetp(state, -2, with_tag(&target, tag));
    }
    unsigned count = 0;
    for (lua_pushnil(state); lua_next(state, -2); lua_pop(state, 1), count++)
        cr_expect_eq(lua_touserdata(state, -2), with_tag(&target, (unsigned)lua_tointeger(state, -1)));
    cr_expect_eq(count, 16);
    char expected[32];
    snprintf(expected, sizeof expected, "%p", with_tag(&target, 0xB0));
    cr_expect_str_eq(lua_pushfstring(state, "%p", with_tag(&target, 0xB0)), expected);
}

static bool is_called(const TychoFrame *frame, const char *name) {
    return strcmp(frame->name, name) == 0;
}

static lua_Integer line_of(const char *name) {
    lua_getfield(state, 1, name);
    lua_Integer line = luaL_checkinteger(state, -1);
    lua_pop(state, 1);
    return line;
}

// Whether the sampler has found `spin` where `work` calls it.
static bool has_hot_call(const TychoCpuProfile *profile) {
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (!is_called(node->frame, "spin")) continue;
        cr_expect(is_called(Tycho_GetCpuNode(profile, node->parent_id)->frame, "work"));
        cr_expect_eq(node->calling_line, line_of("spin_line"));
        return node->self_ticks > 0;
    }
    return false;
}

static void expect_kept_bytes(const TychoHeapProfile *profile) {
    const TychoAllocationSite *largest = Tycho_GetAllocationSite(profile, 0);
    cr_assert_not_null(largest);
    cr_assert(is_called(largest->stack->frame, "string.rep"), "%s", largest->stack->frame->name);
    const TychoStack *keep = largest->stack->caller;
    cr_expect(is_called(keep->frame, "keep") && is_called(keep->caller->frame, "work"));
    cr_expect_eq(keep->caller->line, line_of("keep_line"));
    cr_expect(largest->bytes >= 1000000 && largest->bytes < 1100000, "%llu", (unsigned long long)largest->bytes);
}

// A busy machine may starve the sampler, so this goes on until it has had its turn.
Test(tagged, both_profiles_name_the_work) {
    TychoCpuOptions cpu_options = {.size = sizeof cpu_options, .split_by_calling_line = true};
    TychoHeapOptions heap_options = {.size = sizeof heap_options, .interval_bytes = 1};
    cr_assert_eq(Tycho_StartHeapProfiling(state, NULL, &heap_options), TYCHO_OK);
    TychoCpuProfile *cpu;
    do {
        cr_assert_eq(Tycho_StartProfiling(state, NULL, &cpu_options), TYCHO_OK);
        call("work");
        cr_assert_eq(Tycho_StopProfiling(state, NULL, &cpu), TYCHO_OK);
    } while (!has_hot_call(cpu));
    TychoHeapProfile *heap;
    cr_assert_eq(Tycho_StopHeapProfiling(state, NULL, &heap), TYCHO_OK);
    expect_kept_bytes(heap);
}

static bool has_live_block(uint64_t bytes) {
    TychoHeapProfile *profile;
    cr_assert_eq(Tycho_ReadHeapProfile(state, NULL, &profile), TYCHO_OK);
    const TychoHeapSample *sample;
    for (size_t index = 0; (sample = Tycho_GetHeapSample(profile, index)) != NULL; index++) {
        if (sample->bytes == bytes) return true;
    }
    return false;
}

// Starting also has the loader bind the C library's lazy slots, which Arm does in its own way.
Test(tagged, a_native_heap_profile_follows_a_block_from_malloc) {
    enum { BYTES = 54321 };
    TychoHeapOptions options = {.size = sizeof options, .interval_bytes = 1, .is_native = true};
    cr_assert_eq(Tycho_StartHeapProfiling(state, NULL, &options), TYCHO_OK);
    void *volatile block = malloc(BYTES);
    cr_expect(has_live_block(BYTES));
    free(block);
    cr_expect_not(has_live_block(BYTES));
}

static char snapshot[1 << 20];
static size_t snapshot_length;

static bool add_to_snapshot(void *data, const char *bytes, size_t length) {
    (void)data;
    if (length >= sizeof snapshot - snapshot_length) return false;
    memcpy(snapshot + snapshot_length, bytes, length);
    snapshot_length += length;
    return true;
}

Test(tagged, a_snapshot_reaches_what_is_kept) {
    call("work");
    cr_assert_eq(Tycho_WriteHeapSnapshot(state, add_to_snapshot, NULL), TYCHO_OK);
    cr_expect_not_null(strstr(snapshot, "\"kept kept "));
}
