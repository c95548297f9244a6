// Refuses a trial's first allocation, then its second, and so on until it needs no more.
//
// A program that links the target `refusals` has every malloc, calloc, realloc, strdup and pthread_create of Tycho's
// pass through here, on all its threads. Those of libc do not.
//
// Thread: one runs the trials; the counts may be read on any.
#ifndef TYCHO_TESTS_NO_MEMORY_REFUSALS_H
#define TYCHO_TESTS_NO_MEMORY_REFUSALS_H

#include "lua.h"

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    REFUSE_MALLOC = 1,
    REFUSE_LUA = 2, // the lua_Alloc of refusals_new_state
    REFUSE_THREAD = 4,
} RefusalKinds;

// Runs `trial` for each request that it makes between refusals_begin and refusals_end: once refusing only that one,
// and once refusing all from there on. Each kind has its own series. A trial must leave nothing allocated, except
// what a first run, with nothing refused, leaves for good.
void refusals_try_each(const char *name, RefusalKinds kinds, void (*trial)(void));

// A trial may begin and end several times; the series goes on where it was.
void refusals_begin(void);
void refusals_end(void);

// For what a series cannot reach: a forked child, or what a process does only once.
void refusals_refuse_all(RefusalKinds kind);

// How many requests this trial has been refused.
long refusals_count(void);

// What Tycho holds from malloc now, apart from states' own heaps.
size_t refusals_held_bytes(void);

// With the standard libraries open; or with only the base library, whose few functions take few trials to name.
lua_State *refusals_new_state(void);
lua_State *refusals_new_small_state(void);

// Ends the program, saying which refusal led here, unless `holds`.
#define REQUIRE(holds, ...) ((holds) ? (void)0 : refusals_fail(__FILE__, __LINE__, __VA_ARGS__))
__attribute__((format(printf, 3, 4))) _Noreturn void refusals_fail(const char *file, int line, const char *format, ...);

#endif
