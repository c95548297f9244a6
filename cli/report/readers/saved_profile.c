// Picks the reader for a file. See saved_profile.h.
#include "cli/report/readers/reading.h"
#include "profiler/output/save.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t\r\n");
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *find_text_start(const Input *input) {
    const char *at = (const char *)input->next;
    return skip_spaces(starts_with(at, "\xEF\xBB\xBF") ? at + 3 : at);
}

// A folded stack may start with a bracket too, as in "[unknown];main 3".
static bool is_json(const Input *input) {
    const char *start = find_text_start(input);
    if (*start != '{' && *start != '[') return false;
    return strchr(*start == '{' ? "\"}" : "{]", *skip_spaces(start + 1)) != NULL;
}

// Field numbers and lengths put small bytes near the start of any pprof file, and no text has them.
static bool is_binary(const Input *input) {
    enum { LOOKED_AT_BYTES = 32 };
    for (const uint8_t *at = input->next; at < input->end && at - input->next < LOOKED_AT_BYTES; at++) {
        if (*at < '\t') return true;
    }
    return false;
}

static bool is_utf16(const Input *input) {
    const char *start = (const char *)input->next;
    return starts_with(start, "\xFF\xFE") || starts_with(start, "\xFE\xFF");
}

// A tool may have put its keys in any order. A CPU profile has "nodes" too, but they are objects.
bool saved_profile_is_snapshot(const Input *input) {
    static const char *const own_keys[] = {"\"snapshot\"",  "\"edges\"",      "\"strings\"",
                                           "\"locations\"", "\"trace_tree\"", "\"trace_function_infos\""};
    static const char nodes[] = "\"nodes\"";
    const char *start = find_text_start(input);
    if (*start != '{') return false;
    const char *key = skip_spaces(start + 1);
    for (size_t i = 0; i < sizeof own_keys / sizeof *own_keys; i++) {
        if (starts_with(key, own_keys[i])) return true;
    }
    if (!starts_with(key, nodes)) return false;
    const char *list = key + strlen(nodes);
    return isdigit((uint8_t)list[strspn(list, ":[ \t\r\n")]);
}

// Go's routes answer so to debug=1. The line ends in a number, as a folded stack does.
static bool is_text_of_route(const Input *input) {
    const char *start = find_text_start(input);
    return starts_with(start, "goroutine profile: total ") || starts_with(start, "heap profile: ");
}

static bool read_by_content(Reading *reading) {
    Input *input = reading->input;
    // Only folded stacks are empty when there were no samples.
    if (input->next == input->end && !save_has_extension(input->name, ".folded")) {
        return input_fail(input, "the file is empty");
    }
    if (is_utf16(input)) return input_fail(input, "the file is in UTF-16: save it as UTF-8");
    if (is_text_of_route(input))
        return input_fail(input, "this is a route's text for people: fetch it without debug=1");
    if (is_json(input)) return devtools_read(reading);
    return is_binary(input) ? pprof_read(reading) : folded_read(reading);
}

static void find_sample_weight(SavedProfile *profile) {
    View *view = &profile->view;
    if (view->kind == VIEW_CPU || view->kind == VIEW_SAMPLES) {
        if (view->sample_count == 0) view->sample_count = (uint64_t)view_total_value(view, VALUE_TICKS);
    }
    if (view->kind == VIEW_CPU && view->sample_count > 0) {
        profile->sample_weight = view->nodes[0].total / (int64_t)view->sample_count;
    } else if (view->interval > 0) {
        profile->sample_weight = view->interval > 1 ? view->interval : 0;
    }
}

bool saved_profile_read(SavedProfile *profile, Input *input, const ReadingHints *hints) {
    *profile = (SavedProfile){.sum = view_sum_create()};
    profile->view.title = profile->title;
    if (profile->sum == NULL) return input_fail_no_memory(input);
    Reading reading = {.input = input, .hints = hints, .profile = profile, .sum = profile->sum};
    bool is_read = read_by_content(&reading) && !input_has_failed(input);
    text_set_clear(&reading.texts);
    if (!is_read) return false;
    if (!view_sum_read(profile->sum, &profile->view)) {
        if (view_sum_error(profile->sum) == ENOMEM) return input_fail_no_memory(input);
        return input_fail(input, "damaged: its values are too large");
    }
    find_sample_weight(profile);
    return true;
}

void saved_profile_release(SavedProfile *profile) {
    view_release(&profile->view);
    view_sum_destroy(profile->sum);
    free(profile->timeline);
}

ViewKind saved_profile_find_kind(const char *name, size_t length) {
    for (ViewKind kind = 0; kind < VIEW_KIND_COUNT; kind++) {
        if (strlen(view_kinds[kind].name) == length && memcmp(view_kinds[kind].name, name, length) == 0) return kind;
    }
    return NO_KIND;
}
