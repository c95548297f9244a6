// See function_labels.h.
#include "profiler/formats/function_labels.h"

#include "base/grow.h"
#include "base/hash.h"
#include "base/paths.h"

#include <errno.h>
#include <string.h>

// The result is never 0, so it can be a key.
static uintptr_t hash_text(uint64_t seed, const char *text) {
    return hash_fnv(seed, text, strlen(text) + 1) | (uint64_t)1 << 63;
}

static void put(FunctionLabels *labels, AddressMap *map, uintptr_t key, uint32_t value) {
    if (!address_map_put(map, key, value)) labels->has_failed = true;
}

static void add_path(FunctionLabels *labels, const char *url) {
    if (!path_is_full(url) || address_map_find(&labels->shown_from, hash_text(1, url)) != NULL) return;
    const char **paths = grow_array((void *)labels->paths, labels->path_count, &labels->path_capacity, sizeof *paths);
    if (paths == NULL) {
        labels->has_failed = true;
        return;
    }
    labels->paths = paths;
    paths[labels->path_count++] = url;
    put(labels, &labels->shown_from, hash_text(1, url), 0);
}

// Files that were not sampled count too, so that a label does not depend on which were.
void function_labels_add_view(FunctionLabels *labels, const View *view) {
    for (uint32_t i = 0; i < view->function_count; i++) {
        if (view->functions[i].frame->kind == TYCHO_FRAME_LUA) add_path(labels, view->functions[i].frame->url);
    }
    uint32_t script_count = view->frames != NULL ? frame_table_count_scripts(view->frames) : 0;
    for (ScriptId script = 1; script <= script_count; script++) {
        add_path(labels, frame_table_script_url(view->frames, script));
    }
    for (uint32_t i = 0; view->other_files != NULL && i < view->other_files->count; i++) {
        add_path(labels, view->other_files->texts[i].bytes);
    }
}

static size_t measure_common_end(const char *left, const char *right) {
    size_t left_length = strlen(left), right_length = strlen(right), count = 0;
    while (count < left_length && count < right_length &&
           left[left_length - count - 1] == right[right_length - count - 1]) {
        count++;
    }
    return count;
}

static int compare_backwards(const void *left_path, const void *right_path) {
    const char *left = *(const char *const *)left_path, *right = *(const char *const *)right_path;
    size_t common = measure_common_end(left, right), left_rest = strlen(left) - common,
           right_rest = strlen(right) - common;
    return (left_rest > 0 ? (uint8_t)left[left_rest - 1] : 0) - (right_rest > 0 ? (uint8_t)right[right_rest - 1] : 0);
}

// Where the folder or file name begins that `position` lies in, or that a slash at `position` ends.
static size_t find_step_start(const char *path, size_t position) {
    while (position > 0 && path[position - 1] != '/') position--;
    return position;
}

// The paths have one file name, and are sorted backwards. Each shows as many folders as set it apart from its
// neighbours, but none that all of them are in, since that may be the checkout itself.
static void shorten_group(FunctionLabels *labels, const WorkingFolder *folder, const char *const *paths,
                          uint32_t count) {
    size_t common_start = strlen(paths[0]);
    for (uint32_t i = 1; i < count; i++) {
        size_t same = 0;
        while (same < common_start && paths[i][same] == paths[0][same]) same++;
        common_start = same;
    }
    common_start = find_step_start(paths[0], common_start);
    for (uint32_t i = 0; i < count; i++) {
        size_t before = i > 0 ? measure_common_end(paths[i], paths[i - 1]) : 0;
        size_t after = i + 1 < count ? measure_common_end(paths[i], paths[i + 1]) : 0;
        size_t rest = strlen(paths[i]) - (before > after ? before : after);
        size_t start = find_step_start(paths[i], rest > 0 ? rest - 1 : 0);
        if (start < common_start) start = common_start;
        // Such a module is named by its folder, unless that is the checkout.
        if (strcmp(paths[i] + start, "init.lua") == 0 &&
            source_location_find_portable(folder, paths[i]) < paths[i] + start) {
            start = find_step_start(paths[i], start - 1);
        }
        put(labels, &labels->shown_from, hash_text(1, paths[i]), (uint32_t)start);
    }
}

void function_labels_shorten_paths(FunctionLabels *labels, const WorkingFolder *folder) {
    const char **paths = labels->paths;
    if (labels->path_count > 0) qsort((void *)paths, labels->path_count, sizeof *paths, compare_backwards);
    for (uint32_t first = 0, end = 0; first < labels->path_count; first = end) {
        const char *name = source_location_file_name(paths[first]);
        while (end < labels->path_count && strcmp(source_location_file_name(paths[end]), name) == 0) end++;
        shorten_group(labels, folder, paths + first, end - first);
    }
}

// Returns false if a different function has this label. That takes a file that was edited and loaded again, or
// `plain_names`.
static bool claim_label(FunctionLabels *labels, uintptr_t label, const TychoFrame *frame) {
    uint32_t position = (uint32_t)hash_text(
        ((uint64_t)frame->line << 32 | (uint32_t)frame->column) * HASH_MULTIPLIER >> 16, frame->url);
    const uint32_t *known = address_map_find(&labels->positions, label);
    if (known != NULL) return *known == position;
    put(labels, &labels->positions, label, position);
    return true;
}

static void write_text(Sink *sink, const char *text) {
    text_write_printable(sink, text, strlen(text));
}

static void write_lua_place(FunctionLabels *labels, Sink *sink, const TychoFrame *frame) {
    bool is_anonymous = strcmp(frame->name, "(anonymous)") == 0;
    const uint32_t *start = address_map_find(&labels->shown_from, hash_text(1, frame->url));
    const char *path = frame->url + (start != NULL ? *start : 0);
    const char *qualifier = is_anonymous || frame->qualifier == NULL ? "" : frame->qualifier;
    Quantity line = is_anonymous ? source_location_format_line(frame, 0) : (Quantity){""};
    uintptr_t label = hash_text(hash_text(hash_text(hash_text(1, frame->name), qualifier), path), line.text);
    if (!claim_label(labels, label, frame)) {
        path = frame->url;
        snprintf(line.text, sizeof line.text, ":%d:%d", (int)frame->line, (int)frame->column + 1);
    }
    if (qualifier[0] != '\0') sink_byte(sink, ' ');
    write_text(sink, qualifier);
    sink_byte(sink, ' ');
    write_text(sink, path);
    sink_text(sink, line.text);
}

// Static functions of several files or libraries may have one name. All but the first say where they are.
static void write_machine_place(FunctionLabels *labels, Sink *sink, const TychoFrame *frame) {
    uintptr_t label = hash_text(2, frame->name);
    if (claim_label(labels, label, frame)) return;
    const char *file = source_location_file_name(frame->url);
    bool is_enough = claim_label(labels, hash_text(label, file), frame);
    sink_byte(sink, ' ');
    write_text(sink, is_enough ? file : frame->url);
    if (!is_enough) sink_text(sink, source_location_format_line(frame, 0).text);
}

void function_labels_write(FunctionLabels *labels, Sink *sink, const TychoFrame *frame) {
    write_text(sink, frame->name);
    if (frame->kind == TYCHO_FRAME_LUA) write_lua_place(labels, sink, frame);
    if (frame->kind == TYCHO_FRAME_MACHINE) write_machine_place(labels, sink, frame);
    if (labels->has_failed) sink_fail(sink, ENOMEM);
}

void function_labels_release(FunctionLabels *labels) {
    free((void *)labels->paths);
    address_map_clear(&labels->shown_from);
    address_map_clear(&labels->positions);
}
