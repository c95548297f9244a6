// Any bytes are refused with a cause, or are a profile. That then goes through every writer, is read back with the same
// total, and passes a gate against itself. The first bytes pick the reader, and the seeds have each format.
#include "cli/report/comparison.h"
#include "profiler/formats/formats.h"

#include <stdlib.h>

// The writers of whole stacks take time with the square of the depth.
enum { MAX_WRITTEN_NODES = 2000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool add_file(ProfileSet *set, const void *bytes, size_t size) {
    Failure failure = {0};
    Input input;
    SavedProfile profile = {0};
    bool is_added = input_open_memory(&input, "fuzz", bytes, size, &failure) &&
                    saved_profile_read(&profile, &input, &(ReadingHints){NO_KIND, NO_KIND, 0}) &&
                    profile_set_add(set, &profile, &failure) && profile_set_finish(set, &failure);
    if (is_added == failure.is_set) abort();
    saved_profile_release(&profile);
    input_close(&input);
    return is_added;
}

static void check_copy(const ProfileSet *set, const SinkMemory *file) {
    ProfileSet copy = {0};
    if (!add_file(&copy, file->bytes, file->length)) abort();
    if (copy.view.kind != set->view.kind || copy.view.nodes[0].total != set->view.nodes[0].total) abort();
    Comparison comparison;
    if (!comparison_make(&comparison, set, &copy)) abort();
    comparison_release(&comparison);
    profile_set_release(&copy);
}

static void check_formats(const ProfileSet *set) {
    static Sink sink;
    for (Format format = FORMAT_DEVTOOLS; format <= FORMAT_TEXT; format++) {
        SinkMemory file = {0};
        sink_to_memory(&sink, &file);
        format_write(&sink, &set->view, format);
        if (format == FORMAT_TEXT) callers_write(&sink, &set->view, set->view.function_count - 1, 3);
        if (sink_flush(&sink) != 0) abort();
        if (format == FORMAT_DEVTOOLS || format == FORMAT_PPROF) check_copy(set, &file);
        for (size_t i = 0; format == FORMAT_TEXT && i < file.length; i++) {
            if ((uint8_t)file.bytes[i] < ' ' && file.bytes[i] != '\n') abort();
        }
        free(file.bytes);
    }
}

static void check_gate(const ProfileSet *set) {
    static Sink sink;
    SinkMemory text = {0};
    Comparison comparison;
    if (!comparison_make(&comparison, set, set) || comparison_check_gate(&comparison, 0).change != NULL) abort();
    sink_to_memory(&sink, &text);
    comparison_write(&sink, &comparison, 3, &colors_none);
    comparison_release(&comparison);
    free(text.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ProfileSet set = {0};
    if (add_file(&set, data, size)) {
        set.view.reads_files = false;
        if (set.view.node_count <= MAX_WRITTEN_NODES) check_formats(&set);
        check_gate(&set);
    }
    profile_set_release(&set);
    return 0;
}
