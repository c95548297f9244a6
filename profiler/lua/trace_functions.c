// The Lua module's frame tracers, zones and stack shots.
//
// Thread: the VM thread.
#include "profiler/lua/arguments.h"
#include "profiler/lua/handle.h"
#include "profiler/lua/module.h"
#include "profiler/output/stream.h"
#include "profiler/shots/stack_shots.h"
#include "profiler/trace/tracer.h"

static const HandleType tracer_type;

// Ending a frame frees older ones, which `frames` may be reading when a finalizer runs.
static TychoTracer *check_tracer_not_being_read(lua_State *L) {
    const Handle *handle = handle_check(L, &tracer_type);
    if (handle->reader_count > 0) luaL_error(L, "cannot begin or end a frame while the tracer is being read");
    return handle->object;
}

static int tracer_begin_frame(lua_State *L) {
    tracer_discard_call(L);
    const char *label = lua_isnoneornil(L, 2) ? NULL : handle_check_text_after(L, &tracer_type);
    return results_from_status(L, Tycho_BeginFrame(check_tracer_not_being_read(L), label));
}

// Code that annotates need not know whether it runs inside a frame, so outside one this returns false.
static int tracer_annotate(lua_State *L) {
    tracer_discard_call(L);
    const char *text = handle_check_text_after(L, &tracer_type);
    lua_pushboolean(L, Tycho_Annotate(handle_check(L, &tracer_type)->object, text) == TYCHO_OK);
    return 1;
}

static int tracer_end_frame(lua_State *L) {
    tracer_discard_call(L);
    double seconds;
    TychoStatus status = Tycho_EndFrame(check_tracer_not_being_read(L), &seconds);
    if (status == TYCHO_ERROR_NOT_PROFILING) return luaL_error(L, "no frame has begun");
    results_from_status(L, status);
    lua_pushnumber(L, seconds);
    return 1;
}

static TychoTraceReportOptions read_cutoffs(lua_State *L, int index) {
    static const OptionField fields[] = {
        {"percent_cutoff", OPTION_DOUBLE, offsetof(TychoTraceReportOptions, percent_cutoff), 0, 100},
        {"time_cutoff_us", OPTION_DOUBLE, offsetof(TychoTraceReportOptions, time_cutoff_microseconds), 0,
         LUA_MAXINTEGER},
        {0},
    };
    TychoTraceReportOptions options = {.size = sizeof options};
    arguments_read_options(L, index, fields, &options);
    return options;
}

static int tracer_save(lua_State *L) {
    const char *path = handle_check_text_after(L, &tracer_type);
    TychoTraceReportOptions options = read_cutoffs(L, 3);
    return results_from_status(L, Tycho_SaveTrace(handle_check(L, &tracer_type)->object, path, &options));
}

static int tracer_report(lua_State *L) {
    const TychoTracer *tracer = handle_check(L, &tracer_type)->object;
    TychoTraceReportOptions options = read_cutoffs(L, 2);
    SinkMemory text = {0};
    return handle_return_text(L, Tycho_DumpTraceReport(tracer, &options, stream_collect, &text), &text);
}

// Gives the table on top of the stack the annotations of `entry`, which start at `*next`.
static void set_annotations(lua_State *L, const TychoTracedFrame *frame, const TychoTraceEntry *entry, uint32_t *next) {
    lua_newtable(L);
    for (; *next < frame->annotation_count && frame->annotations[*next].entry == entry; ++*next) {
        lua_pushstring(L, frame->annotations[*next].text);
        results_append(L);
    }
    lua_setfield(L, -2, "annotations");
}

static void push_frame(lua_State *L, const TychoTracedFrame *frame) {
    uint32_t next_annotation = 0;
    lua_newtable(L);
    results_set_count(L, "number", frame->number);
    results_set_text(L, "label", frame->label);
    results_set_number(L, "seconds", (double)frame->duration_nanoseconds / 1e9);
    results_set_count(L, "dropped_entries", frame->dropped_entry_count);
    results_set_count(L, "dropped_annotations", frame->dropped_annotation_count);
    set_annotations(L, frame, NULL, &next_annotation);
    lua_newtable(L);
    for (const TychoTraceEntry *entry = frame->entries; entry < frame->entries + frame->entry_count; entry++) {
        results_push_function(L, entry->function);
        results_set_integer(L, "depth", entry->depth);
        results_set_integer(L, "start_ns", entry->start_nanoseconds);
        results_set_integer(L, "duration_ns", entry->duration_nanoseconds);
        if (frame->is_continued[entry - frame->entries]) results_set_boolean(L, "continued", true);
        set_annotations(L, frame, entry, &next_annotation);
        results_append(L);
    }
    lua_setfield(L, -2, "entries");
}

static void push_frames(lua_State *L, const void *tracer) {
    lua_newtable(L);
    const TychoTracedFrame *frame;
    for (size_t i = 0; (frame = Tycho_GetTracedFrame(tracer, i)) != NULL; i++) {
        push_frame(L, frame);
        results_append(L);
    }
}

static int tracer_frames(lua_State *L) {
    return handle_read(L, &tracer_type, push_frames);
}

static void destroy_tracer(void *tracer) {
    Tycho_DeleteTracer(tracer);
}

static const luaL_Reg tracer_methods[] = {
    {"begin_frame", tracer_begin_frame},
    {"annotate", tracer_annotate},
    {"end_frame", tracer_end_frame},
    {"save", tracer_save},
    {"report", tracer_report},
    {"frames", tracer_frames},
    {NULL, NULL},
};

static const HandleType tracer_type = {"tycho.Tracer", tracer_methods, destroy_tracer};

static int create_tracer(lua_State *L) {
    static const OptionField fields[] = {
        {"frames", OPTION_UINT32, offsetof(TychoTracerOptions, frames), 1, TYCHO_MAX_TRACED_FRAMES},
        {"keep_slowest", OPTION_UINT32, offsetof(TychoTracerOptions, keep_slowest), 0, TYCHO_MAX_TRACED_FRAMES},
        {"entries", OPTION_UINT32, offsetof(TychoTracerOptions, entries), 1, TYCHO_MAX_TRACED_ENTRIES},
        {"annotation_bytes", OPTION_UINT32, offsetof(TychoTracerOptions, annotation_bytes), 1,
         TYCHO_MAX_TRACED_ENTRIES},
        {0},
    };
    // About what a tracer with the default options touches of its buffers.
    enum { TYPICAL_BYTES = 64 * 1024 };
    TychoTracerOptions options = {.size = sizeof options};
    arguments_read_options(L, 1, fields, &options);
    Handle *handle = handle_push(L, &tracer_type);
    TychoTracer *tracer;
    results_from_status(L, Tycho_CreateTracer(L, &options, &tracer));
    handle->object = tracer;
    lua_pop(L, 1);
    handle_add_pressure(L, TYPICAL_BYTES);
    return 1;
}

// Like annotations, zones do nothing between frames.

static const char zone_type[] = "tycho.Zone";

static const char *check_zone_name(lua_State *L) {
    const char *name = arguments_check_text(L, 1);
    luaL_argcheck(L, name[0] != '\0', 1, "the name is empty");
    return name;
}

static int begin_zone(lua_State *L) {
    tracer_discard_call(L);
    lua_pushboolean(L, tracer_begin_zone(L, check_zone_name(L), true) != 0);
    return 1;
}

static int end_zone(lua_State *L) {
    tracer_discard_call(L);
    lua_pushboolean(L, tracer_end_zone(L, lua_isnoneornil(L, 1) ? NULL : check_zone_name(L), 0));
    return 1;
}

// An error has ended the zone before this runs, so it must not end whichever is innermost.
static int close_zone(lua_State *L) {
    tracer_discard_call(L);
    const uint32_t *serial = luaL_checkudata(L, 1, zone_type);
    if (*serial != 0) tracer_end_zone(L, NULL, *serial);
    return 0;
}

// Between frames it returns nil, which a to-be-closed variable accepts, and so makes no garbage.
static int open_zone(lua_State *L) {
    tracer_discard_call(L);
    const char *name = check_zone_name(L);
    if (!tracer_is_in_frame(L)) {
        lua_pushnil(L);
        return 1;
    }
    uint32_t *serial = lua_newuserdatauv(L, sizeof *serial, 0);
    *serial = 0;
    // It is registered only once it is whole, in case memory runs out on the way.
    if (luaL_getmetatable(L, zone_type) != LUA_TTABLE) {
        lua_pop(L, 1);
        lua_newtable(L);
        results_set_text(L, "__name", zone_type);
        lua_pushcfunction(L, close_zone);
        lua_setfield(L, -2, "__close");
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, zone_type);
    }
    lua_setmetatable(L, -2);
    *serial = tracer_begin_zone(L, name, true);
    return 1;
}

static int stackshot(lua_State *L) {
    static const OptionField fields[] = {
        {"frames", OPTION_UINT32, offsetof(TychoStackShotOptions, frames), 1, TYCHO_MAX_DEPTH},
        {"skip", OPTION_UINT32, offsetof(TychoStackShotOptions, skip), 0, INT32_MAX},
        {"top", OPTION_UINT32, offsetof(TychoStackShotOptions, top), 1, INT32_MAX},
        {"native", OPTION_BOOLEAN, offsetof(TychoStackShotOptions, is_native), 0, 0},
        {0},
    };
    TychoStackShotOptions options = {.size = sizeof options};
    arguments_read_options(L, 1, fields, &options);
    TychoStatus status = stack_shots_take_for_caller(L, &options);
    // Without its thread a shot still counts, and is printed at the end.
    if (status != TYCHO_ERROR_NO_THREAD) results_from_status(L, status);
    return 0;
}

const luaL_Reg lua_module_trace_functions[] = {
    {"tracer", create_tracer}, {"begin_zone", begin_zone}, {"end_zone", end_zone},
    {"zone", open_zone},       {"stackshot", stackshot},   {NULL, NULL},
};
