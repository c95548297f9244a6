// What every test of the C API shares: a fresh state on a watchful allocator, and ways to compare stacks as text.
//
// The same tests run on Tycho and on Debian's liblua5.4, so they use nothing but the public headers.
// Thread: Criterion gives each test a process of its own.
#ifndef TYCHO_TESTS_API_SUPPORT_H
#define TYCHO_TESTS_API_SUPPORT_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

// An allocator that keeps accounts, checks each block's old size, and can be told to refuse.
typedef struct {
    size_t live_bytes;
    size_t live_blocks;
    size_t wrong_size_count;
    size_t refusal_count;
    size_t limit_bytes; // 0 for none
    bool is_rationed;   // if set, only `ration` more requests for memory succeed
    size_t ration;
} Accounts;

void *accounts_allocate(void *accounts, void *block, size_t old_size, size_t new_size);

extern Accounts accounts;
extern lua_State *state;

// Every test starts with all libraries open in `state`, and must end with no memory left after lua_close.
void support_open_state(void);
void support_close_state(void);
#define API_SUITE(name) TestSuite(name, .init = support_open_state, .fini = support_close_state, .timeout = 120)

// The stack, bottom first, as in "1 2.0 'text' nil true table". Valid until the next call.
const char *describe_stack(lua_State *L);

// Runs `source` as the chunk "test" and leaves its results. An error fails the test.
void run(lua_State *L, const char *source);

// Calls `function` with the whole stack as its arguments, and returns the error message or "no error".
// Leaves the stack empty.
const char *error_of(lua_State *L, lua_CFunction function);

// Whether the library under test is Debian's Lua 5.4.4.
bool is_lua_5_4_4(void);

#define EXPECT_STACK(L, expected) cr_expect_str_eq(describe_stack(L), expected, "stack is: %s", describe_stack(L))

// Checks the results of `source` on an otherwise empty stack, and empties it again.
#define EXPECT_RESULTS(L, source, expected) \
    do {                                    \
        lua_settop(L, 0);                   \
        run(L, source);                     \
        EXPECT_STACK(L, expected);          \
        lua_settop(L, 0);                   \
    } while (0)

#define EXPECT_TEXT(actual, expected)                                 \
    do {                                                              \
        const char *text = (actual);                                  \
        cr_assert_not_null(text);                                     \
        cr_expect_str_eq(text, expected, "%s is: %s", #actual, text); \
    } while (0)

#define EXPECT_ERROR(L, function, expected) EXPECT_TEXT(error_of(L, function), expected)

#define WRONG_IN_5_4_4(why) \
    if (is_lua_5_4_4()) cr_skip_test("known to be wrong in Lua 5.4.4: " why)

#endif
