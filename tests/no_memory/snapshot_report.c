// Writing snapshots with named records, and reporting on them: each either fails cleanly or gives the whole answer.
#include "cli/report/snapshot/snapshot_report.h"

#include "lauxlib.h"

#include "profiler/heap/snapshot.h"
#include "tests/no_memory/refusals.h"

#include <stdlib.h>
#include <string.h>

static SinkMemory snapshots[2];
static bool is_comparison;

static bool take_snapshot(lua_State *L, SinkMemory *memory) {
    Sink sink;
    sink_to_memory(&sink, memory);
    snapshot_write(L, &sink);
    return sink_flush(&sink) == 0;
}

static void add_records(lua_State *L) {
    static const char source[] = "kept, also = kept or {}, also or {} "
                                 "for i = #kept + 1, #kept + 40 do kept[i] = {x = 1, y = {}} also[i] = kept[i] end";
    REQUIRE(luaL_dostring(L, source) == LUA_OK, "%s", lua_tostring(L, -1));
}

static void name_records(void) {
    lua_State *L = refusals_new_small_state();
    add_records(L);
    SinkMemory memory = {0};
    refusals_begin();
    bool is_done = take_snapshot(L, &memory);
    refusals_end();
    REQUIRE(is_done ? strstr(memory.bytes, "\"{x, y}\"") != NULL : refusals_count() > 0, "the records have no name");
    free(memory.bytes);
    lua_close(L);
}

static bool open_snapshot(Input *input, const SinkMemory *memory, Failure *failure) {
    return input_open_memory(input, "snapshot", (const uint8_t *)memory->bytes, memory->length, failure);
}

static void report(void) {
    SnapshotReportOptions options = {.rows = 10, .colors = &colors_none};
    Failure failure = {0};
    Input before = {0};
    Input after = {0};
    SinkMemory text = {0};
    Sink sink;
    sink_to_memory(&sink, &text);
    double growth;
    refusals_begin();
    bool is_done = open_snapshot(&before, &snapshots[0], &failure) && open_snapshot(&after, &snapshots[1], &failure) &&
                   (is_comparison ? snapshot_report_compare(&sink, &before, &after, &options, &growth)
                                  : snapshot_report_write(&sink, &after, &options));
    refusals_end();
    sink_flush(&sink);
    if (is_done) {
        REQUIRE(strstr(text.bytes, "0 \xC3\x97 {x, y}") != NULL && strstr(text.bytes, "also held") != NULL, "%s",
                text.bytes);
    } else {
        REQUIRE(text.length == 0 && strstr(failure.text, "memory") != NULL, "the message is: %s", failure.text);
    }
    free(text.bytes);
    input_close(&before);
    input_close(&after);
}

int main(void) {
    refusals_try_each("names of records", REFUSE_MALLOC, name_records);
    lua_State *L = refusals_new_small_state();
    for (size_t index = 0; index < 2; index++) {
        add_records(L);
        REQUIRE(take_snapshot(L, &snapshots[index]), "no snapshot");
    }
    lua_close(L);
    refusals_try_each("report", REFUSE_MALLOC, report);
    is_comparison = true;
    refusals_try_each("comparison", REFUSE_MALLOC, report);
    return EXIT_SUCCESS;
}
