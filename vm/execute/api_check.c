// The room of C frames, and reports of misuse. See api_check.h.
#include "vm/execute/api_check.h"

#include "vm/execute/error.h"
#include "vm/execute/string_format.h"
#include "vm/object/thread.h"

#include <stdlib.h>
#include <string.h>

void api_fail(lua_State *L, const char *function, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *cause = string_push_format_list(L, format, arguments);
    va_end(arguments);
    string_push_format(L, "API misuse in %s: %s", function, cause);
    L->top--;
    value_copy(L->top - 1, L->top);
    error_raise_value(L);
}

// Where the top frame's room ends, as a stack offset. NULL if memory for that is lacking. It comes from malloc, so that
// the checks change nothing that a program or its allocator can see.
static uint32_t *find_room_end(lua_State *L) {
#ifdef LUA_USE_APICHECK
    uint32_t frame = stack_offset(L, L->base);
    if (frame >= L->room_end_count) {
        uint32_t count = 2 * frame + 2;
        uint32_t *ends = realloc(L->room_ends, count * sizeof *ends);
        if (ends == NULL) return NULL;
        memset(ends + L->room_end_count, 0, (count - L->room_end_count) * sizeof *ends);
        L->room_ends = ends;
        L->room_end_count = count;
    }
    return &L->room_ends[frame];
#else
    (void)L;
    return NULL;
#endif
}

void api_begin_frame(lua_State *L) {
    uint32_t *end = find_room_end(L);
    if (end != NULL) *end = stack_offset(L, L->top) + LUA_MINSTACK;
}

void api_grant_room(lua_State *L, int count) {
    uint32_t *end = find_room_end(L);
    uint32_t wanted = stack_offset(L, L->top) + (uint32_t)count;
    if (end != NULL && *end < wanted) *end = wanted;
}

int api_free_slots(lua_State *L) {
    // The results of a call always fit, and a frame that the VM left on top of a waiting thread had no beginning.
    int count = (int)(L->top - L->base);
    api_grant_room(L, count < LUA_MINSTACK ? LUA_MINSTACK - count : 0);
    const uint32_t *end = find_room_end(L);
    ptrdiff_t allocated = L->stack_limit > L->top ? L->stack_limit - L->top : 0;
    if (end == NULL || L->base[-1].tag == TAG_LUA_CLOSURE) return (int)allocated;
    ptrdiff_t granted = *end - stack_offset(L, L->top);
    return (int)(granted < allocated ? granted : allocated);
}

void api_check_results(lua_State *L, int count) {
    int available = (int)(L->top - L->base);
    if (count < 0 || count > available)
        api_fail(L, "a lua_CFunction", "it returns %d results, but its stack has %d values", count, available);
}
