// See reading.h.
#include "cli/report/readers/reading.h"

#include "base/grow.h"

#include <string.h>

bool reading_fail_unknown_format(Reading *reading) {
    return input_fail(reading->input, "not a .cpuprofile, .heapprofile, .pprof, .folded or .heapsnapshot file");
}

const char *reading_keep_text(Reading *reading, const char *bytes, size_t length) {
    enum { SUBSTITUTE = 0x1A };
    if (length == 0) return "";
    uint32_t number = text_set_find(&reading->texts, bytes, length);
    if (number != NO_TEXT) return reading->texts.texts[number].bytes;
    char *copy = malloc(length);
    if (copy != NULL) {
        for (size_t i = 0; i < length; i++) copy[i] = (char)(bytes[i] == '\0' ? SUBSTITUTE : bytes[i]);
        number = text_set_add(&reading->texts, copy, length);
        free(copy);
    }
    if (number != NO_TEXT) return reading->texts.texts[number].bytes;
    input_fail_no_memory(reading->input);
    return "";
}

TychoFrameKind reading_kind_of_name(const char *name) {
    static const char unnamed[] = "(C function)";
    bool is_function = name[0] != '(' || strncmp(name, unnamed, strlen(unnamed)) == 0;
    return is_function || strcmp(name, "(anonymous)") == 0 ? TYCHO_FRAME_NATIVE : TYCHO_FRAME_SPECIAL;
}

TychoMemoryKind reading_find_memory(const char *name) {
    for (TychoMemoryKind memory = 0; memory <= TYCHO_MEMORY_EXTERNAL; memory++) {
        if (strcmp(name, view_memory_names[memory]) == 0) return memory;
    }
    return TYCHO_MEMORY_LUA;
}

ViewCost reading_cost_of_time(const TychoFrame *frame, int64_t ticks, int64_t nanoseconds) {
    ViewCost cost = {0};
    cost.values[VALUE_TICKS] = ticks;
    cost.values[VALUE_CPU_NANOSECONDS] = view_frame_is_idle(frame) ? 0 : nanoseconds;
    cost.values[VALUE_WALL_NANOSECONDS] = nanoseconds;
    return cost;
}

static bool is_live_or_allocated(ViewKind kind) {
    return kind == VIEW_LIVE_HEAP || kind == VIEW_ALLOCATED_HEAP;
}

ViewKind reading_choose_kind(const Reading *reading, ViewKind stored) {
    ViewKind wanted = reading->hints->wanted_kind;
    return is_live_or_allocated(stored) && is_live_or_allocated(wanted) ? wanted : stored;
}

// Shortens `*length` by a colon and its digits, and returns their value; or returns 0.
static int32_t take_number(const char *text, size_t *length) {
    enum { MAX_DIGITS = 9 };
    size_t start = *length;
    while (start > 0 && *length - start < MAX_DIGITS && text[start - 1] >= '0' && text[start - 1] <= '9') start--;
    if (start == 0 || text[start - 1] != ':') return 0;
    int32_t number = 0;
    for (size_t i = start; i < *length; i++) number = number * 10 + (text[i] - '0');
    if (number > 0) *length = start - 1;
    return number;
}

size_t reading_take_position(const char *text, size_t length, TychoFrame *frame) {
    int32_t last = take_number(text, &length), first = last > 0 ? take_number(text, &length) : 0;
    frame->shares_line = first > 0;
    frame->line = first > 0 ? first : last;
    frame->column = first > 0 ? last - 1 : 0;
    return length;
}

void *reading_grow(Reading *reading, void *items, uint32_t count, uint32_t *capacity, size_t item_bytes) {
    void *grown = grow_array(items, count, capacity, item_bytes);
    if (grown == NULL) input_fail_no_memory(reading->input);
    return grown;
}
