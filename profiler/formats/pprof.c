// Writes views as one uncompressed pprof profile. Repeated fields may come in any order, so it streams.
//
// Thread: any.
// Invariants:
//   - The empty string comes first, and the period last. That is how tycho-report knows that a file was cut short.
//   - No name or path depends on where a checkout is, and a named function's name does not depend on its line either.
//     That is what lets -diff_base match the functions of two checkouts.
//   - The ids of each table run 1, 2, 3 and so on, in the order of writing. Parca refuses any others.
//   - Each line of each function has an address of its own, which is the same in every profile. Grafana Alloy knows a
//     stack by nothing else. Machine code is the exception: see choose_machine_address.
#include "base/address_map.h"
#include "base/clock.h"
#include "base/hash.h"
#include "profiler/formats/formats.h"
#include "profiler/formats/function_labels.h"
#include "profiler/formats/pprof_fields.h"
#include "profiler/formats/protobuf.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The first mapping holds whatever is in no library.
enum { LUA_MAPPING = 1 };
#define ADDRESS_LIMIT (UINT64_C(1) << 62)

// One of a view's functions, as it was written.
typedef struct Function {
    uint32_t id;
    int32_t line;
    uint32_t mapping;
    uint64_t hash; // of what it is
} Function;

typedef struct Encoder {
    Sink *sink;
    size_t value_count;
    bool drops_waiting;
    bool is_cumulative; // a collector will subtract one such profile from the next
    uint64_t string_count;
    uint64_t state_key; // the indexes of the labels' names
    uint64_t tag_key;
    uint64_t memory_key;
    uint64_t memory_names[MEMORY_KIND_COUNT];
    AddressMap function_ids; // these let the states of a process share their rows
    AddressMap location_ids;
    AddressMap mapping_ids;
    AddressMap line_counts; // by the address of a machine function: how many locations it has

    // The part in progress.
    const View *view;
    Function *functions;
    uint64_t state_label; // the index of its string, or 0
    bool labels_lua_memory;
    uint64_t *stack;

    WorkingFolder folder;
    FunctionLabels labels;
    SinkMemory memory;
    Sink text; // the string in progress
} Encoder;

// Moves the string in progress to the table, and returns its index.
static uint64_t finish_string(Encoder *encoder) {
    if (sink_flush(&encoder->text) != 0) sink_fail(encoder->sink, ENOMEM);
    protobuf_begin_bytes(encoder->sink, PROFILE_STRING, encoder->memory.length);
    sink_write(encoder->sink, encoder->memory.bytes, encoder->memory.length);
    encoder->memory.length = 0;
    return encoder->string_count++;
}

static void append_text(Encoder *encoder, const char *text) {
    text_write_printable(&encoder->text, text, strlen(text));
}

static uint64_t add_string(Encoder *encoder, const char *text) {
    append_text(encoder, text);
    return finish_string(encoder);
}

// Returns the index of the type's name.
static uint64_t write_type(Encoder *encoder, uint32_t field, const char *name, const char *unit) {
    uint64_t name_index = add_string(encoder, name);
    uint64_t unit_index = add_string(encoder, unit);
    protobuf_write_message(encoder->sink, field,
                           (NumberField[]){{TYPE_NAME, name_index}, {TYPE_UNIT, unit_index}, {0}});
    return name_index;
}

typedef struct ValueType {
    const char *name;
    const char *unit;
} ValueType;

// These are Go's, which collectors know.
typedef struct ProfileTypes {
    ValueType period;
    ValueType values[VALUE_COUNT];
} ProfileTypes;

static const ProfileTypes *find_types(ViewKind kind) {
    static const ProfileTypes cpu = {{"cpu", "nanoseconds"},
                                     {{"samples", "count"}, {"cpu", "nanoseconds"}, {"wall", "nanoseconds"}}};
    static const ProfileTypes heap = {
        {"space", "bytes"},
        {{"alloc_objects", "count"}, {"alloc_space", "bytes"}, {"inuse_objects", "count"}, {"inuse_space", "bytes"}}};
    static const ProfileTypes block = {{"contentions", "count"}, {{"contentions", "count"}, {"delay", "nanoseconds"}}};
    static const ProfileTypes goroutine = {{"goroutine", "count"}, {{"goroutine", "count"}}};
    static const ProfileTypes samples = {{"samples", "count"}, {{"samples", "count"}}};
    switch (kind) {
    case VIEW_CPU: return &cpu;
    case VIEW_WAIT: return &block;
    case VIEW_COROUTINES: return &goroutine;
    case VIEW_SAMPLES: return &samples;
    default: return &heap;
    }
}

static void write_types(Encoder *encoder, ViewKind kind) {
    const ProfileTypes *types = find_types(kind);
    size_t shown = kind == VIEW_CPU ? VALUE_CPU_NANOSECONDS : (size_t)view_kinds[kind].weight;
    size_t most = encoder->drops_waiting ? VALUE_WALL_NANOSECONDS : VALUE_COUNT;
    for (size_t i = 0; i < most && types->values[i].name != NULL; i++) {
        encoder->value_count++;
        uint64_t name = write_type(encoder, PROFILE_SAMPLE_TYPE, types->values[i].name, types->values[i].unit);
        if (i == shown) protobuf_write_number(encoder->sink, PROFILE_DEFAULT_SAMPLE_TYPE, name);
    }
    write_type(encoder, PROFILE_PERIOD_TYPE, types->period.name, types->period.unit);
    if (kind == VIEW_PEAK_HEAP)
        protobuf_write_number(encoder->sink, PROFILE_COMMENT, add_string(encoder, "tycho: kind=peak"));
}

static uint64_t hash_number(uint64_t hash, uint32_t number) {
    return hash_mix(hash ^ number, HASH_MULTIPLIER);
}

// Gives `key` the next id of a table, unless it has one. Returns true if it is new, and so must be written.
static bool find_id(Encoder *encoder, AddressMap *ids, uint64_t key, uint32_t *out_id) {
    const uint32_t *known = address_map_find(ids, key | 1);
    *out_id = known != NULL ? *known : (uint32_t)ids->count + 1;
    if (known == NULL && !address_map_put(ids, key | 1, *out_id)) sink_fail(encoder->sink, ENOMEM);
    return known == NULL;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_fnv(hash, text, strlen(text) + 1);
}

// Returns the library's mapping, and writes it if it is new. One that says it has its symbols keeps pprof from looking
// for a binary, and from replacing the names with what it finds there.
static uint32_t find_mapping(Encoder *encoder, const TychoLibrary *library) {
    uint32_t id = 0;
    uint64_t key = hash_text(hash_text(HASH_MULTIPLIER, library->path), library->build_id);
    if (!find_id(encoder, &encoder->mapping_ids, key, &id)) return id;
    uint64_t file = add_string(encoder, library->path);
    uint64_t build = library->build_id[0] != '\0' ? add_string(encoder, library->build_id) : 0;
    NumberField fields[] = {{MAPPING_ID, id},
                            {MAPPING_START, library->load_address + library->code_start},
                            {MAPPING_LIMIT, library->load_address + library->code_end},
                            {MAPPING_OFFSET, library->code_file_offset},
                            {MAPPING_FILE, file},
                            {MAPPING_BUILD, build},
                            {MAPPING_HAS_FUNCTIONS, 1},
                            {MAPPING_HAS_FILES, 1},
                            {MAPPING_HAS_LINES, 1},
                            {0}};
    protobuf_write_message(encoder->sink, PROFILE_MAPPING, fields);
    return id;
}

// What a function with source is shown as may depend on which others the profile has, so its addresses do not come
// from that.
static Function write_function(Encoder *encoder, const TychoFrame *frame) {
    bool has_source = frame_has_source(frame);
    // A mapping has strings of its own, so it comes before the name is begun.
    uint32_t mapping = frame->library != NULL ? find_mapping(encoder, frame->library) : LUA_MAPPING;
    function_labels_write(&encoder->labels, &encoder->text, frame);
    if (sink_flush(&encoder->text) != 0) sink_fail(encoder->sink, ENOMEM);
    uint64_t name_hash = hash_fnv(HASH_MULTIPLIER, encoder->memory.bytes, encoder->memory.length);
    Function function = {
        .line = has_source && frame->line > 0 ? frame->line : 0, .mapping = mapping, .hash = name_hash};
    if (has_source || frame->kind == TYCHO_FRAME_MACHINE) {
        uint64_t hash = hash_fnv(hash_text(HASH_MULTIPLIER, frame->name), frame->url, strlen(frame->url));
        function.hash = hash_number(hash_number(hash, (uint32_t)frame->line), (uint32_t)frame->column);
        if (frame->library != NULL) function.hash = hash_text(function.hash, frame->library->path);
    }
    uint64_t key = hash_mix(function.hash, HASH_MULTIPLIER) ^ name_hash;
    if (!find_id(encoder, &encoder->function_ids, key, &function.id)) {
        encoder->memory.length = 0;
        return function;
    }
    uint64_t name = finish_string(encoder);
    uint64_t file = has_source ? add_string(encoder, source_location_find_portable(&encoder->folder, frame->url)) : 0;
    NumberField fields[] = {{FUNCTION_ID, function.id},
                            {FUNCTION_NAME, name},
                            {FUNCTION_FILE, file},
                            {FUNCTION_START_LINE, (uint64_t)function.line},
                            {0}};
    protobuf_write_message(encoder->sink, PROFILE_FUNCTION, fields);
    return function;
}

// A frame knows only where its function starts, and has that in common with its other lines and with what is inlined
// in it. So these get the bytes that follow, which leaves them in the function. That depends on what else the profile
// has, so in a cumulative one an address is hashed, to anywhere in the library.
static uint64_t choose_machine_address(Encoder *encoder, const TychoFrame *frame, uint64_t hash) {
    const TychoLibrary *library = frame->library;
    if (encoder->is_cumulative && frame_has_source(frame) && library->code_end > library->code_start)
        return library->load_address + library->code_start + hash % (library->code_end - library->code_start);
    uint64_t start = library->load_address + frame->library_offset, key = start | UINT64_C(1) << 63;
    const uint32_t *known = address_map_find(&encoder->line_counts, key);
    uint32_t count = known != NULL ? *known : 0;
    if (!address_map_put(&encoder->line_counts, key, count + 1)) sink_fail(encoder->sink, ENOMEM);
    return start + count;
}

// Returns the location for a line of a node's function, and writes it if it is new.
static uint64_t find_location(Encoder *encoder, uint32_t node, int32_t line) {
    const Function *function = &encoder->functions[encoder->view->nodes[node].function];
    const TychoFrame *frame = view_frame(encoder->view, node);
    if (line <= 0 || !frame_has_source(frame)) line = function->line;
    uint32_t id = 0;
    if (!find_id(encoder, &encoder->location_ids, (uint64_t)function->id << 32 | (uint32_t)line << 1, &id)) return id;
    uint64_t hash = hash_number(function->hash, (uint32_t)line);
    uint64_t address =
        frame->library != NULL ? choose_machine_address(encoder, frame, hash) : 1 + hash % (ADDRESS_LIMIT - 1);
    NumberField head[] = {{LOCATION_ID, id}, {LOCATION_MAPPING, function->mapping}, {LOCATION_ADDRESS, address}, {0}};
    NumberField place[] = {{LINE_FUNCTION, function->id}, {LINE_NUMBER, (uint64_t)line}, {0}};
    size_t size = protobuf_numbers_size(head) + protobuf_bytes_size(protobuf_numbers_size(place));
    protobuf_begin_bytes(encoder->sink, PROFILE_LOCATION, size);
    protobuf_write_numbers(encoder->sink, head);
    protobuf_write_message(encoder->sink, LOCATION_LINE, place);
    return id;
}

// Fills in `encoder->stack`, leaf first, and returns its depth. The root is left out unless it is the leaf.
static size_t find_stack(Encoder *encoder, const ViewCost *cost) {
    size_t depth = 0;
    ViewPlace place = view_place_of_cost(cost);
    do {
        encoder->stack[depth++] = find_location(encoder, place.node, place.line);
    } while (view_move_to_caller(encoder->view, &place));
    return depth;
}

static void write_sample(Encoder *encoder, const ViewCost *cost) {
    size_t depth = find_stack(encoder, cost);
    uint64_t values[VALUE_COUNT];
    for (size_t i = 0; i < VALUE_COUNT; i++) values[i] = (uint64_t)cost->values[i];
    NumberField labels[3][3] = {0};
    size_t label_count = 0;
    if (encoder->state_label != 0) {
        labels[label_count][0] = (NumberField){LABEL_KEY, encoder->state_key};
        labels[label_count++][1] = (NumberField){LABEL_TEXT, encoder->state_label};
    }
    if (cost->tag != NULL && cost->tag[0] != '\0') {
        labels[label_count][0] = (NumberField){LABEL_KEY, encoder->tag_key};
        labels[label_count++][1] = (NumberField){LABEL_TEXT, add_string(encoder, cost->tag)};
    }
    if (cost->memory != TYCHO_MEMORY_LUA || encoder->labels_lua_memory) {
        labels[label_count][0] = (NumberField){LABEL_KEY, encoder->memory_key};
        labels[label_count++][1] = (NumberField){LABEL_TEXT, encoder->memory_names[cost->memory]};
    }

    size_t size = protobuf_bytes_size(protobuf_packed_size(encoder->stack, depth)) +
                  protobuf_bytes_size(protobuf_packed_size(values, encoder->value_count));
    for (size_t i = 0; i < label_count; i++) size += protobuf_bytes_size(protobuf_numbers_size(labels[i]));
    protobuf_begin_bytes(encoder->sink, PROFILE_SAMPLE, size);
    protobuf_write_packed(encoder->sink, SAMPLE_LOCATIONS, encoder->stack, depth);
    protobuf_write_packed(encoder->sink, SAMPLE_VALUES, values, encoder->value_count);
    for (size_t i = 0; i < label_count; i++) protobuf_write_message(encoder->sink, SAMPLE_LABEL, labels[i]);
}

// Lua's memory has a label only beside other kinds. A collector must see the same labels in each of its profiles, so
// for one of those that goes by how the recording was started.
static bool needs_label_for_lua(const Encoder *encoder, const View *view) {
    if (view->heap_profile != NULL && Tycho_GetHeapSummary(view->heap_profile)->is_native) return true;
    return !encoder->is_cumulative && view_has_other_memory(view);
}

static void write_view(Encoder *encoder, const PprofPart *part) {
    const View *view = encoder->view = part->view;
    encoder->state_label = part->label == NULL ? 0 : add_string(encoder, part->label);
    encoder->labels_lua_memory = needs_label_for_lua(encoder, view);
    if (view->dropped_count > 0 || view->lost_count > 0 || view->unmarked != NULL || view->note != NULL ||
        view->kind == VIEW_PEAK_HEAP) {
        view_write_summary(&encoder->text, view);
        protobuf_write_number(encoder->sink, PROFILE_COMMENT, finish_string(encoder));
    }

    for (uint32_t i = 0; i < view->function_count; i++)
        encoder->functions[i] = write_function(encoder, view->functions[i].frame);
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        bool is_dropped = encoder->drops_waiting && cost->values[VALUE_CPU_NANOSECONDS] == 0;
        if (!is_dropped) write_sample(encoder, cost);
    }
}

static void write_part(Encoder *encoder, const PprofPart *part) {
    encoder->stack = calloc(part->view->max_depth + 1, sizeof *encoder->stack);
    encoder->functions = calloc(part->view->function_count + 1, sizeof *encoder->functions);
    if (encoder->stack != NULL && encoder->functions != NULL) {
        write_view(encoder, part);
    } else {
        sink_fail(encoder->sink, ENOMEM);
    }
    free(encoder->stack);
    free(encoder->functions);
}

// Collectors take a profile with a duration for the change over that time, and refuse one that is old. So a heap
// profile is of one moment, the one at which it was read.
static void write_times(Sink *sink, const PprofPart *parts, size_t part_count) {
    int64_t start = parts[0].view->start_unix_nanoseconds;
    int64_t end = start;
    for (size_t i = 0; i < part_count; i++) {
        const View *view = parts[i].view;
        int64_t part_end = view->start_unix_nanoseconds + view->duration_nanoseconds;
        if (view->start_unix_nanoseconds < start) start = view->start_unix_nanoseconds;
        if (part_end > end) end = part_end;
    }
    const View *first = parts[0].view;
    bool has_duration = first->kind == VIEW_CPU || (first->kind == VIEW_WAIT && first->duration_nanoseconds > 0);
    protobuf_write_number(sink, PROFILE_TIME, (uint64_t)(has_duration ? start : end));
    if (has_duration) protobuf_write_number(sink, PROFILE_DURATION, (uint64_t)(end - start));
}

// Returns NULL, having failed the sink, if there is no memory.
static Encoder *begin_profile(Sink *sink) {
    Encoder *encoder = calloc(1, sizeof *encoder);
    if (encoder == NULL) {
        sink_fail(sink, ENOMEM);
        return NULL;
    }
    encoder->sink = sink;
    sink_to_memory(&encoder->text, &encoder->memory);
    add_string(encoder, "");
    return encoder;
}

static void end_profile(Encoder *encoder) {
    address_map_clear(&encoder->function_ids);
    address_map_clear(&encoder->location_ids);
    address_map_clear(&encoder->mapping_ids);
    address_map_clear(&encoder->line_counts);
    free(encoder->memory.bytes);
    function_labels_release(&encoder->labels);
    free(encoder);
}

void pprof_write(Sink *sink, const PprofPart *parts, size_t part_count, PprofWaiting waiting) {
    Encoder *encoder = begin_profile(sink);
    if (encoder == NULL) return;
    const View *first = parts[0].view;
    encoder->drops_waiting = first->kind == VIEW_CPU && waiting == PPROF_WITHOUT_WAITING;
    encoder->is_cumulative = first->kind != VIEW_CPU && waiting == PPROF_WITHOUT_WAITING;
    working_folder_read(&encoder->folder);
    for (size_t i = 0; i < part_count; i++) function_labels_add_view(&encoder->labels, parts[i].view);
    function_labels_shorten_paths(&encoder->labels, &encoder->folder);
    encoder->state_key = add_string(encoder, "state");
    encoder->tag_key = add_string(encoder, "tag");
    if (view_is_heap(first)) {
        encoder->memory_key = add_string(encoder, "memory");
        for (int i = 0; i < MEMORY_KIND_COUNT; i++)
            encoder->memory_names[i] = add_string(encoder, view_memory_names[i]);
    }
    write_types(encoder, first->kind);
    find_mapping(encoder, &(TychoLibrary){.path = "tycho", .build_id = "", .code_end = ADDRESS_LIMIT});

    for (size_t i = 0; i < part_count; i++) write_part(encoder, &parts[i]);
    write_times(sink, parts, part_count);
    bool is_counted = strcmp(find_types(first->kind)->period.unit, "count") == 0;
    protobuf_write_number(sink, PROFILE_PERIOD, is_counted ? 1 : (uint64_t)first->interval);
    end_profile(encoder);
}

void pprof_write_empty(Sink *sink, PprofEmptyKind kind) {
    Encoder *encoder = begin_profile(sink);
    if (encoder == NULL) return;
    write_types(encoder, kind == PPROF_GOROUTINES ? VIEW_COROUTINES : VIEW_WAIT);
    protobuf_write_number(sink, PROFILE_TIME, (uint64_t)clock_unix_nanoseconds());
    protobuf_write_number(sink, PROFILE_COMMENT, add_string(encoder, "Always empty: Lua has no locks."));
    protobuf_write_number(sink, PROFILE_PERIOD, 1);
    end_profile(encoder);
}
