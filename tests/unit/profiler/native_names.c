// What C functions are called in profiles, however a binding library has stored them.
#include "profiler/stacks/stack_capture.h"
#include "profiler/state/profiler.h"
#include "tests/unit/profiler/cpu_support.h"

static lua_State *L;
static volatile int last_called; // keeps the linker from folding the functions below into one

static void set_up(void) {
    L = support_new_state();
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(native_names, .init = set_up, .fini = tear_down);

static int first(lua_State *state) {
    last_called = 1;
    return support_take_sample(state);
}

static int second(lua_State *state) {
    last_called = 2;
    return support_take_sample(state);
}

// As sol2 does, it drops its arguments, and its second upvalue points at the real method.
static int trampoline(lua_State *state) {
    lua_settop(state, 0);
    return support_take_sample(state);
}

static char targets[16];

static int make_closure(lua_State *state) {
    char *target = targets + luaL_checkinteger(state, 1);
    lua_pushnil(state);
    lua_pushlightuserdata(state, target);
    lua_pushcclosure(state, trampoline, 2);
    return 1;
}

static int make_object(lua_State *state) {
    lua_newuserdatauv(state, 1, 0);
    lua_pushvalue(state, 1);
    lua_setmetatable(state, -2);
    return 1;
}

static int index_upvalue(lua_State *state) {
    lua_rawget(state, lua_upvalueindex(1));
    return 1;
}

static int make_index(lua_State *state) {
    lua_pushcclosure(state, index_upvalue, 1);
    return 1;
}

static int name_function(lua_State *state) {
    cr_expect_eq(Tycho_NameFunction(state, 1, lua_tostring(state, 2)), TYCHO_OK);
    lua_settop(state, 1);
    return 1;
}

static int name_userdata(lua_State *state) {
    cr_expect_eq(Tycho_NameUserdata(state, 1, lua_tostring(state, 2)), TYCHO_OK);
    lua_settop(state, 1);
    return 1;
}

// `source` gets the tools as locals, so that no search finds them. `expected` has the leaf of each sample.
static void expect_leaves(const char *source, const char *expected) {
    static const lua_CFunction tools[] = {first,      second,        make_closure, make_object,
                                          make_index, name_function, name_userdata};
    enum { TOOL_COUNT = sizeof tools / sizeof *tools };
    support_start(L, "", (TychoCpuOptions){0});
    lua_pushfstring(L,
                    "local first, second, closure, object, index, name_function, name_userdata, key, key2 = ... "
                    "local registry = debug.getregistry() "
                    "local function class(fields) fields.__index = fields return fields end %s",
                    source);
    cr_assert_eq(luaL_loadstring(L, lua_tostring(L, -1)), LUA_OK, "%s", lua_tostring(L, -1));
    for (size_t index = 0; index < TOOL_COUNT; index++) lua_pushcfunction(L, tools[index]);
    lua_pushlightuserdata(L, targets);
    lua_pushlightuserdata(L, targets + 1);
    cr_assert_eq(lua_pcall(L, TOOL_COUNT + 2, 0, 0), LUA_OK, "%s", lua_tostring(L, -1));

    const TychoCpuProfile *profile = support_stop(L, "");
    char leaves[512] = "";
    const TychoCpuSample *sample;
    for (size_t index = 0; (sample = Tycho_GetCpuSample(profile, index)) != NULL; index++) {
        size_t length = strlen(leaves);
        snprintf(leaves + length, sizeof leaves - length, "%s%s", index > 0 ? ", " : "",
                 Tycho_GetCpuNode(profile, sample->node_id)->frame->name);
    }
    cr_expect_str_eq(leaves, expected);
}

Test(native_names, a_class_is_found_under_any_key_of_the_registry) {
    expect_leaves("registry[key] = class { __name = 'World', update = first } "
                  "registry[#registry + 1] = class { __name = 'Renderer', update = second } "
                  "pcall(first) pcall(second)",
                  "World:update, Renderer:update");
}

Test(native_names, a_class_is_found_on_the_object_alone) {
    expect_leaves("local world = object { __name = 'World', __index = { update = first } } "
                  "local renderer = object { __name = 'Renderer', __index = index { update = second } } "
                  "pcall(world.update, world) pcall(renderer.update, renderer)",
                  "World:update, Renderer:update");
}

Test(native_names, a_method_that_drops_its_object_is_found_through_the_caller) {
    expect_leaves("local world = object(class { __name = 'World', update = closure(1) }) "
                  "local renderer = object(class { __name = 'Renderer', update = closure(2) }) "
                  "sound = object(class { __name = 'Sound', update = closure(3) }) "
                  "world:update() pcall(function() renderer:update() end) sound:update()",
                  "World:update, Renderer:update, Sound:update");
}

Test(native_names, one_place_may_call_many_classes) {
    expect_leaves("local all = {} "
                  "for i = 1, 3 do all[i] = object(class { __name = 'Class' .. i, update = closure(i) }) end "
                  "for _, each in ipairs(all) do each:update() end",
                  "Class1:update, Class2:update, Class3:update");
}

Test(native_names, luabridge_keeps_names_and_bases_under_pointers) {
    expect_leaves("local base = { [key] = 'const Base', tick = first } "
                  "local world = object(class { [key] = 'World', [key2] = base, update = second }) "
                  "first(world) world:update()",
                  "Base:tick, World:update");
}

Test(native_names, swig_keeps_methods_in_a_table_apart) {
    expect_leaves("local base = { ['.type'] = 'Base', ['.fn'] = { tick = first } } "
                  "local world = object { ['.type'] = 'World', ['.fn'] = { update = second }, ['.bases'] = { base } } "
                  "first(world) second(world)",
                  "Base:tick, World:update");
}

Test(native_names, tolua_keeps_a_base_as_the_metatable_of_a_class) {
    expect_leaves("local base = { __name = 'Base', ['.get'] = { size = first } } "
                  "local world = object(setmetatable({ __name = 'World', update = second }, base)) "
                  "first(world) second(world)",
                  "Base:size, World:update");
}

Test(native_names, sol2_makes_a_closure_for_each_call_and_several_metatables) {
    expect_leaves("for _, name in ipairs { 'sol.World', 'sol.World*', 'sol.const World', 'sol.sol::d::u<World>' } do "
                  "    registry[name] = { __name = name, update = closure(1), draw = closure(2) } "
                  "end "
                  "closure(1)() closure(2)() closure(1)()",
                  "World:update, World:draw, World:update");
}

Test(native_names, a_function_of_several_classes_is_named_after_its_object) {
    expect_leaves("registry.A, registry.B = { __name = 'A', __index = first }, { __name = 'B', __index = first } "
                  "local _ = object(registry.B).x, object(registry.A).x",
                  "B:__index, A:__index");
}

Test(native_names, a_method_that_no_table_holds_is_named_after_its_object) {
    expect_leaves("object { __name = 'World', __index = function() return first end }:update()", "World:update");
}

Test(native_names, the_object_of_a_method_is_read_from_the_callers_variables) {
    expect_leaves("local world = object { __name = 'World', __index = function() return closure(1) end } "
                  "game = { level = { world = world } } "
                  "world:a() game.level.world:b(1, 2) pcall(function() world:c() end); (world or game):d()",
                  "World:a, World:b, World:c, d");
}

Test(native_names, classes_without_names_keep_their_methods_apart) {
    expect_leaves("world = object(class { update = closure(1) }) "
                  "local a, b = object(class { update = closure(2) }), object(class { update = closure(3) }) "
                  "world:update() a:update() b:update() a:update()",
                  "world:update, update, update #2, update");
}

Test(native_names, functions_with_one_name_or_none_are_numbered) {
    expect_leaves("local a, b = { update = first }, { update = second } a.update() b.update() a.update() "
                  "pcall(first) pcall(second) pcall(first)",
                  "update, update #2, update, (C function), (C function) #2, (C function)");
}

Test(native_names, two_classes_with_one_name_keep_their_methods_apart) {
    expect_leaves(
        "object(class { __name = 'Node', run = first }):run() object(class { __name = 'Node', run = second }):run()",
        "Node:run, Node:run #2");
}

Test(native_names, the_host_may_name_a_function) {
    expect_leaves("global = name_function(first, 'Game::Tick') global() "
                  "name_function(closure(1), 'one')() name_function(closure(2), 'two')() "
                  "name_function(first, 'renamed')()",
                  "Game::Tick, one, two, renamed");
}

Test(native_names, the_host_may_name_a_class_or_an_object_without_the_program_seeing_it) {
    expect_leaves("local world = object(name_userdata(class { update = first }, 'World')) world:update() "
                  "assert(tostring(world):find '^userdata') "
                  "local shared = class { get = second } "
                  "name_userdata(object(shared), 'Sprite'):get() name_userdata(object(shared), 'Sound'):get()",
                  "World:update, Sprite:get, Sound:get");
}

Test(native_names, a_name_dies_with_its_object) {
    expect_leaves("for _ = 1, 1000 do name_userdata(class {}, 'Dead') name_userdata(object {}, 'Dead') end "
                  "collectgarbage() object(class { update = first }):update()",
                  "update");
}

static bool append_text(void *data, const char *bytes, size_t length) {
    return fwrite(bytes, 1, length, data) == length;
}

Test(native_names, a_snapshot_shows_given_names) {
    lua_newuserdatauv(L, 1, 0);
    cr_expect_eq(Tycho_NameUserdata(L, -1, "One object"), TYCHO_OK);
    lua_newuserdatauv(L, 1, 0);
    lua_newtable(L);
    cr_expect_eq(Tycho_NameUserdata(L, -1, "One class"), TYCHO_OK);
    lua_setmetatable(L, -2);
    char *text;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    cr_assert_eq(Tycho_WriteHeapSnapshot(L, append_text, file), TYCHO_OK);
    fclose(file);
    cr_expect(strstr(text, "\"One object\"") != NULL && strstr(text, "\"One class\"") != NULL);
    free(text);
}

Test(native_names, only_the_right_kinds_of_value_take_a_name) {
    luaL_loadstring(L, "");
    lua_pushlightuserdata(L, targets);
    lua_pushcfunction(L, first);
    cr_expect_eq(Tycho_NameFunction(L, 1, "a"), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_NameFunction(L, 4, "a"), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_NameFunction(L, 3, ""), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_NameFunction(L, 3, NULL), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_NameUserdata(L, 2, "a"), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_NameUserdata(L, 3, "a"), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_null(profiler_find(L));
}

Test(native_names, a_function_keeps_its_name_when_the_program_replaces_it) {
    const TychoCpuProfile *profile =
        support_record(L, (TychoCpuOptions){0}, "local real = string.gsub string.gsub = nil real('x', 'x', sample)");
    support_expect_sample(profile, 0, "(main chunk);string.gsub;sample");
    expect_leaves("package.preload.module = function() return { work = first } end "
                  "require 'module'.work = nil first()",
                  "module.work");
}

Test(native_names, loading_shows_by_module) {
    const TychoCpuProfile *profile = support_record(
        L, (TychoCpuOptions){0},
        "package.preload['pl.lexer'] = load 'sample() require \"pl.utils\"' package.preload['pl.utils'] = sample "
        "require 'pl.lexer'");
    support_expect_sample(profile, 0, "(main chunk);require \"pl.lexer\";(main chunk);sample");
    support_expect_sample(profile, 1, "(main chunk);require \"pl.lexer\";(main chunk);require \"pl.utils\";sample");
}

Test(native_names, endless_modules_do_not_fill_the_frame_table) {
    const TychoCpuProfile *profile = support_record(
        L, (TychoCpuOptions){0}, "for i = 1, 5000 do package.preload['m' .. i] = sample require('m' .. i) end");
    cr_expect_eq(support_count_ticks(profile, "(main chunk);require"), 5000 - 4096);
}

Test(native_names, starting_a_profile_names_nothing) {
    support_start(L, "", (TychoCpuOptions){0});
    luaL_openlibs(L);
    cr_expect_eq(frame_table_count(profiler_find(L)->frames), FIXED_FRAME_COUNT);
}

static PathText seen_from_outside;

static int look_from_outside(lua_State *state) {
    Profiler *profiler = profiler_find(state);
    FrameId frames[17];
    const lua_State *coroutine;
    uint32_t count = stack_capture_from_outside(profiler->code_map, 16, frames, NULL, NULL, &coroutine);
    for (uint32_t index = 1; index < count; index++) {
        size_t length = strlen(seen_from_outside.text);
        snprintf(seen_from_outside.text + length, sizeof seen_from_outside.text - length, "%s;",
                 frame_table_get(profiler->frames, frames[index])->name);
    }
    return 0;
}

static int make_looker(lua_State *state) {
    lua_pushboolean(state, true);
    lua_pushcclosure(state, look_from_outside, 1);
    return 1;
}

Test(native_names, another_thread_names_functions_that_were_never_sampled) {
    lua_register(L, "looker", make_looker);
    lua_register(L, "name_function", name_function);
    support_run(L, "package.loaded.net, engine, global = { wait = looker() }, { step = looker() }, looker() "
                   "debug.getregistry().Socket = { __index = { read = looker() } }");
    support_start(L, "", (TychoCpuOptions){0});
    support_run(L, "package.loaded.net.wait() engine.step() global() debug.getregistry().Socket.__index.read() "
                   "pcall(name_function(looker(), 'given')) package.preload.slow = global require 'slow'");
    cr_expect_str_eq(seen_from_outside.text,
                     "net.wait;engine.step;global;Socket:read;pcall;given;require \"slow\";global;");
}
