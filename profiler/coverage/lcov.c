// See lcov.h.
#include "profiler/coverage/lcov.h"

#include "base/grow.h"
#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

#define TEST_NAME "TN:tycho_"

enum { MAX_NAME_BYTES = 200 };

// Entries for the same line, or for a function of the same name, add up.
typedef struct LcovEntry {
    const char *name; // in `texts`; NULL for a line
    int32_t line;
    uint64_t count;
} LcovEntry;

typedef struct Span {
    const char *start;
    const char *end;
} Span;

// ---- Adding ----

static const char *keep_text(Lcov *lcov, Span text) {
    uint32_t number = text_set_add(&lcov->texts, text.start, (size_t)(text.end - text.start));
    if (number == NO_TEXT) lcov->is_out_of_memory = true;
    return number != NO_TEXT ? lcov->texts.texts[number].bytes : NULL;
}

// Returns NULL if there is no memory. It may move the other records.
static LcovRecord *open_record(Lcov *lcov, Span path_text, uint64_t version) {
    const char *path = keep_text(lcov, path_text);
    if (path == NULL) return NULL;
    uintptr_t key = hash_fnv(version, (const char *)&path, sizeof path) | 1;
    const uint32_t *known = address_map_find(&lcov->record_numbers, key);
    if (known != NULL) return &lcov->records[*known];
    LcovRecord *records = grow_array(lcov->records, lcov->record_count, &lcov->record_capacity, sizeof *records);
    if (records != NULL) lcov->records = records;
    if (records == NULL || !address_map_put(&lcov->record_numbers, key, lcov->record_count)) {
        lcov->is_out_of_memory = true;
        return NULL;
    }
    records[lcov->record_count] = (LcovRecord){.path = path, .version = version};
    return &records[lcov->record_count++];
}

static void add_entry(Lcov *lcov, LcovRecord *record, LcovEntry entry) {
    LcovEntry *entries = grow_array(record->entries, record->entry_count, &record->entry_capacity, sizeof entry);
    if (entries == NULL) {
        lcov->is_out_of_memory = true;
        return;
    }
    record->entries = entries;
    entries[record->entry_count++] = entry;
}

// The format knows a function by its name alone, which ends at a comma.
static const char *name_function(Lcov *lcov, const CoveredFunction *function) {
    char name[MAX_NAME_BYTES + 32];
    bool has_name = function->name != NULL && function->name[0] != '\0';
    int length = snprintf(name, MAX_NAME_BYTES + 1, "%s", has_name ? function->name : "(anonymous)");
    bool needs_line = !has_name || function->has_namesake || length > MAX_NAME_BYTES;
    char *end = name;
    for (; *end != '\0'; end++) {
        if (*end != ',' && (uint8_t)*end >= ' ') continue;
        *end = '_';
        needs_line = true;
    }
    if (needs_line) end += snprintf(end, (size_t)(name + sizeof name - end), "@%d", function->first_line);
    if (function->shares_line) end += snprintf(end, (size_t)(name + sizeof name - end), ":%d", function->column + 1);
    return keep_text(lcov, (Span){name, end});
}

void lcov_add(Lcov *lcov, const CoverageReading *reading) {
    for (uint32_t index = 0; index < reading->function_count; index++) {
        const CoveredFunction *function = reading->functions[index].function;
        const char *path = function->path;
        if (path == NULL || strpbrk(path, "\r\n") != NULL) continue;
        LcovRecord *record = open_record(lcov, (Span){path, path + strlen(path)}, function->version);
        if (record == NULL) return;
        record->has_new_counts = true;
        const uint64_t *counts = reading->counts + function->first_count;
        if (function->first_line > 0)
            add_entry(lcov, record, (LcovEntry){name_function(lcov, function), function->first_line, counts[0]});
        for (uint32_t line = 0; line < function->line_count; line++)
            add_entry(lcov, record, (LcovEntry){NULL, function->lines[line], counts[1 + line]});
    }
}

// ---- Reading ----

static Span take_line(Span *text) {
    const char *end = memchr(text->start, '\n', (size_t)(text->end - text->start));
    Span line = {text->start, end != NULL ? end : text->end};
    text->start = end != NULL ? end + 1 : text->end;
    if (line.end > line.start && line.end[-1] == '\r') line.end--;
    return line;
}

static bool take_prefix(Span *text, const char *prefix) {
    size_t length = strlen(prefix);
    if ((size_t)(text->end - text->start) < length || memcmp(text->start, prefix, length) != 0) return false;
    text->start += length;
    return true;
}

static bool take_number(Span *text, uint64_t limit, uint64_t *out) {
    const char *first = text->start;
    for (*out = 0; text->start < text->end && *text->start >= '0' && *text->start <= '9'; text->start++) {
        uint64_t digit = (uint64_t)(*text->start - '0');
        if (*out > (limit - digit) / 10) return false;
        *out = *out * 10 + digit;
    }
    return text->start > first;
}

static bool is_empty(Span text) {
    return text.start == text.end;
}

static bool is_end_of_record(Span line) {
    return take_prefix(&line, "end_of_record") && is_empty(line);
}

static bool is_plain(Span text, const char *forbidden) {
    for (const char *byte = text.start; byte < text.end; byte++) {
        if (strchr(forbidden, *byte) != NULL) return false; // which finds a zero too
    }
    return !is_empty(text);
}

// Returns false unless lcov_write could have written the line. With a NULL `record`, it only checks that.
static bool read_entry(Lcov *lcov, LcovRecord *record, Span text) {
    uint64_t line = 0, count = 0;
    if (take_prefix(&text, "FNF:") || take_prefix(&text, "FNH:") || take_prefix(&text, "LF:") ||
        take_prefix(&text, "LH:"))
        return true;
    if (take_prefix(&text, "DA:")) {
        bool is_good = take_number(&text, INT32_MAX, &line) && take_prefix(&text, ",") &&
                       take_number(&text, UINT64_MAX, &count) && is_empty(text);
        if (is_good && record != NULL) add_entry(lcov, record, (LcovEntry){NULL, (int32_t)line, count});
        return is_good;
    }
    bool has_number = take_prefix(&text, "FN:") ? take_number(&text, INT32_MAX, &line)
                                                : take_prefix(&text, "FNDA:") && take_number(&text, UINT64_MAX, &count);
    bool is_good = has_number && take_prefix(&text, ",") && is_plain(text, ",\r");
    if (is_good && record != NULL) add_entry(lcov, record, (LcovEntry){keep_text(lcov, text), (int32_t)line, count});
    return is_good;
}

// `text` is a whole record. Returns false, having added nothing, unless it is Tycho's.
static bool read_own_record(Lcov *lcov, Span text) {
    Span name = take_line(&text), path = take_line(&text);
    uint64_t version = 0;
    if (!take_prefix(&name, TEST_NAME) || !take_number(&name, UINT64_MAX, &version) || !is_empty(name) ||
        !take_prefix(&path, "SF:") || !is_plain(path, "\r"))
        return false;
    for (Span rest = text, line; !is_end_of_record(line = take_line(&rest));) {
        if (!read_entry(lcov, NULL, line)) return false;
    }
    LcovRecord *record = open_record(lcov, path, version);
    for (Span line; !is_end_of_record(line = take_line(&text));) read_entry(lcov, record, line);
    return true;
}

static void keep_other_record(Lcov *lcov, Span text) {
    if (sink_append_to_memory(&lcov->others, text.start, (size_t)(text.end - text.start)) != 0 ||
        (text.end[-1] != '\n' && sink_append_to_memory(&lcov->others, "\n", 1) != 0))
        lcov->is_out_of_memory = true;
}

static bool has_keyword(Span line) {
    const char *first = line.start;
    while (line.start < line.end && *line.start >= 'A' && *line.start <= 'Z') line.start++;
    return line.start > first && take_prefix(&line, ":");
}

static bool is_blank(Span line) {
    while (take_prefix(&line, " ") || take_prefix(&line, "\t")) continue;
    return is_empty(line);
}

// A test's name with no record after it is what lcov writes when it has found nothing.
bool lcov_read(Lcov *lcov, const char *text, size_t length) {
    const char *record_start = text;
    bool has_source = false, has_data = false;
    for (Span rest = {text, text + length}; !is_empty(rest);) {
        Span line = take_line(&rest);
        if (is_blank(line) || *line.start == '#') {
            if (line.start != record_start) continue;
            if (!is_blank(line)) keep_other_record(lcov, (Span){record_start, rest.start});
            record_start = rest.start;
        } else if (is_end_of_record(line) && has_source) {
            Span record = {record_start, rest.start};
            if (!read_own_record(lcov, record)) keep_other_record(lcov, record);
            record_start = rest.start;
            has_source = has_data = false;
        } else if (!has_keyword(line)) {
            return false;
        } else if (!take_prefix(&line, "TN:") || !(is_empty(line) || is_plain(line, "\r"))) {
            has_data = true;
            has_source |= take_prefix(&line, "SF:");
        }
    }
    return !has_data;
}

// ---- Writing ----

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

// Functions come first.
static int compare_identities(const void *left_item, const void *right_item) {
    const LcovEntry *left = left_item, *right = right_item;
    if (left->name != NULL && right->name != NULL) return strcmp(left->name, right->name);
    return left->name != right->name ? COMPARE(left->name == NULL, right->name == NULL)
                                     : COMPARE(left->line, right->line);
}

static int compare_places(const void *left_item, const void *right_item) {
    const LcovEntry *left = left_item, *right = right_item;
    return left->line != right->line ? COMPARE(left->line, right->line) : compare_identities(left, right);
}

static int compare_records(const void *left_item, const void *right_item) {
    const LcovRecord *left = left_item, *right = right_item;
    return left->path != right->path ? strcmp(left->path, right->path) : COMPARE(left->version, right->version);
}

// Returns how many of the entries are functions.
static uint32_t add_up(LcovRecord *record) {
    LcovEntry *entries = record->entries;
    qsort(entries, record->entry_count, sizeof *entries, compare_identities);
    uint32_t count = 0, function_count = 0;
    for (uint32_t index = 0; index < record->entry_count; index++) {
        LcovEntry entry = entries[index];
        if (count == 0 || compare_identities(&entries[count - 1], &entry) != 0) {
            entries[count++] = entry;
            function_count += entry.name != NULL;
            continue;
        }
        LcovEntry *sum = &entries[count - 1];
        sum->count = entry.count < UINT64_MAX - sum->count ? sum->count + entry.count : UINT64_MAX;
        if (entry.line > sum->line) sum->line = entry.line;
    }
    record->entry_count = count;
    qsort(entries, function_count, sizeof *entries, compare_places);
    return function_count;
}

static void write_record(Sink *sink, LcovRecord *record) {
    uint32_t function_count = add_up(record), hit_count = 0;
    const LcovEntry *functions = record->entries, *lines = functions + function_count;
    sink_format(sink, TEST_NAME "%" PRIu64 "\nSF:", record->version);
    sink_text(sink, record->path);
    sink_byte(sink, '\n');
    for (const LcovEntry *entry = functions; entry < lines; entry++)
        sink_format(sink, "FN:%d,%s\n", entry->line, entry->name);
    for (const LcovEntry *entry = functions; entry < lines; entry++) {
        sink_format(sink, "FNDA:%" PRIu64 ",%s\n", entry->count, entry->name);
        hit_count += entry->count > 0;
    }
    sink_format(sink, "FNF:%u\nFNH:%u\n", function_count, hit_count);
    hit_count = 0;
    for (const LcovEntry *entry = lines; entry < record->entries + record->entry_count; entry++) {
        sink_format(sink, "DA:%d,%" PRIu64 "\n", entry->line, entry->count);
        hit_count += entry->count > 0;
    }
    sink_format(sink, "LF:%u\nLH:%u\nend_of_record\n", record->entry_count - function_count, hit_count);
}

// The others' come first, since a record without a test name takes that of the one before it.
void lcov_write(Sink *sink, Lcov *lcov) {
    if (lcov->others.length > 0) sink_write(sink, lcov->others.bytes, lcov->others.length);
    if (lcov->record_count > 0) qsort(lcov->records, lcov->record_count, sizeof *lcov->records, compare_records);
    for (uint32_t index = 0; index < lcov->record_count; index++) {
        LcovRecord *record = &lcov->records[index];
        if (!record->is_left_out && record->entry_count > 0) write_record(sink, record);
    }
}

void lcov_release(Lcov *lcov) {
    for (uint32_t index = 0; index < lcov->record_count; index++) free(lcov->records[index].entries);
    free(lcov->records);
    free(lcov->others.bytes);
    address_map_clear(&lcov->record_numbers);
    text_set_clear(&lcov->texts);
    *lcov = (Lcov){0};
}
