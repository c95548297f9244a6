// External sizes and zones, which an engine uses without checking for errors.
#include "tests/no_memory/profiler/trials.h"

// Enough to make the tables of sizes grow.
enum { OBJECT_COUNT = 70, CLASS_BYTES = 1000 };

static void add_objects(lua_State *L) {
    for (int i = 0; i < OBJECT_COUNT; i++) {
        lua_newuserdatauv(L, 1, 0);
        lua_pushvalue(L, 1);
        lua_setmetatable(L, -2);
    }
}

static void declare_sizes(void) {
    lua_State *L = refusals_new_small_state();
    REQUIRE(lua_checkstack(L, 2 * OBJECT_COUNT + 4), "no room");
    lua_newtable(L);
    add_objects(L);
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_SetExternalSize(L, 1, 1, TYCHO_EXTERNAL_OTHER));
    REQUIRE_RETRY_WORKS(Tycho_SetClassExternalSize(L, 1, CLASS_BYTES, TYCHO_EXTERNAL_OTHER));
    REQUIRE(Tycho_CountExternalBytes(L) == OBJECT_COUNT * CLASS_BYTES + 1, "objects were missed without a word");
    REQUIRE(Tycho_SetExternalSize(L, 2, 0, TYCHO_EXTERNAL_OTHER) == TYCHO_OK, "a release failed");
    add_objects(L);
    // Declaring the class again finds those that went uncounted.
    REQUIRE_RETRY_WORKS(Tycho_SetClassExternalSize(L, 1, CLASS_BYTES, TYCHO_EXTERNAL_OTHER));
    REQUIRE(Tycho_CountExternalBytes(L) == (2 * OBJECT_COUNT - 1) * CLASS_BYTES + 1, "later objects were missed");
    lua_settop(L, 0);
    lua_gc(L, LUA_GCCOLLECT);
    REQUIRE(Tycho_CountExternalBytes(L) == 0, "sizes outlast their objects");
    lua_close(L);
}

static int finish_zone(lua_State *L, int status, lua_KContext context) {
    (void)status, (void)context;
    Tycho_EndZone(L, "inner");
    return 0;
}

static int yield_in_zone(lua_State *L) {
    Tycho_BeginZone(L, "inner");
    return lua_yieldk(L, 0, 0, finish_zone);
}

static void trace_zones(void) {
    static Text report;
    lua_State *L = refusals_new_small_state();
    lua_gc(L, LUA_GCSTOP);
    lua_State *thread = lua_newthread(L);
    lua_pushcfunction(thread, yield_in_zone);
    TychoTracer *tracer;
    REQUIRE(Tycho_CreateTracer(L, &(TychoTracerOptions){sizeof(TychoTracerOptions), .entries = 32}, &tracer) ==
                    TYCHO_OK &&
                Tycho_BeginFrame(tracer, NULL) == TYCHO_OK,
            "cannot begin");
    refusals_begin();
    Tycho_BeginZone(L, "outer");
    int count;
    REQUIRE(lua_resume(thread, L, 0, &count) == LUA_YIELD && lua_resume(thread, L, 0, &count) == LUA_OK, "no yield");
    REQUIRE(Tycho_EndZone(L, "outer") == TYCHO_OK && Tycho_EndZone(L, NULL) != TYCHO_OK, "the zones are unbalanced");
    for (int i = 0; i < 8; i++) {
        Tycho_BeginZone(L, "repeated");
        Tycho_Annotate(tracer, "note");
        Tycho_EndZone(L, NULL);
    }
    refusals_end();
    REQUIRE(Tycho_EndFrame(tracer, NULL) == TYCHO_OK, "cannot end");
    REQUIRE(refusals_count() > 0 || Tycho_GetTracedFrame(tracer, 0)->entry_count == 13, "entries are missing");
    refusals_begin();
    REQUIRE_RETRY_WORKS((report.length = 0, Tycho_DumpTraceReport(tracer, NULL, text_append, &report)));
    REQUIRE(strstr(report.bytes, "-- note") != NULL, "the report lost the annotations");
    lua_close(L);
}

void try_engine(void) {
    refusals_try_each("external sizes", REFUSE_MALLOC, declare_sizes);
    refusals_try_each("zones", REFUSE_MALLOC, trace_zones);
}
