// However many states are hot, the native-code tier leaves a limited address space to its host.
#include "tests/unit/vm/support.h"
#include "vm/jit/jit.h"

#include <sys/mman.h>
#include <sys/resource.h>

#if defined(__linux__) && !defined(HAS_ADDRESS_SANITIZER)
static lua_State *open_hot_state(void) {
    lua_State *L = open_state();
    if (!jit_set_threshold(L->vm, 1)) cr_skip_test("this build has no native-code tier");
    cr_assert_eq(luaL_dostring(L, "local sum = 0 for i = 1, 100 do sum = sum + i end assert(sum == 5050)"), LUA_OK);
    return L;
}

Test(jit_addresses, hot_states_share_one_allowance) {
    enum { STATE_COUNT = 80 };
    const size_t limit = (size_t)4 << 30;
    lua_close(open_hot_state());
    cr_assert_eq(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    lua_State *states[STATE_COUNT];
    for (int index = 0; index < STATE_COUNT; index++) states[index] = open_hot_state();
    cr_assert_neq(mmap(NULL, limit / 2, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAP_FAILED);
    for (int index = 0; index < STATE_COUNT; index++) lua_close(states[index]);

    lua_State *L = open_hot_state();
    cr_assert_not_null(L->vm->jit, "closed states give their share back");
    lua_close(L);
}
#endif
