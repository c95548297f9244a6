// Reads folded stacks: "(main chunk) app.lua:1;update app.lua:12 340". See reading.h.
//
// The format has no unit. Tycho gives one, for all but CPU samples, in a first line that counts for nothing:
// "(tycho kind=live unit=bytes interval=524288) 0".
#include "base/paths.h"
#include "cli/report/readers/reading.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_INTERVAL_NANOSECONDS = 1000000 };

// At that rate, samples would have taken a quarter of an hour in all, or a quarter of a minute in every stack.
enum { MOST_LIKELY_SAMPLES = 1000000, MOST_LIKELY_FEWEST_SAMPLES = 16000 };

// Past this many, a label's spaces are not tried as the start of its path.
enum { MOST_TRIED_SPACES = 32 };

typedef struct CountedStack {
    uint32_t end; // of its calls, which start where the last stack's end
    int64_t count;
} CountedStack;

typedef struct FoldedReader {
    Reading *reading;
    SinkMemory line;
    uint64_t line_number;
    TextSet labels;
    TextSet sure_paths;       // of the labels that can be divided in only one way
    LIST_OF(SumFrame) frames; // by label
    LIST_OF(uint32_t) calls;  // the labels of all the stacks
    LIST_OF(CountedStack) stacks;
    ViewKind stated_kind;
    uint32_t two_count_lines;
    int64_t total;
    int64_t smallest_count;
} FoldedReader;

static bool read_line(FoldedReader *reader) {
    Input *input = reader->reading->input;
    reader->line.length = 0;
    reader->line_number++;
    if (input_peek(input) == INPUT_END) return false;
    do {
        const char *start = (const char *)input->next;
        size_t length = strcspn(start, "\r\n");
        if (sink_append_to_memory(&reader->line, start, length) != 0) return input_fail_no_memory(input);
        input->next += length;
    } while (input->next == input->end && input_refill(input));
    int ending = input_peek(input);
    if (ending == '\0') return input_fail(input, "damaged: line %" PRIu64 " has a zero byte", reader->line_number);
    if (ending != INPUT_END) input->next++;
    if (ending == '\r' && input_peek(input) == '\n') input->next++;
    return !input_has_failed(input);
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static size_t trim_end(const char *text, size_t length) {
    while (length > 0 && is_blank(text[length - 1])) length--;
    return length;
}

// Where the digits start that end the text and follow a blank; or 0.
static size_t find_count(const char *text, size_t length) {
    size_t start = length;
    while (start > 0 && text[start - 1] >= '0' && text[start - 1] <= '9') start--;
    return start > 0 && start < length && is_blank(text[start - 1]) ? start : 0;
}

// A label without its line and its mark: a name and, if `frame.line` is not 0, perhaps a space and a path.
typedef struct Label {
    const char *text;
    size_t length;
    size_t whole_length; // with the line
    TychoFrame frame;
} Label;

static Label parse_label(const StoredText *stored) {
    static const char machine_mark[] = " [native]";
    size_t length = stored->length, mark_length = strlen(machine_mark);
    bool is_machine = length > mark_length && strcmp(stored->bytes + length - mark_length, machine_mark) == 0;
    Label label = {.text = stored->bytes,
                   .whole_length = is_machine ? length - mark_length : length,
                   .frame.kind = is_machine ? TYCHO_FRAME_MACHINE : TYCHO_FRAME_LUA};
    label.length = reading_take_position(label.text, label.whole_length, &label.frame);
    return label;
}

// Returns the label's length if there is none.
static size_t find_space(const Label *label, size_t from) {
    while (from < label->length && label->text[from] != ' ') from++;
    return from < label->length ? from : label->length;
}

// Where a name ends that leaves no doubt, as "(main chunk)" and `get("/a b") callback` do; or 0.
static size_t measure_sure_name(const Label *label) {
    static const char callback[] = ") callback ";
    for (size_t end = strlen(callback); end <= label->length; end++) {
        if (memcmp(label->text + end - strlen(callback), callback, strlen(callback)) == 0) return end - 1;
    }
    const char *bracket = label->text[0] == '(' ? memchr(label->text, ')', label->length) : NULL;
    size_t space = find_space(label, bracket != NULL ? (size_t)(bracket - label->text) : 0);
    return bracket != NULL || find_space(label, space + 1) == label->length ? space : 0;
}

// Names have spaces, as in `routes["GET /"] = function` and in C++, and so do paths. So it looks for a path that
// another label has, and then for the last that is absolute.
static size_t measure_name(const FoldedReader *reader, const Label *label) {
    bool is_machine = label->frame.kind == TYCHO_FRAME_MACHINE;
    size_t name_end = is_machine ? 0 : measure_sure_name(label);
    if (name_end > 0) return name_end;
    name_end = find_space(label, 0);
    for (size_t space = name_end, tried = 0; space < label->length; space = find_space(label, space + 1), tried++) {
        const char *path = label->text + space + 1;
        if (tried < MOST_TRIED_SPACES &&
            text_set_find(&reader->sure_paths, path, label->length - space - 1) != NO_TEXT) {
            return space;
        }
        if (strncmp(path, "[string \"", strlen("[string \"")) == 0) return space;
        if (is_machine || path_is_full(path)) name_end = space;
    }
    return name_end;
}

static bool has_path(const Label *label, size_t name_end) {
    return label->frame.line > 0 && name_end > 0 && name_end + 1 < label->length;
}

static SumFrame add_frame(FoldedReader *reader, const Label *label) {
    Reading *reading = reader->reading;
    TychoFrame frame = label->frame;
    size_t name_end = measure_name(reader, label);
    if (has_path(label, name_end)) {
        frame.name = reading_keep_text(reading, label->text, name_end);
        frame.url = reading_keep_text(reading, label->text + name_end + 1, label->length - name_end - 1);
    } else {
        const char *name =
            label->whole_length > 0 ? reading_keep_text(reading, label->text, label->whole_length) : "(anonymous)";
        bool is_machine = frame.kind == TYCHO_FRAME_MACHINE;
        frame = (TychoFrame){.kind = is_machine ? frame.kind : reading_kind_of_name(name), .name = name, .url = ""};
    }
    return view_sum_add_frame(reading->sum, &frame);
}

static bool add_frames(FoldedReader *reader) {
    Reading *reading = reader->reading;
    for (uint32_t i = 0; i < reader->labels.count; i++) {
        Label label = parse_label(&reader->labels.texts[i]);
        size_t name_end = label.frame.kind == TYCHO_FRAME_LUA ? measure_sure_name(&label) : 0;
        if (has_path(&label, name_end) &&
            text_set_add(&reader->sure_paths, label.text + name_end + 1, label.length - name_end - 1) == NO_TEXT) {
            return input_fail_no_memory(reading->input);
        }
    }
    for (uint32_t i = 0; i < reader->labels.count; i++) {
        Label label = parse_label(&reader->labels.texts[i]);
        if (!LIST_ADD(reading, reader->frames, add_frame(reader, &label))) return false;
    }
    return !input_has_failed(reading->input);
}

// `text` ends in a zero.
static bool add_stack(FoldedReader *reader, const char *text, int64_t count) {
    for (bool has_more = strcmp(text, "(root)") != 0; has_more;) {
        size_t length = strcspn(text, ";");
        uint32_t label = text_set_add(&reader->labels, text, length);
        if (label == NO_TEXT) return input_fail_no_memory(reader->reading->input);
        if (!LIST_ADD(reader->reading, reader->calls, label)) return false;
        has_more = text[length] != '\0';
        text += length + has_more;
    }
    reader->total += count;
    if (reader->smallest_count == 0 || count < reader->smallest_count) reader->smallest_count = count;
    return LIST_ADD(reader->reading, reader->stacks, (CountedStack){reader->calls.count, count});
}

// Files that were joined with `cat` have several.
static bool read_heading(FoldedReader *reader, const char *text) {
    Input *input = reader->reading->input;
    const char *name = strchr(text, '=') + 1, *interval = strstr(text, " interval=");
    ViewKind kind = saved_profile_find_kind(name, strcspn(name, " )"));
    if (kind == NO_KIND) return input_fail(input, "line %" PRIu64 " names an unknown kind", reader->line_number);
    if (reader->stated_kind != NO_KIND && reader->stated_kind != kind) {
        return input_fail(input, "line %" PRIu64 " starts a profile of another kind", reader->line_number);
    }
    reader->stated_kind = kind;
    int64_t value = interval != NULL ? strtoll(strchr(interval, '=') + 1, NULL, 10) : 0;
    reader->reading->profile->view.interval = value > 0 && value <= LARGEST_VALUE ? value : 0;
    return true;
}

static bool take_line(FoldedReader *reader) {
    Input *input = reader->reading->input;
    char *text = reader->line.bytes;
    size_t length = trim_end(text, reader->line.length);
    if (length == 0) return true;
    text[length] = '\0';
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) text += 3;
    text += strspn(text, " \t");
    if (text[0] == '\0' || (text[0] == '#' && is_blank(text[1]))) return true;

    length = strlen(text);
    size_t count_start = find_count(text, length);
    if (count_start == 0 && reader->stacks.count == 0 && strstr(input->name, ".folded") == NULL) {
        return reading_fail_unknown_format(reader->reading);
    }
    if (count_start == 0) {
        return input_fail(input, "damaged: line %" PRIu64 " does not end in a space and a whole number",
                          reader->line_number);
    }
    int64_t count = strtoll(text + count_start, NULL, 10);
    if (count > LARGEST_VALUE - reader->total) {
        return input_fail(input, "damaged: the count on line %" PRIu64 " is too large", reader->line_number);
    }
    length = trim_end(text, count_start);
    text[length] = '\0';
    if (count == 0) return strncmp(text, "(tycho kind=", strlen("(tycho kind=")) != 0 || read_heading(reader, text);
    reader->two_count_lines += find_count(text, length) != 0;
    return add_stack(reader, text, count);
}

static bool looks_like_bytes(const FoldedReader *reader) {
    return reader->total > MOST_LIKELY_SAMPLES || reader->smallest_count > MOST_LIKELY_FEWEST_SAMPLES;
}

static ViewKind choose_kind(const FoldedReader *reader) {
    const ReadingHints *hints = reader->reading->hints;
    if (reader->stated_kind != NO_KIND) return reader->stated_kind;
    if (hints->wanted_kind != NO_KIND) return hints->wanted_kind;
    if (hints->others_kind == NO_KIND || hints->others_kind == VIEW_SAMPLES) return VIEW_SAMPLES;
    if (reader->total == 0) return hints->others_kind;
    bool fits =
        looks_like_bytes(reader) ? view_kinds[hints->others_kind].unit == UNIT_BYTES : hints->others_kind == VIEW_CPU;
    reader->reading->profile->has_assumed_kind = fits;
    return fits ? hints->others_kind : VIEW_SAMPLES;
}

static bool add_costs(FoldedReader *reader) {
    Reading *reading = reader->reading;
    SavedProfile *profile = reading->profile;
    ViewKind kind = profile->view.kind = choose_kind(reader);
    profile->lacks_cpu_time = kind == VIEW_CPU;
    int64_t scale = kind == VIEW_WAIT ? 1000 : 1;
    if (kind == VIEW_CPU) scale = profile->view.interval > 0 ? profile->view.interval : reading->hints->sample_weight;
    if (scale == 0) {
        scale = USUAL_INTERVAL_NANOSECONDS;
        profile->doubt = "each taken as 1 ms, since the file does not say";
    }
    if (reader->total > LARGEST_VALUE / scale) return input_fail(reading->input, "damaged: its counts are too large");
    // No sample weighs more than the lightest stack.
    bool has_bytes = view_is_heap(&profile->view) || (kind == VIEW_SAMPLES && looks_like_bytes(reader));
    if (has_bytes && kind == VIEW_SAMPLES) profile->doubt = "the counts have no unit, and may be bytes: see --kind";
    profile->sample_weight = has_bytes ? reader->smallest_count : kind == VIEW_SAMPLES;

    for (uint32_t i = 0, call = 0; i < reader->stacks.count; i++) {
        const CountedStack *counted = &reader->stacks.items[i];
        SumStack stack = SUM_EMPTY_STACK;
        TychoFrame leaf = {.kind = TYCHO_FRAME_SPECIAL, .name = ""};
        for (; call < counted->end; call++) {
            uint32_t label = reader->calls.items[call];
            stack = view_sum_push(reading->sum, stack, (SumCall){.frame = reader->frames.items[label]});
            leaf.name = reader->labels.texts[label].bytes;
        }
        ViewCost cost = {0};
        if (kind == VIEW_CPU) {
            cost.values[VALUE_TICKS] = counted->count;
            cost.values[VALUE_CPU_NANOSECONDS] = view_frame_is_idle(&leaf) ? 0 : counted->count * scale;
        }
        cost.values[view_kinds[kind].weight] = counted->count * scale;
        view_sum_add_cost(reading->sum, stack, &cost);
    }
    return true;
}

bool folded_read(Reading *reading) {
    FoldedReader reader = {.reading = reading, .stated_kind = NO_KIND};
    while (read_line(&reader) && take_line(&reader)) continue;
    if (reader.stacks.count > 1 && reader.two_count_lines == reader.stacks.count) {
        input_fail(reading->input, "its lines have two counts, as a comparison's do: give the two profiles instead");
    }
    bool is_read = !input_has_failed(reading->input) && add_frames(&reader) && add_costs(&reader);
    free(reader.line.bytes);
    text_set_clear(&reader.labels);
    text_set_clear(&reader.sure_paths);
    free(reader.frames.items);
    free(reader.calls.items);
    free(reader.stacks.items);
    return is_read;
}
