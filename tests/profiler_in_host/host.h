// Runs a small host in a process and a folder of its own, since most of these end or close their descriptors.
#ifndef TYCHO_TESTS_PROFILER_IN_HOST_HOST_H
#define TYCHO_TESTS_PROFILER_IN_HOST_HOST_H

#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <criterion/criterion.h>
#include <stdatomic.h>

// Returns the host's exit status, or the negated number of the signal that killed it. One that hangs gets SIGKILL.
// The host's stderr starts as the file "stderr", and it calls exit(0) if it returns.
int host_run(void (*host)(void));

// Returns the start of a file that the host left, in static memory.
const char *host_read_file(const char *name);

// The rest is for use inside a host.

// Ends it with status 1 unless `condition` holds.
#define REQUIRE(condition) ((condition) ? (void)0 : host_fail(__FILE__, __LINE__, #condition))
_Noreturn void host_fail(const char *file, int line, const char *condition);

lua_State *host_new_state(void);
void host_run_chunk(lua_State *L, const char *source);
void host_take_shot(lua_State *L);

// Returns a profile that has one sample in a chunk called "chunk", so that a report asks for its source.
TychoCpuProfile *host_record_sample(lua_State *L);

// Work is measured by the thread's CPU clock, in microseconds.
int64_t host_cpu_microseconds(void);
void host_work(int64_t microseconds);
int host_work_for_lua(lua_State *L);
void host_keep_to_one_processor(void);

void host_start_recording(lua_State *L);
const TychoCpuProfile *host_stop_recording(lua_State *L); // the latest

typedef struct HostTimes {
    int64_t wall;
    int64_t cpu;
} HostTimes;

// The own time of the nodes with this name, or of all if it is NULL.
HostTimes host_find_times(const TychoCpuProfile *profile, const char *name);

// If set, these run inside each of Tycho's calls of malloc or strdup, and of open.
extern void (*_Atomic host_on_malloc)(void);
extern void (*_Atomic host_on_open)(void);

#endif
