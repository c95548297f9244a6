// A session of flags, from Tycho_ApplyOptions to lua_close. What it cannot write or print, it complains of.
#include "tests/no_memory/profiler/trials.h"

static int count_in(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)) != NULL; text++) count++;
    return count;
}

static void run_session(void) {
    enum { FILES_AND_REPORTS = 4 };
    lua_State *L = refusals_new_small_state();
    capture_stderr();
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_ApplyOptions(L, "--cpu-prof --cpu-prof-name=a.cpuprofile --cpu-prof-interval=60000000 "
                                              "--cpu-top --heap-prof --heap-prof-interval=1 --heap-top "
                                              "--perf-basic-prof"));
    release_stderr();
    run_chunk(L, "kept = {}");
    capture_stderr();
    lua_close(L);
    const char *said = release_stderr();
    int delivered = empty_folder() + count_in(said, "CPU profile: 0") + count_in(said, "\nTotal: ");
    bool has_complained = strstr(said, "tycho: cannot") != NULL && strstr(said, "not enough memory") != NULL;
    REQUIRE(delivered == FILES_AND_REPORTS || (has_complained && refusals_count() > 0),
            "%d files and reports were delivered, and stderr has: %s", delivered, said);
}

// The file has the counts of an earlier state, and keeps them or gains this one's.
static void add_coverage(void) {
    static Text text;
    FILE *script = fopen("a.lua", "w");
    fputs("local function f() end\nf()\n", script);
    fclose(script);
    const char *said = "";
    for (int turn = 0; turn < 2; turn++) {
        lua_State *L = refusals_new_small_state();
        REQUIRE(luaL_loadfile(L, "a.lua") == LUA_OK, "cannot load");
        capture_stderr();
        if (turn == 1) refusals_begin();
        REQUIRE_RETRY_WORKS(Tycho_ApplyOptions(L, "--coverage"));
        lua_call(L, 0, 0);
        lua_close(L);
        said = release_stderr();
    }
    refusals_end();
    text_read_file(&text, "lcov.info");
    bool has_complained = strstr(said, "not enough memory") != NULL && refusals_count() > 0;
    bool is_whole = strstr(text.bytes, "FNDA:2,f\n") != NULL && strstr(text.bytes, "DA:2,2\n") != NULL;
    REQUIRE(is_whole || (has_complained && strstr(text.bytes, "LH:2\n") != NULL), "stderr has: %s\nThe file has: %s",
            said, text.bytes);
    REQUIRE(empty_folder() == 2, "a temporary file is left");
}

// A process starts this thread once, so no series would meet it.
static void refuse_the_signal_thread(void) {
    static const char flags[] = "--heapsnapshot-signal=USR2";
    lua_State *L = refusals_new_small_state();
    capture_stderr();
    refusals_refuse_all(REFUSE_THREAD);
    TychoStatus status = Tycho_ApplyOptions(L, flags);
    refusals_end();
    const char *said = release_stderr();
    REQUIRE(status != TYCHO_OK && strstr(said, "cannot watch for signals") != NULL, "stderr has: %s", said);
    REQUIRE(Tycho_ApplyOptions(L, flags) == TYCHO_OK, "a retry failed");
    lua_close(L);
}

void try_flags(void) {
    refuse_the_signal_thread();
    refusals_try_each("flags", REFUSE_MALLOC | REFUSE_THREAD, run_session);
    refusals_try_each("coverage", REFUSE_MALLOC, add_coverage);
}
