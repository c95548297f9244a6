// Reads pprof's profile.proto, as Tycho, Go and `go tool pprof` write it. See reading.h.
//
// Its tables may come in any order and after the samples, so the file is held in memory and passed over once for each.
#include "cli/report/readers/protobuf_reader.h"
#include "cli/report/readers/reading.h"
#include "profiler/formats/pprof_fields.h"
#include "profiler/output/source_location.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INLINED_CALLS = 256, MAX_SAMPLE_TYPES = 64, FIELD_ROOM = 8 };

typedef struct Function {
    const char *label;
    const char *file;
    int32_t line;
    SumFrame frame; // SUM_FAILED until a location uses it
    TychoFrameKind kind;
} Function;

typedef struct Call {
    SumFrame frame;
    TychoFrameKind kind;
    int32_t line;
    bool may_lack_line; // Tycho gives a function's first line where it knows no other
    bool has_address;
} Call;

// Its calls, innermost first.
typedef struct Location {
    uint32_t first_call;
    uint32_t call_count;
} Location;

typedef struct SampleType {
    const char *name;
    const char *unit;
} SampleType;

// Where one of a cost's values comes from. It has none if `scale` is 0.
typedef struct ValueSource {
    uint32_t type;
    int64_t scale;
} ValueSource;

typedef struct PprofReader {
    Reading *reading;
    Message file;
    bool is_damaged;
    LIST_OF(const char *) strings;
    LIST_OF(SampleType) types;
    LIST_OF(TychoLibrary) mappings;
    LIST_OF(Function) functions;
    LIST_OF(Location) locations;
    LIST_OF(Call) calls;
    LIST_OF(uint32_t) stack; // the calls of one sample
    AddressMap mapping_ids;  // these three give indexes
    AddressMap function_ids;
    AddressMap location_ids;
    ValueSource sources[VALUE_COUNT];
    bool is_peak;
} PprofReader;

static bool fail(PprofReader *reader, const char *cause) {
    if (reader->is_damaged) cause = "it is cut short, or a field is malformed";
    return input_fail(reader->reading->input, "damaged pprof data: %s", cause);
}

static bool is_sound(PprofReader *reader) {
    return reader->is_damaged ? fail(reader, "") : !input_has_failed(reader->reading->input);
}

static const char *find_string(PprofReader *reader, uint64_t index) {
    if (index < reader->strings.count) return reader->strings.items[index];
    fail(reader, "it refers to a string that it lacks");
    return "";
}

static bool add_id(PprofReader *reader, AddressMap *ids, uint64_t id) {
    if (id == 0 || address_map_find(ids, id) != NULL) return fail(reader, "an id is 0, or is used twice");
    return address_map_put(ids, id, (uint32_t)ids->count) || input_fail_no_memory(reader->reading->input);
}

static const uint32_t *find_id(const AddressMap *ids, uint64_t id) {
    return id == 0 ? NULL : address_map_find(ids, id);
}

static int32_t to_line(uint64_t value) {
    return value <= LARGEST_LINE ? (int32_t)value : 0;
}

// Calls `read` for each of the file's fields with this number.
static bool read_each(PprofReader *reader, uint64_t number, bool (*read)(PprofReader *, Message)) {
    Message file = reader->file;
    for (MessageField field; message_read_field(&file, &field);) {
        if (field.number == number && !(read(reader, field.content) && is_sound(reader))) return false;
    }
    return is_sound(reader);
}

static bool read_string(PprofReader *reader, Message bytes) {
    const char *text = reading_keep_text(reader->reading, (const char *)bytes.next, (size_t)(bytes.end - bytes.next));
    return LIST_ADD(reader->reading, reader->strings, text);
}

static bool read_sample_type(PprofReader *reader, Message message) {
    uint64_t fields[FIELD_ROOM];
    message_read_numbers(message, fields, FIELD_ROOM);
    if (reader->types.count == MAX_SAMPLE_TYPES) return fail(reader, "it has too many sample types");
    SampleType type = {find_string(reader, fields[TYPE_NAME]), find_string(reader, fields[TYPE_UNIT])};
    return LIST_ADD(reader->reading, reader->types, type);
}

static bool read_comments(PprofReader *reader, Message indexes) {
    for (uint64_t index = 0; message_read_varint(&indexes, &index);) {
        if (strcmp(find_string(reader, index), "tycho: kind=peak") == 0) reader->is_peak = true;
    }
    return true;
}

static bool read_mapping(PprofReader *reader, Message message) {
    uint64_t fields[FIELD_ROOM];
    message_read_numbers(message, fields, FIELD_ROOM);
    TychoLibrary library = {.path = find_string(reader, fields[MAPPING_FILE]),
                            .build_id = find_string(reader, fields[MAPPING_BUILD]),
                            .code_start = fields[MAPPING_START],
                            .code_end = fields[MAPPING_LIMIT],
                            .code_file_offset = fields[MAPPING_OFFSET]};
    return add_id(reader, &reader->mapping_ids, fields[MAPPING_ID]) &&
           LIST_ADD(reader->reading, reader->mappings, library);
}

static bool read_function(PprofReader *reader, Message message) {
    uint64_t fields[FIELD_ROOM];
    message_read_numbers(message, fields, FIELD_ROOM);
    Function function = {.label = find_string(reader, fields[FUNCTION_NAME]),
                         .file = find_string(reader, fields[FUNCTION_FILE]),
                         .line = to_line(fields[FUNCTION_START_LINE]),
                         .frame = SUM_FAILED};
    if (function.label[0] == '\0') function.label = find_string(reader, fields[FUNCTION_SYSTEM_NAME]);
    if (function.label[0] == '\0') function.label = "(anonymous)";
    return add_id(reader, &reader->function_ids, fields[FUNCTION_ID]) &&
           LIST_ADD(reader->reading, reader->functions, function);
}

// A Lua function's label ends in a space and a path, which may have more folders than `file` or fewer. Returns where
// that space is, or 0.
static size_t find_path_in_label(const char *label, size_t length, const char *file) {
    size_t file_left = strlen(file), space = 0;
    bool has_file_name = false;
    while (length > 1 && file_left > 0 && label[length - 1] == file[file_left - 1]) {
        length--;
        file_left--;
        if (file_left > 0 && file[file_left - 1] != '/') continue;
        has_file_name = true;
        if (label[length - 1] == ' ') space = length - 1;
    }
    if (space > 0 || !has_file_name) return space;
    while (length > 0 && label[length] != ' ') length--;
    return length;
}

// Where " (in server)", " #2" or both begin at the end of a name; or `length`.
static size_t find_qualifier(const char *label, size_t length) {
    size_t digits = length;
    while (digits > 0 && label[digits - 1] >= '0' && label[digits - 1] <= '9') digits--;
    if (digits < length && digits > 2 && memcmp(label + digits - 2, " #", 2) == 0) length = digits - 2;
    const char *owner = strstr(label, " (in ");
    bool has_owner = owner != NULL && owner > label && owner < label + length && label[length - 1] == ')';
    return has_owner ? (size_t)(owner - label) : length;
}

// Takes "run (in server) app/init.lua" apart, as function_labels.h put it together.
static void parse_lua_label(Reading *reading, const Function *function, TychoFrame *frame) {
    const char *label = function->label;
    size_t length = strlen(label), space = find_path_in_label(label, length, function->file);
    if (space == 0) space = find_path_in_label(label, reading_take_position(label, length, frame), function->file);
    frame->line = function->line;
    if (space == 0) return;
    size_t name_length = find_qualifier(label, space);
    frame->name = reading_keep_text(reading, label, name_length);
    if (name_length < space)
        frame->qualifier = reading_keep_text(reading, label + name_length + 1, space - name_length - 1);
}

// `library` is NULL for what Lua called, and for a profile that has no mappings.
static void add_frame(Reading *reading, Function *function, const TychoLibrary *library, uint64_t address) {
    TychoFrame frame = {.kind = TYCHO_FRAME_LUA, .name = function->label, .url = function->file};
    if (library == NULL && function->file[0] != '\0') {
        parse_lua_label(reading, function, &frame);
    } else if (library == NULL) {
        frame.kind = reading_kind_of_name(frame.name);
    }
    if (library != NULL || (frame.kind == TYCHO_FRAME_LUA && frame.name == function->label)) {
        frame.kind = TYCHO_FRAME_MACHINE;
        frame.library = library;
        frame.library_offset = address;
        // Go leaves first lines out, and a frame without one would count as having no source.
        frame.line = function->file[0] == '\0' ? 0 : function->line > 0 ? function->line : 1;
        if (frame.line == 0 && library != NULL) frame.url = library->path;
    }
    function->kind = frame.kind;
    function->frame = view_sum_add_frame(reading->sum, &frame);
}

static bool add_call(PprofReader *reader, Function *function, const TychoLibrary *library, uint64_t address,
                     int32_t line) {
    if (function->frame == SUM_FAILED) add_frame(reader->reading, function, library, address);
    if (function->kind == TYCHO_FRAME_SPECIAL && strcmp(function->label, "(root)") == 0) return true;
    Call call = {.frame = function->frame,
                 .kind = function->kind,
                 .line = function->file[0] != '\0' ? line : 0,
                 .may_lack_line = line == function->line,
                 .has_address = address != 0};
    return LIST_ADD(reader->reading, reader->calls, call);
}

static bool add_call_without_symbol(PprofReader *reader, const TychoLibrary *library, uint64_t address) {
    char name[TITLE_BYTES];
    uint64_t offset = library != NULL ? address - library->code_start + library->code_file_offset : address;
    snprintf(name, sizeof name, "%.200s%s0x%" PRIx64, library != NULL ? source_location_file_name(library->path) : "",
             library != NULL ? "+" : "", offset);
    return add_call(reader, &(Function){.label = name, .file = "", .frame = SUM_FAILED}, library, address, 0);
}

static bool read_location(PprofReader *reader, Message message) {
    uint64_t fields[FIELD_ROOM], line_fields[FIELD_ROOM];
    message_read_numbers(message, fields, FIELD_ROOM);
    const uint32_t *mapping = find_id(&reader->mapping_ids, fields[LOCATION_MAPPING]);
    const TychoLibrary *library = mapping != NULL ? &reader->mappings.items[*mapping] : NULL;
    if (library != NULL && (strcmp(library->path, "tycho") == 0 || library->path[0] == '\0')) library = NULL;

    Location location = {.first_call = reader->calls.count};
    uint32_t line_count = 0;
    for (MessageField field; message_read_field(&message, &field);) {
        if (field.number != LOCATION_LINE) continue;
        message_read_numbers(field.content, line_fields, FIELD_ROOM);
        const uint32_t *function = find_id(&reader->function_ids, line_fields[LINE_FUNCTION]);
        if (function == NULL) return fail(reader, "a location refers to a function that it lacks");
        if (++line_count > MAX_INLINED_CALLS) return fail(reader, "a location has over 256 inlined calls");
        add_call(reader, &reader->functions.items[*function], library, fields[LOCATION_ADDRESS],
                 to_line(line_fields[LINE_NUMBER]));
    }
    if (line_count == 0) add_call_without_symbol(reader, library, fields[LOCATION_ADDRESS]);
    location.call_count = reader->calls.count - location.first_call;
    return add_id(reader, &reader->location_ids, fields[LOCATION_ID]) &&
           LIST_ADD(reader->reading, reader->locations, location);
}

// How many nanoseconds a unit has, or 0 if it is not one of time.
static int64_t measure_time_unit(const char *unit) {
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    int64_t scale = 1;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++, scale *= 1000) {
        if (strcmp(unit, units[i]) == 0) return scale;
    }
    return 0;
}

static void use_type_at(PprofReader *reader, int value, uint32_t type) {
    int64_t scale = measure_time_unit(reader->types.items[type].unit);
    reader->sources[value] = (ValueSource){type, scale > 0 ? scale : 1};
}

static bool use_type(PprofReader *reader, int value, const char *name) {
    for (uint32_t type = 0; type < reader->types.count; type++) {
        if (strcmp(reader->types.items[type].name, name) != 0) continue;
        use_type_at(reader, value, type);
        return true;
    }
    return false;
}

static ViewKind choose_values(PprofReader *reader, const char *shown_name) {
    bool has_live = use_type(reader, VALUE_LIVE_BYTES, "inuse_space");
    bool has_allocated = use_type(reader, VALUE_ALLOCATED_BYTES, "alloc_space");
    if (has_live || has_allocated) {
        use_type(reader, VALUE_LIVE_OBJECTS, "inuse_objects");
        use_type(reader, VALUE_ALLOCATED_OBJECTS, "alloc_objects");
        if (reader->is_peak) return VIEW_PEAK_HEAP;
        if (!has_live || !has_allocated) return has_live ? VIEW_LIVE_HEAP : VIEW_ALLOCATED_HEAP;
        bool shows_allocated = strncmp(shown_name, "alloc_", strlen("alloc_")) == 0;
        return reading_choose_kind(reader->reading, shows_allocated ? VIEW_ALLOCATED_HEAP : VIEW_LIVE_HEAP);
    }
    if (use_type(reader, VALUE_WAIT_NANOSECONDS, "delay")) {
        use_type(reader, VALUE_WAITS, "contentions");
        return VIEW_WAIT;
    }
    if (use_type(reader, VALUE_COROUTINES, "goroutine")) return VIEW_COROUTINES;

    // Other profilers have names of their own. As in pprof, the last type is the one to show unless another is named.
    uint32_t shown = reader->types.count - 1;
    for (uint32_t type = 0; type < reader->types.count; type++) {
        if (strcmp(reader->types.items[type].name, shown_name) == 0) shown = type;
    }
    const char *unit = reader->types.items[shown].unit;
    bool has_cpu = use_type(reader, VALUE_CPU_NANOSECONDS, "cpu");
    if (has_cpu || measure_time_unit(unit) > 0) {
        if (!has_cpu) use_type_at(reader, VALUE_CPU_NANOSECONDS, shown);
        if (!use_type(reader, VALUE_WALL_NANOSECONDS, "wall")) {
            reader->sources[VALUE_WALL_NANOSECONDS] = reader->sources[VALUE_CPU_NANOSECONDS];
        }
        if (!use_type(reader, VALUE_TICKS, "samples")) use_type(reader, VALUE_TICKS, "sample");
        return VIEW_CPU;
    }
    ViewKind kind = strcmp(unit, "bytes") == 0 ? VIEW_LIVE_HEAP : VIEW_SAMPLES;
    use_type_at(reader, view_kinds[kind].weight, shown);
    return kind;
}

static bool read_summary(PprofReader *reader) {
    uint64_t fields[PROFILE_DEFAULT_SAMPLE_TYPE + 1] = {0}, period_type[FIELD_ROOM] = {0};
    bool has_time = false;
    Message file = reader->file;
    for (MessageField field; message_read_field(&file, &field);) {
        if (field.number <= PROFILE_DEFAULT_SAMPLE_TYPE) fields[field.number] = field.value;
        if (field.number == PROFILE_PERIOD_TYPE) message_read_numbers(field.content, period_type, FIELD_ROOM);
        has_time = has_time || field.number == PROFILE_TIME;
    }
    // The format has no end mark. But only Tycho starts with a string, and it writes the time after its samples.
    bool is_from_tycho = reader->file.next[0] >> 3 == PROFILE_STRING &&
                         (reader->mappings.count == 0 ? reader->locations.count == 0
                                                      : strcmp(reader->mappings.items[0].path, "tycho") == 0);
    if (is_from_tycho && !has_time) return fail(reader, "it is cut short");
    if (reader->types.count == 0) return fail(reader, "it has no sample types");

    View *view = &reader->reading->profile->view;
    view->kind = choose_values(reader, find_string(reader, fields[PROFILE_DEFAULT_SAMPLE_TYPE]));
    int64_t scale = measure_time_unit(find_string(reader, period_type[TYPE_UNIT]));
    if (scale == 0) scale = view->kind == VIEW_CPU ? 0 : 1;
    if (scale > 0 && fields[PROFILE_PERIOD] <= (uint64_t)(LARGEST_VALUE / scale) && view->kind != VIEW_SAMPLES) {
        view->interval = (int64_t)fields[PROFILE_PERIOD] * scale;
    }
    if (view->kind == VIEW_SAMPLES) reader->reading->profile->sample_weight = 1;
    if (fields[PROFILE_TIME] <= 4 * LARGEST_VALUE) view->start_unix_nanoseconds = (int64_t)fields[PROFILE_TIME];
    if (fields[PROFILE_DURATION] <= LARGEST_VALUE) view->duration_nanoseconds = (int64_t)fields[PROFILE_DURATION];
    return is_sound(reader);
}

static bool read_stack(PprofReader *reader, Message ids) {
    for (uint64_t id = 0; message_read_varint(&ids, &id);) {
        const uint32_t *index = find_id(&reader->location_ids, id);
        if (index == NULL) return fail(reader, "a sample refers to a location that it lacks");
        Location location = reader->locations.items[*index];
        for (uint32_t i = 0; i < location.call_count; i++) {
            if (!LIST_ADD(reader->reading, reader->stack, location.first_call + i)) return false;
        }
    }
    return true;
}

static void read_label(PprofReader *reader, Message message, ViewCost *cost) {
    uint64_t fields[FIELD_ROOM];
    message_read_numbers(message, fields, FIELD_ROOM);
    const char *key = find_string(reader, fields[LABEL_KEY]), *text = find_string(reader, fields[LABEL_TEXT]);
    if (strcmp(key, "tag") == 0) cost->tag = text;
    if (strcmp(key, "memory") == 0) cost->memory = reading_find_memory(text);
}

// A CPU profile has the line of the leaf and, if it has addresses, of the Lua function that called a leaf in C.
static SumStack push_stack(const PprofReader *reader) {
    const Call *calls = reader->calls.items;
    const uint32_t *stack = reader->stack.items;
    bool is_cpu = reader->reading->profile->view.kind == VIEW_CPU;
    uint32_t innermost_lua = 0;
    for (; innermost_lua < reader->stack.count; innermost_lua++) {
        TychoFrameKind kind = calls[stack[innermost_lua]].kind;
        if (kind != TYCHO_FRAME_NATIVE && kind != TYCHO_FRAME_MACHINE) break;
    }
    SumStack result = SUM_EMPTY_STACK;
    for (uint32_t depth = reader->stack.count; depth-- > 0;) {
        const Call *call = &calls[stack[depth]];
        bool has_line = !is_cpu || !call->may_lack_line || depth == 0 || (depth == innermost_lua && call->has_address);
        result = view_sum_push(reader->reading->sum, result, (SumCall){call->frame, has_line ? call->line : 0, 0});
    }
    return result;
}

static bool read_sample(PprofReader *reader, Message message) {
    uint64_t values[MAX_SAMPLE_TYPES + 1] = {0};
    uint32_t value_count = 0;
    ViewCost cost = {0};
    reader->stack.count = 0;
    for (MessageField field; message_read_field(&message, &field);) {
        if (field.number == SAMPLE_LOCATIONS && !read_stack(reader, field.content)) return false;
        if (field.number == SAMPLE_LABEL) read_label(reader, field.content, &cost);
        for (uint64_t value = 0; field.number == SAMPLE_VALUES && message_read_varint(&field.content, &value);) {
            if (value_count <= MAX_SAMPLE_TYPES) values[value_count++] = value;
        }
    }
    if (value_count != reader->types.count) return fail(reader, "a sample has the wrong number of values");
    for (int i = 0; i < VALUE_COUNT; i++) {
        ValueSource source = reader->sources[i];
        if (source.scale == 0) continue;
        if (values[source.type] > INT64_MAX) {
            return input_fail(reader->reading->input,
                              "it has negative values, as a comparison does: give the two profiles instead");
        }
        if (values[source.type] > (uint64_t)(LARGEST_VALUE / source.scale)) return fail(reader, "a value is too large");
        cost.values[i] = (int64_t)values[source.type] * source.scale;
    }
    view_sum_add_cost(reader->reading->sum, push_stack(reader), &cost);
    return true;
}

static bool starts_with_a_field(const Input *input) {
    int number = *input->next >> 3, wire = *input->next & 7;
    bool has_bytes = number <= PROFILE_STRING || number == PROFILE_PERIOD_TYPE;
    return number >= PROFILE_SAMPLE_TYPE && number <= PROFILE_DEFAULT_SAMPLE_TYPE && wire == (has_bytes ? 2 : 0);
}

bool pprof_read(Reading *reading) {
    if (!starts_with_a_field(reading->input)) return reading_fail_unknown_format(reading);
    SinkMemory bytes = {0};
    PprofReader reader = {.reading = reading};
    bool is_read = input_take_rest(reading->input, &bytes);
    if (is_read) {
        const uint8_t *start = (const uint8_t *)bytes.bytes;
        reader.file = (Message){start, start + bytes.length, &reader.is_damaged};
        is_read = read_each(&reader, PROFILE_STRING, read_string) &&
                  read_each(&reader, PROFILE_SAMPLE_TYPE, read_sample_type) &&
                  read_each(&reader, PROFILE_COMMENT, read_comments) &&
                  read_each(&reader, PROFILE_MAPPING, read_mapping) &&
                  read_each(&reader, PROFILE_FUNCTION, read_function) &&
                  read_each(&reader, PROFILE_LOCATION, read_location) && read_summary(&reader) &&
                  read_each(&reader, PROFILE_SAMPLE, read_sample);
    }
    free((void *)reader.strings.items);
    free(reader.types.items);
    free(reader.mappings.items);
    free(reader.functions.items);
    free(reader.locations.items);
    free(reader.calls.items);
    free(reader.stack.items);
    address_map_clear(&reader.mapping_ids);
    address_map_clear(&reader.function_ids);
    address_map_clear(&reader.location_ids);
    free(bytes.bytes);
    return is_read;
}
