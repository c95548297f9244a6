// See ranges.h.
#include "profiler/coverage/ranges.h"

#include "base/grow.h"
#include "profiler/output/utf16.h"

#include <errno.h>
#include <string.h>

typedef struct LineStart {
    size_t byte;
    size_t unit;
} LineStart;

typedef struct Text {
    char *bytes;
    LineStart *starts; // of each line, and then the end of the text
    uint32_t line_count;
} Text;

typedef struct Range {
    size_t start;
    size_t end;
} Range;

typedef struct Item Item;
struct Item {
    const LoadedFunction *loaded;
    const CoveredFunction *function;
    Range range;
    Item *parent;
    Item *next_outside; // the first later one that it does not hold
};

typedef struct Writer {
    Json *json;
    FrameTable *frames;
    const CoverageReading *earlier;
    const CoverageReading *later;
    RangeRequest request;
    Text text;
} Writer;

// ---- Places in the text ----

static bool is_line_break(char byte) {
    return byte == '\n' || byte == '\r';
}

// Lines end as they do for the compiler. Returns false if there is no memory.
static bool index_lines(Text *text, size_t length) {
    uint32_t capacity = 0;
    for (LineStart next = {0};; text->line_count++) {
        LineStart *starts = grow_array(text->starts, text->line_count, &capacity, sizeof next);
        if (starts == NULL) return false;
        text->starts = starts;
        starts[text->line_count] = next;
        if (next.byte == length) return true;
        size_t end = next.byte;
        while (end < length && !is_line_break(text->bytes[end])) end++;
        if (end < length)
            end += is_line_break(text->bytes[end + 1]) && text->bytes[end + 1] != text->bytes[end] ? 2 : 1;
        next = (LineStart){end, next.unit + text_count_utf16(text->bytes + next.byte, end - next.byte)};
    }
}

static size_t count_bytes(const Text *text, int32_t line) {
    if (line < 1 || (uint32_t)line > text->line_count) return 0;
    size_t start = text->starts[line - 1].byte, end = text->starts[line].byte;
    while (end > start && is_line_break(text->bytes[end - 1])) end--;
    return end - start;
}

// The text may have been edited since it was loaded, so a place may lie beyond its line or beyond the end.
static size_t find_offset(const Text *text, int32_t line, size_t column) {
    if (line < 1) return 0;
    if ((uint32_t)line > text->line_count) return text->starts[text->line_count].unit;
    LineStart start = text->starts[line - 1], next = text->starts[line];
    if (column > count_bytes(text, line)) column = count_bytes(text, line);
    bool is_ascii = next.byte - start.byte == next.unit - start.unit;
    return start.unit + (is_ascii ? column : text_count_utf16(text->bytes + start.byte, column));
}

// The code keeps only the line on which a function ends, so this takes the last `end` there.
static size_t find_end(const Text *text, int32_t line) {
    for (size_t column = count_bytes(text, line); column >= strlen("end"); column--) {
        const char *word = text->bytes + text->starts[line - 1].byte + column - strlen("end");
        if (memcmp(word, "end", strlen("end")) == 0) return find_offset(text, line, column);
    }
    return find_offset(text, line, SIZE_MAX);
}

// The items are in the order of their starts. One that would overlap a later one ends where that starts.
static void place_items(const Text *text, Item *first, Item *last) {
    Item *open = NULL;
    for (Item *item = first; item < last; item++) {
        const CoveredFunction *function = item->function;
        Range range = {0, text->starts[text->line_count].unit};
        if (function->first_line > 0) {
            range.start = find_offset(text, function->first_line, (size_t)function->column);
            range.end = find_end(text, function->last_line);
            if (range.end < range.start) range.end = range.start;
        }
        for (; open != NULL && open->range.end < range.end; open = open->parent) {
            if (open->range.end > range.start) open->range.end = range.start;
            open->next_outside = item;
        }
        *item = (Item){item->loaded, function, range, .parent = open, .next_outside = last};
        open = item;
    }
}

// ---- Counts ----

// Position 0 is the calls, and the lines follow.
static uint64_t find_count(const Writer *writer, const CoveredFunction *function, uint32_t position) {
    size_t index = function->first_count + position;
    uint64_t before = index < writer->earlier->count_count ? writer->earlier->counts[index] : 0;
    uint64_t now = writer->later->counts[index];
    return now <= before ? 0 : writer->request.has_counts ? now - before : 1;
}

static bool has_run(const Writer *writer, const CoveredFunction *function) {
    for (uint32_t position = 0; position <= function->line_count; position++) {
        if (find_count(writer, function, position) > 0) return true;
    }
    return false;
}

// ---- Writing ----

static void write_range(Json *json, Range range, uint64_t count) {
    json_begin_object(json);
    json_unsigned(json_key(json, "startOffset"), range.start);
    json_unsigned(json_key(json, "endOffset"), range.end);
    json_unsigned(json_key(json, "count"), count);
    json_end_object(json);
}

// Cuts off what lies outside `item`, and any function inside it of which the range has only a part. `*inner` moves
// through those functions, so ranges must come in rising order.
static Range fit_range(const Item *item, const Item **inner, Range range) {
    if (range.start < item->range.start) range.start = item->range.start;
    if (range.end > item->range.end) range.end = item->range.end;
    for (; *inner < item->next_outside && (*inner)->range.start < range.end; *inner = (*inner)->next_outside) {
        Range other = (*inner)->range;
        if (other.end > range.end) return (Range){range.start, other.start};
        if (other.start < range.start && other.end > range.start) range.start = other.end;
    }
    return range;
}

// Lines in a row with one count are one range, which also takes in the comments between them.
static void write_lines(const Writer *writer, const Item *item, uint64_t function_count) {
    const CoveredFunction *function = item->function;
    const Item *inner = item + 1;
    for (uint32_t first = 0, next = 0; first < function->line_count; first = next) {
        uint64_t count = find_count(writer, function, 1 + first);
        while (next < function->line_count && find_count(writer, function, 1 + next) == count) next++;
        if (count == function_count) continue;
        Range range = fit_range(item, &inner,
                                (Range){find_offset(&writer->text, function->lines[first], 0),
                                        find_offset(&writer->text, function->lines[next - 1], SIZE_MAX)});
        if (range.start < range.end) write_range(writer->json, range, count);
    }
}

static void begin_function(const Writer *writer, const char *name, Range range, uint64_t count) {
    json_begin_object(writer->json);
    json_string(json_key(writer->json, "functionName"), name);
    json_boolean(json_key(writer->json, "isBlockCoverage"), writer->request.has_lines);
    json_begin_array(json_key(writer->json, "ranges"));
    write_range(writer->json, range, count);
}

static void end_function(const Writer *writer) {
    json_end_array(writer->json);
    json_end_object(writer->json);
}

static void write_function(const Writer *writer, const Item *item) {
    // A function that was called earlier, such as the program's main loop, is in use too.
    uint64_t count =
        writer->request.has_counts ? find_count(writer, item->function, 0) : has_run(writer, item->function);
    begin_function(writer, item->function->name, item->range, count);
    if (writer->request.has_lines) write_lines(writer, item, count);
    end_function(writer);
}

static void write_script(const Writer *writer, Item *first, Item *last) {
    Json *json = writer->json;
    char id[16];
    snprintf(id, sizeof id, "%u", first->function->script);
    json_begin_object(json);
    json_string(json_key(json, "scriptId"), id);
    json_string(json_key(json, "url"), frame_table_script_url(writer->frames, first->function->script));
    json_begin_array(json_key(json, "functions"));
    // The main chunk may have been collected before the counting began.
    if (first->function->first_line > 0) {
        begin_function(writer, "", (Range){0, writer->text.starts[writer->text.line_count].unit}, 0);
        end_function(writer);
    }
    place_items(&writer->text, first, last);
    for (const Item *item = first; item < last; item++) write_function(writer, item);
    json_end_array(json);
    json_end_object(json);
}

// Of a script that was loaded with several texts, only the latest is shown. Returns the new end of its items.
static Item *keep_latest_version(Item *first, Item *last) {
    const LoadedFunction *latest = first->loaded;
    for (const Item *item = first; item < last; item++) {
        if (item->loaded->latest_load > latest->latest_load) latest = item->loaded;
    }
    Item *end = first;
    for (const Item *item = first; item < last; item++) {
        if (item->function->version == latest->function->version) *end++ = *item;
    }
    return end;
}

static void write_script_if_changed(Writer *writer, Item *first, Item *last) {
    bool has_changed = false;
    for (const Item *item = first; item < last && !has_changed; item++) {
        has_changed = item->loaded >= writer->later->functions + writer->request.first_new_function ||
                      has_run(writer, item->function);
    }
    if (!has_changed) return;
    size_t length = 0;
    errno = 0;
    writer->text = (Text){.bytes = frame_table_copy_source(writer->frames, first->function->script, &length)};
    if (writer->text.bytes != NULL && index_lines(&writer->text, length)) {
        write_script(writer, first, last);
    } else if (errno == ENOMEM) {
        sink_fail(writer->json->sink, ENOMEM);
    }
    free(writer->text.bytes);
    free(writer->text.starts);
}

static int compare_items(const void *left_item, const void *right_item) {
    const CoveredFunction *left = ((const Item *)left_item)->function, *right = ((const Item *)right_item)->function;
    if (left->script != right->script) return left->script < right->script ? -1 : 1;
    if (left->first_line != right->first_line) return left->first_line < right->first_line ? -1 : 1;
    return (left->column > right->column) - (left->column < right->column);
}

void coverage_write_ranges(Json *json, FrameTable *frames, const CoverageReading *earlier, const CoverageReading *later,
                           RangeRequest request) {
    Item *items = malloc((later->function_count + 1) * sizeof *items);
    if (items == NULL) {
        sink_fail(json->sink, ENOMEM);
        return;
    }
    for (uint32_t index = 0; index < later->function_count; index++)
        items[index] = (Item){.loaded = &later->functions[index], .function = later->functions[index].function};
    qsort(items, later->function_count, sizeof *items, compare_items);
    Writer writer = {.json = json, .frames = frames, .earlier = earlier, .later = later, .request = request};
    json_begin_array(json);
    for (Item *first = items, *last = items, *end = items + later->function_count; first < end; first = last) {
        while (last < end && last->function->script == first->function->script) last++;
        write_script_if_changed(&writer, first, keep_latest_version(first, last));
    }
    json_end_array(json);
    free(items);
}
