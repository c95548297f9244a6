// The profiler's trials under refusals.h, and what they share.
#ifndef TYCHO_TESTS_NO_MEMORY_PROFILER_TRIALS_H
#define TYCHO_TESTS_NO_MEMORY_PROFILER_TRIALS_H

#include "lauxlib.h"
#include "tycho.h"

#include "tests/no_memory/refusals.h"

#include <string.h>

void try_recorders(void);
void try_heap_kinds(void);
void try_native_stacks(void);
void try_outputs(void);
void try_lua_module(void);
void try_flags(void);
void try_waits(void);
void try_engine(void);

// No tick comes in this long, so a recording holds only the samples that a trial takes.
#define NEVER_MICROSECONDS 2000000000

// `call` returns a TychoStatus. It may fail only if it was refused something, must say so, and must then work.
#define REQUIRE_RETRY_WORKS(call)                                                                \
    do {                                                                                         \
        long refused_before = refusals_count();                                                  \
        TychoStatus first_status = (call);                                                       \
        if (first_status == TYCHO_OK) break;                                                     \
        REQUIRE(refusals_count() > refused_before && is_shortage(first_status), "%s: %s", #call, \
                Tycho_StatusMessage(first_status));                                              \
        refusals_end();                                                                          \
        REQUIRE((call) == TYCHO_OK, "%s failed again", #call);                                   \
        refusals_begin();                                                                        \
    } while (false)

static inline bool is_shortage(TychoStatus status) {
    return status == TYCHO_ERROR_OUT_OF_MEMORY || status == TYCHO_ERROR_NO_THREAD;
}

// The chunk is named by its text, so reports can quote it.
void run_chunk(lua_State *L, const char *source);

// Has every line of Lua that runs take a CPU sample, and counts those by line.
enum { COUNTED_LINES = 16 };
extern unsigned samples_by_line[COUNTED_LINES];
void sample_each_line(lua_State *L);

// Text in memory that is never refused.
typedef struct Text {
    size_t length;
    char bytes[1 << 17];
} Text;

// A TychoWriter for a Text.
bool text_append(void *text, const char *bytes, size_t length);
void text_read_file(Text *text, const char *path);

// Trials run in a folder of their own. Removes its files, and returns how many there were.
int empty_folder(void);

// Returns what was written on stderr in between.
void capture_stderr(void);
const char *release_stderr(void);

#endif
