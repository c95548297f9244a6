// What a sampled stack holds, and what its functions and scripts are called.
#include "profiler/stacks/script_text.h"
#include "profiler/state/profiler.h"
#include "tests/unit/profiler/cpu_support.h"

#include <stdlib.h>
#include <unistd.h>

static lua_State *L;

static void set_up(void) {
    L = support_new_state();
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(cpu_frames, .init = set_up, .fini = tear_down, .timeout = 120);

static const TychoCpuProfile *record(const char *source) {
    return support_record(L, (TychoCpuOptions){0}, source);
}

Test(cpu_frames, the_stack_goes_through_native_frames_metamethods_and_resumers) {
    const TychoCpuProfile *profile = record(
        "local function compare() sample() end table.sort({1, 2}, compare)\n"
        "local proxy = setmetatable({}, {__index = function() sample() end}) local _ = proxy.field\n"
        "local function spread(...) sample() end pcall(spread, 1, 2, 3)\n"
        "local function inner() sample() end\n"
        "local function outer() local step = coroutine.wrap(inner) step() end coroutine.resume(coroutine.create(outer))\n"
        "local function last() sample() end local function first() return last() end first()");
    support_expect_sample(profile, 0, "(main chunk);table.sort;compare;sample");
    support_expect_sample(profile, 1, "(main chunk);__index;sample");
    support_expect_sample(profile, 2, "(main chunk);pcall;spread;sample");
    support_expect_sample(profile, 3, "(main chunk);coroutine.resume;outer;step;inner;sample");
    support_expect_sample(profile, 4, "(main chunk);last;sample");
}

Test(cpu_frames, coroutines_that_were_running_or_made_in_c_are_sampled) {
    support_run(L, "function job() coroutine.yield() sample() end old = coroutine.create(job) coroutine.resume(old)");
    support_start(L, "", (TychoCpuOptions){0});
    support_run(L, "coroutine.resume(old)");
    lua_State *thread = lua_newthread(L);
    lua_getglobal(thread, "job");
    int count;
    cr_assert_eq(lua_resume(thread, L, 0, &count), LUA_YIELD);
    cr_assert_eq(lua_resume(thread, NULL, 0, &count), LUA_OK);
    lua_getglobal(thread, "sample");
    lua_call(thread, 0, 0);
    const TychoCpuProfile *profile = support_stop(L, "");
    support_expect_sample(profile, 0, "(main chunk);coroutine.resume;job;sample");
    support_expect_sample(profile, 1, "job;sample");
    support_expect_sample(profile, 2, "sample");
}

Test(cpu_frames, finalizers_hooks_and_handlers_stand_on_the_code_that_ran_them) {
    const TychoCpuProfile *profile =
        record("local function finalize() sample() end setmetatable({}, {__gc = finalize}) collectgarbage()\n"
               "local function hook() debug.sethook() sample() end local function hooked() debug.sethook(hook, 'l')\n"
               "local _ = 1 end hooked()\n"
               "local function handle() sample() end local function fail() error('no') end xpcall(fail, handle)\n"
               "local function close() sample() end\n"
               "local function scope() local _ <close> = setmetatable({}, {__close = close}) end scope()");
    support_expect_sample(profile, 0, "(main chunk);collectgarbage;finalize;sample");
    support_expect_sample(profile, 1, "(main chunk);hooked;hook;sample");
    support_expect_sample(profile, 2, "(main chunk);xpcall;fail;error;handle;sample");
    support_expect_sample(profile, 3, "(main chunk);scope;close;sample");
}

Test(cpu_frames, a_stack_overflow_can_be_sampled) {
    const TychoCpuProfile *profile =
        support_record(L, (TychoCpuOptions){.max_depth = 6},
                       "local function down() down() end local function handle() sample() end xpcall(down, handle)");
    support_expect_sample(profile, 0, "(main chunk);xpcall;down;(truncated);down;handle;sample");
}

Test(cpu_frames, reloaded_code_is_one_frame_and_functions_on_one_line_are_two) {
    const TychoCpuProfile *profile = record(
        "for _ = 1, 50 do load('\\n(function() sample() end)();(function() sample() end)()', '=hot')() collectgarbage() end");
    const TychoCpuNode *left = support_find(profile, "(anonymous)");
    const TychoCpuNode *right = Tycho_GetCpuNode(profile, left->next_sibling_id);
    cr_expect(left->total_ticks == 50 && right->total_ticks == 50 && right->next_sibling_id == 0);
    cr_expect(left->frame->line == 2 && right->frame->line == 2 && left->frame->column < right->frame->column);
    cr_expect_str_eq(left->frame->url, "hot");
}

Test(cpu_frames, texts_that_start_alike_are_different_scripts_with_their_own_source) {
    const TychoCpuProfile *profile = record("load('-- template\\nlocal function one() sample() end one()')() "
                                            "load('-- template\\nlocal function two() sample() end two()')()");
    const TychoFrame *one = support_find(profile, "one")->frame, *two = support_find(profile, "two")->frame;
    cr_expect_str_eq(one->url, "[string \"-- template...\"]");
    cr_expect_neq(one->script_id, two->script_id);
    size_t length;
    char *source = frame_table_copy_source(profiler_find(L)->frames, two->script_id, &length);
    cr_expect_str_eq(source, "-- template\nlocal function two() sample() end two()");
    free(source);
}

static char *supply_source(void *data, const char *url, size_t *out_length) {
    *out_length = strlen(data);
    return strcmp(url, "test.lua") == 0 ? strdup(data) : NULL;
}

Test(cpu_frames, the_host_can_supply_source_text) {
    ScriptId script = support_find(record("sample()"), "(main chunk)")->frame->script_id;
    size_t length;
    cr_expect_null(frame_table_copy_source(profiler_find(L)->frames, script, &length));
    cr_assert_eq(Tycho_SetSourceCallback(L, supply_source, "from the archive"), TYCHO_OK);
    char *source = frame_table_copy_source(profiler_find(L)->frames, script, &length);
    cr_expect_str_eq(source, "from the archive");
    free(source);
}

Test(cpu_frames, a_file_has_the_absolute_path_that_it_had_when_it_was_loaded) {
    char folder[] = "/tmp/tycho-frames-XXXXXX";
    cr_assert(mkdtemp(folder) != NULL && chdir(folder) == 0);
    support_run(L, "io.open('a.lua', 'w'):write('function from_file() sample() end'):close() dofile('./a.lua') "
                   "os.remove('a.lua') load('function from_archive() sample() end', '@a.lua')()");
    char *real_folder = getcwd(NULL, 0);
    cr_assert(chdir("/") == 0 && rmdir(folder) == 0);
    const TychoCpuProfile *profile = record("from_file() from_archive()");
    cr_expect_str_eq(support_find(profile, "from_file")->frame->url, lua_pushfstring(L, "%s/a.lua", real_folder));
    cr_expect_str_eq(support_find(profile, "from_archive")->frame->url, "a.lua");
    free(real_folder);
}

Test(cpu_frames, paths_lose_their_dots) {
    const char *cases[][2] = {
        {"@lib/../x/./y.lua", "/home/x/y.lua"}, {"@../../../y.lua", "/y.lua"}, {"@a//..b/.c", "/home/a/..b/.c"}};
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        char *url = script_make_url(
            &(FunctionDescription){.chunk_name = cases[index][0], .folder = "/home", .is_from_file = true});
        cr_expect_str_eq(url, cases[index][1]);
        free(url);
    }
}

static int thunk(lua_State *state) {
    return support_take_sample(state);
}

static void set_thunk(const char *name) {
    lua_pushboolean(L, true);
    lua_pushcclosure(L, thunk, 1);
    lua_setfield(L, -2, name);
}

Test(cpu_frames, closures_of_one_c_function_keep_their_own_names) {
    support_start(L, "", (TychoCpuOptions){0});
    lua_newtable(L);
    set_thunk("draw");
    set_thunk("step");
    lua_setglobal(L, "engine");
    luaL_newmetatable(L, "Sprite");
    lua_newtable(L);
    set_thunk("move");
    lua_setfield(L, -2, "__index");
    lua_newtable(L);
    set_thunk("first");
    set_thunk("second");
    lua_setglobal(L, "given");
    support_run(L, "local private = given given = nil local alias = engine.draw alias() pcall(engine.step) "
                   "debug.getregistry().Sprite.__index.move() private.first() private.second() pcall(private.first)");
    const TychoCpuProfile *profile = support_stop(L, "");
    const char *expected[] = {"(main chunk);engine.draw", "(main chunk);pcall;engine.step",
                              "(main chunk);Sprite:move", "(main chunk);first",
                              "(main chunk);second",      "(main chunk);pcall;(C function)"};
    for (size_t index = 0; index < sizeof expected / sizeof *expected; index++) {
        support_expect_sample(profile, index, expected[index]);
    }
}

Test(cpu_frames, a_searcher_is_part_of_require_or_else_named_by_its_place) {
    const TychoCpuProfile *profile = record(
        "setmetatable(package.preload, {__index = function() sample() end}) pcall(require, 'no such module') pcall(package.searchers[1], 'other')");
    support_expect_sample(profile, 0, "(main chunk);pcall;require \"no such module\";__index;sample");
    support_expect_sample(profile, 1, "(main chunk);pcall;package.searchers[1];__index;sample");
}

Test(cpu_frames, a_library_name_wins_over_an_alias) {
    const TychoCpuProfile *profile = record("package.loaded.a = {g = string.gsub, p = pcall} gs = string.gsub "
                                            "package.loaded.a.p(gs, 'x', 'x', function() sample() end)");
    support_expect_sample(profile, 0, "(main chunk);pcall;string.gsub;p(\"x\") callback;sample");
}

__attribute__((visibility("default"))) int exported_for_naming(lua_State *state);
int exported_for_naming(lua_State *state) {
    return support_take_sample(state);
}

Test(cpu_frames, a_function_with_no_other_name_has_its_symbol) {
    support_start(L, "", (TychoCpuOptions){0});
    lua_pushcfunction(L, exported_for_naming);
    lua_call(L, 0, 0);
    support_expect_sample(support_stop(L, ""), 0, "exported_for_naming");
}

static int make_iterator(lua_State *L) {
    lua_pushnil(L);
    lua_pushcclosure(L, support_take_sample, 1);
    return 1;
}

Test(cpu_frames, an_iterator_from_c_is_named_after_what_the_loop_got_it_from) {
    lua_register(L, "words", make_iterator);
    const TychoCpuProfile *profile = support_record(L, (TychoCpuOptions){0},
                                                    "local db = {rows = words} local step = words() "
                                                    "for _ in words() do end "
                                                    "for _ in db:rows(words()) do for _ in words() do end end "
                                                    "for _ in step, db do end "
                                                    "for _ in db.none or step do end");
    support_expect_sample(profile, 0, "(main chunk);words iterator");
    support_expect_sample(profile, 1, "(main chunk);rows iterator");
    support_expect_sample(profile, 2, "(main chunk);step iterator");
    support_expect_sample(profile, 3, "(main chunk);for iterator");
}
