// A host whose C functions all have names that start with "c_", and which records native frames.
#ifndef TYCHO_TESTS_MIXED_STACKS_HOST_H
#define TYCHO_TESTS_MIXED_STACKS_HOST_H

#include "lauxlib.h"
#include "tycho.h"

#include <criterion/criterion.h>

#define HOST_FUNCTION static __attribute__((noinline))

extern lua_State *state;

// Opens `state` with these globals, and starts a recording.
void host_open(const luaL_Reg *functions, TychoCpuOptions options);
void host_close(void);

// Calls the chunk from a C function called c_run.
void host_run(const char *source);

TychoCpuProfile *host_stop(void);

// The frames down to a node, as in "c_run > (main chunk) > f". Of the machine frames it has only the host's "c_" ones.
// The text lasts until the next call.
const char *host_path(const TychoCpuProfile *profile, uint32_t node_id);

// Returns the first node with that path, and with ticks at or below it; or NULL.
const TychoCpuNode *host_find(const TychoCpuProfile *profile, const char *path);

void host_expect(const TychoCpuProfile *profile, const char *path);

#endif
