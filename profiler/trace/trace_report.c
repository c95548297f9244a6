// Writes a tracer's frames as a text report or as a Chrome trace.
//
// Thread: the tracer's.
#include "base/address_map.h"
#include "base/hash.h"
#include "profiler/output/json.h"
#include "profiler/output/source_location.h"
#include "profiler/output/stream.h"
#include "profiler/output/text.h"
#include "profiler/state/options_struct.h"
#include "profiler/trace/frame_report.h"
#include "profiler/trace/tracer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct WriteRequest {
    const TychoTracer *tracer;
    TychoTraceReportOptions options;
    WorkingFolder folder;
    StateTitle state;
} WriteRequest;

// Steps through a frame's entries together with their annotations.
typedef struct Cursor {
    const TychoTracedFrame *frame;
    const TychoTraceEntry *entry; // NULL at the start, which stands for the frame itself
    const TychoTraceAnnotation *annotations;
    uint32_t annotation_count;
    double shortest_nanoseconds;
} Cursor;

static void find_annotations(Cursor *cursor) {
    const TychoTraceAnnotation *end = cursor->frame->annotations + cursor->frame->annotation_count;
    cursor->annotations += cursor->annotation_count;
    cursor->annotation_count = 0;
    for (const TychoTraceAnnotation *at = cursor->annotations; at < end && at->entry == cursor->entry; at++) {
        cursor->annotation_count++;
    }
}

static double find_cutoff_nanoseconds(const WriteRequest *request, const TychoTracedFrame *frame) {
    double by_share = request->options.percent_cutoff / 100 * (double)frame->duration_nanoseconds;
    double by_time = request->options.time_cutoff_microseconds * 1000;
    return by_share > by_time ? by_share : by_time;
}

static Cursor cursor_start(const WriteRequest *request, const TychoTracedFrame *frame) {
    Cursor cursor = {frame, NULL, frame->annotations, 0, find_cutoff_nanoseconds(request, frame)};
    find_annotations(&cursor);
    return cursor;
}

// Moves to the next entry that passes the cut-offs. No call outlasts its caller, so none is left without one.
static bool cursor_next(Cursor *cursor) {
    const TychoTracedFrame *frame = cursor->frame;
    for (;;) {
        cursor->entry = cursor->entry == NULL ? frame->entries : cursor->entry + 1;
        if (cursor->entry == frame->entries + frame->entry_count) return false;
        find_annotations(cursor);
        if ((double)cursor->entry->duration_nanoseconds >= cursor->shortest_nanoseconds) return true;
    }
}

static void write_overflow(Sink *sink, const TychoTracedFrame *frame) {
    if (frame->dropped_entry_count > 0) {
        sink_format(sink, "  (overflowed: %" PRIu64 " more entries did not fit)", frame->dropped_entry_count);
    }
    if (frame->dropped_annotation_count > 0) {
        sink_format(sink, "  (overflowed: %" PRIu64 " more annotations did not fit)", frame->dropped_annotation_count);
    }
}

// Ends a row that is about a whole frame.
static void write_label(Sink *sink, const TychoTracedFrame *frame) {
    if (frame->label[0] != '\0') sink_text(sink, "  ");
    text_write_printable(sink, frame->label, strlen(frame->label));
    write_overflow(sink, frame);
    sink_byte(sink, '\n');
}

static void write_table(Sink *sink, const char *heading, const TychoTracedFrame *const *frames, size_t count) {
    sink_format(sink, "%s\n%8s %10s %8s %12s  %s\n", heading, "frame", "time", "entries", "annotations", "label");
    for (size_t i = 0; i < count; i++) {
        const TychoTracedFrame *frame = frames[i];
        sink_format(sink, "%8" PRIu64 " %10s %8" PRIu32 " %12" PRIu32, frame->number,
                    text_duration((double)frame->duration_nanoseconds).text, frame->entry_count,
                    frame->annotation_count);
        write_label(sink, frame);
    }
}

static void write_calls(Sink *sink, const WriteRequest *request, const TychoTracedFrame *frame) {
    sink_format(sink, "\nFrame %" PRIu64 ": %s", frame->number,
                text_duration((double)frame->duration_nanoseconds).text);
    write_label(sink, frame);
    frame_report_write(sink, &request->folder, frame, find_cutoff_nanoseconds(request, frame));
}

static int compare_slowest_first(const void *left, const void *right) {
    const TychoTracedFrame *a = *(const TychoTracedFrame *const *)left;
    const TychoTracedFrame *b = *(const TychoTracedFrame *const *)right;
    if (a->duration_nanoseconds != b->duration_nanoseconds) {
        return a->duration_nanoseconds > b->duration_nanoseconds ? -1 : 1;
    }
    return a->number < b->number ? -1 : 1;
}

static void write_text_report(Sink *sink, const void *content) {
    const WriteRequest *request = content;
    size_t count = 0;
    while (Tycho_GetTracedFrame(request->tracer, count) != NULL) count++;
    const TychoTracedFrame **frames = calloc(count + 1, sizeof(const TychoTracedFrame *));
    if (frames == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    for (size_t i = 0; i < count; i++) frames[i] = Tycho_GetTracedFrame(request->tracer, i);
    if (request->state.text[0] != '\0') {
        sink_text(sink, "Traced in ");
        text_write_printable(sink, request->state.text, strlen(request->state.text));
        sink_text(sink, "\n\n");
    }
    write_table(sink, "Frames in order", frames, count);
    qsort(frames, count, sizeof(const TychoTracedFrame *), compare_slowest_first);
    write_table(sink, "\nMost expensive first", frames, count);
    for (size_t i = 0; i < count; i++) write_calls(sink, request, frames[i]);
    free(frames);
}

typedef struct TraceWriter {
    Json json;
    const WriteRequest *request;
    pid_t process;
    uint32_t track;            // one for each state
    AddressMap frames_by_name; // by a name's hash: the one frame that has it, or SEVERAL_FRAMES
} TraceWriter;

enum { SEVERAL_FRAMES = MAX_FRAMES };

static void begin_event(TraceWriter *writer, const char *phase, const char *category, const char *name) {
    Json *json = &writer->json;
    json_begin_object(json);
    json_string(json_key(json, "ph"), phase);
    json_string(json_key(json, "cat"), category);
    json_string(json_key(json, "name"), name);
    json_integer(json_key(json, "pid"), writer->process);
    json_unsigned(json_key(json, "tid"), writer->track);
}

static void write_microseconds(Json *json, const char *key, int64_t nanoseconds) {
    json_integer(json_key(json, key), nanoseconds / 1000);
    sink_format(json->sink, ".%03d", (int)(nanoseconds % 1000));
}

static void begin_arguments(Json *json, int64_t start_nanoseconds, int64_t duration_nanoseconds) {
    write_microseconds(json, "ts", start_nanoseconds);
    write_microseconds(json, "dur", duration_nanoseconds);
    json_begin_object(json_key(json, "args"));
}

static void end_event(Json *json, const Cursor *cursor) {
    if (cursor != NULL && cursor->annotation_count > 0) {
        json_begin_array(json_key(json, "annotations"));
        for (uint32_t i = 0; i < cursor->annotation_count; i++) json_string(json, cursor->annotations[i].text);
        json_end_array(json);
    }
    json_end_object(json);
    json_end_object(json);
}

static void write_track_name(TraceWriter *writer, const char *kind, const char *name) {
    Json *json = &writer->json;
    begin_event(writer, "M", "__metadata", kind);
    json_integer(json_key(json, "ts"), 0);
    json_begin_object(json_key(json, "args"));
    json_string(json_key(json, "name"), name);
    end_event(json, NULL);
}

static void write_frame_event(TraceWriter *writer, const Cursor *cursor) {
    Json *json = &writer->json;
    const TychoTracedFrame *frame = cursor->frame;
    char name[32];
    snprintf(name, sizeof name, "frame %" PRIu64, frame->number);
    begin_event(writer, "X", "frame", frame->label[0] != '\0' ? frame->label : name);
    begin_arguments(json, frame->start_nanoseconds, frame->duration_nanoseconds);
    json_unsigned(json_key(json, "frame_number"), frame->number);
    if (frame->dropped_entry_count > 0 || frame->dropped_annotation_count > 0) {
        json_boolean(json_key(json, "overflowed"), true);
        json_unsigned(json_key(json, "dropped_entries"), frame->dropped_entry_count);
        json_unsigned(json_key(json, "dropped_annotations"), frame->dropped_annotation_count);
    }
    end_event(json, cursor);
}

static uintptr_t hash_name(const TychoFrame *function) {
    return hash_fnv(1, function->name, strlen(function->name)) | (uint64_t)1 << 63;
}

static void find_shared_names(TraceWriter *writer) {
    const TychoTracedFrame *frame;
    for (size_t i = 0; (frame = Tycho_GetTracedFrame(writer->request->tracer, i)) != NULL; i++) {
        for (const TychoTraceEntry *entry = frame->entries; entry < frame->entries + frame->entry_count; entry++) {
            uintptr_t key = hash_name(entry->function);
            uint32_t *known = address_map_find(&writer->frames_by_name, key);
            if (known != NULL && *known != entry->function->id) *known = SEVERAL_FRAMES;
            if (known != NULL || address_map_put(&writer->frames_by_name, key, entry->function->id)) continue;
            sink_fail(writer->json.sink, ENOMEM);
            return;
        }
    }
}

// Viewers sum events by name, so a name that several functions have is followed by the location.
static void begin_call_event(TraceWriter *writer, const TychoFrame *function) {
    static const char *const categories[] = {[TYCHO_FRAME_LUA] = "lua",
                                             [TYCHO_FRAME_NATIVE] = "native",
                                             [TYCHO_FRAME_SPECIAL] = "vm",
                                             [TYCHO_FRAME_ZONE] = "zone"};
    const char *name = function->name;
    char located[SAVE_PATH_BYTES];
    const uint32_t *known = address_map_find(&writer->frames_by_name, hash_name(function));
    if (function->kind == TYCHO_FRAME_LUA && known != NULL && *known == SEVERAL_FRAMES) {
        snprintf(located, sizeof located, "%.200s %.3000s%s", name,
                 source_location_shorten(&writer->request->folder, function->url),
                 source_location_format_line(function, 0).text);
        name = located;
    }
    if (function->kind == TYCHO_FRAME_ZONE && known != NULL && *known == SEVERAL_FRAMES) {
        snprintf(located, sizeof located, "%.3000s [zone]", name);
        name = located;
    }
    begin_event(writer, "X", categories[function->kind], name);
}

static void write_call_event(TraceWriter *writer, const Cursor *cursor) {
    Json *json = &writer->json;
    const TychoTraceEntry *entry = cursor->entry;
    const TychoFrame *function = entry->function;
    begin_call_event(writer, function);
    begin_arguments(json, cursor->frame->start_nanoseconds + entry->start_nanoseconds, entry->duration_nanoseconds);
    if (function->kind == TYCHO_FRAME_LUA) {
        json_string(json_key(json, "url"), function->url);
        json_integer(json_key(json, "line"), function->line);
    }
    if (cursor->frame->is_continued[entry - cursor->frame->entries]) json_boolean(json_key(json, "continued"), true);
    end_event(json, cursor);
}

static void write_chrome_trace(Sink *sink, const void *content) {
    const WriteRequest *request = content;
    TraceWriter writer = {.json.sink = sink,
                          .request = request,
                          .process = getpid(),
                          .track = frame_table_state(tracer_frame_table(request->tracer))->number + 1};
    find_shared_names(&writer);
    json_begin_object(&writer.json);
    json_begin_array(json_key(&writer.json, "traceEvents"));
    write_track_name(&writer, "process_name", "Tycho");
    write_track_name(&writer, "thread_name", request->state.text[0] != '\0' ? request->state.text : "Lua");
    const TychoTracedFrame *frame;
    for (size_t i = 0; (frame = Tycho_GetTracedFrame(request->tracer, i)) != NULL; i++) {
        Cursor cursor = cursor_start(request, frame);
        write_frame_event(&writer, &cursor);
        while (cursor_next(&cursor)) write_call_event(&writer, &cursor);
    }
    json_end_array(&writer.json);
    json_end_object(&writer.json);
    address_map_clear(&writer.frames_by_name);
}

static bool prepare(WriteRequest *request, const TychoTracer *tracer, const TychoTraceReportOptions *options) {
    if (tracer == NULL) return false;
    request->tracer = tracer;
    request->state = frame_table_state_title(tracer_frame_table(tracer));
    working_folder_read(&request->folder);
    return options_struct_read(&request->options, sizeof request->options, options) &&
           request->options.percent_cutoff >= 0 && request->options.percent_cutoff <= 100 &&
           request->options.time_cutoff_microseconds >= 0;
}

TychoStatus Tycho_SaveTrace(const TychoTracer *tracer, const char *path, const TychoTraceReportOptions *options) {
    WriteRequest request;
    if (path == NULL || !prepare(&request, tracer, options)) return TYCHO_ERROR_INVALID_ARGUMENT;
    return stream_status(
        save_file(path, save_has_extension(path, ".json") ? write_chrome_trace : write_text_report, &request));
}

TychoStatus Tycho_DumpTraceReport(const TychoTracer *tracer, const TychoTraceReportOptions *options, TychoWriter dumper,
                                  void *data) {
    WriteRequest request;
    if (!prepare(&request, tracer, options)) return TYCHO_ERROR_INVALID_ARGUMENT;
    return stream_to_writer(dumper, data, write_text_report, &request);
}
