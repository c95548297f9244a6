// Finds a line in a script's text. See source_excerpt.h.
#include "profiler/formats/source_excerpt.h"

#include "base/file_time.h"
#include "base/paths.h"
#include "profiler/output/source_location.h"
#include "profiler/stacks/script_text.h"

#include <stdlib.h>
#include <string.h>

enum { EXCERPT_CHARACTERS = 100, LONGEST_CHARACTER_BYTES = 4, LARGEST_FILE_BYTES = 1 << 26 };

static bool is_line_break(char byte) {
    return byte == '\n' || byte == '\r';
}

// Either kind of break, or one of each in either order, ends a line.
const char *source_find_line_end(const char *at, const char *end, const char **out_next) {
    while (at < end && !is_line_break(*at)) at++;
    bool is_pair = end - at >= 2 && is_line_break(at[1]) && at[1] != at[0];
    *out_next = at + (at < end) + is_pair;
    return at;
}

static bool is_in_frame_table(const View *view, const TychoFrame *frame) {
    return frame->kind == TYCHO_FRAME_LUA && view->frames != NULL;
}

// A file that was written after its library was built, or after the profile was made, may have other lines by now.
static bool can_quote(const View *view, const TychoFrame *frame) {
    if (is_in_frame_table(view, frame)) return frame->script_id != 0 && !frame_table_is_outdated(view->frames, frame);
    // In a recording, a relative path to C source is from wherever that was built.
    if (!frame_has_source(frame) || !(view->reads_files || (view->frames != NULL && path_is_full(frame->url))))
        return false;
    int64_t limit = frame->library != NULL ? file_time_written(frame->library->path) : 0;
    int64_t end = view->start_unix_nanoseconds + view->duration_nanoseconds;
    if (view->start_unix_nanoseconds > 0 && (limit == 0 || end < limit)) limit = end;
    return limit == 0 || file_time_written(frame->url) <= limit;
}

void source_excerpt_write(Sink *sink, SourceCache *sources, const char *prefix, const TychoFrame *frame, int32_t line) {
    const View *view = sources->view;
    if (line <= 0 || !can_quote(view, frame)) return;
    if (sources->url == NULL || strcmp(frame->url, sources->url) != 0) {
        free(sources->text);
        sources->url = frame->url;
        sources->text = is_in_frame_table(view, frame)
                            ? frame_table_copy_source(view->frames, frame->script_id, &sources->length)
                            : script_read_source(frame->url, LARGEST_FILE_BYTES, &sources->length);
    }
    if (sources->text == NULL || sources->text[0] == LUA_SIGNATURE[0]) return;

    const char *end = sources->text + sources->length;
    const char *at = sources->text;
    for (; line > 1 && at < end; line--) source_find_line_end(at, end, &at);
    while (at < end && (*at == ' ' || *at == '\t')) at++;
    char excerpt[(EXCERPT_CHARACTERS + 1) * LONGEST_CHARACTER_BYTES + 1];
    size_t length = 0;
    while (at < end && !is_line_break(*at) && length < sizeof excerpt - 1) excerpt[length++] = *at++;
    while (length > 0 && (excerpt[length - 1] == ' ' || excerpt[length - 1] == '\t')) length--;
    if (length == 0) return;
    excerpt[length] = '\0';
    sink_text(sink, prefix);
    text_write_limited(sink, excerpt, EXCERPT_CHARACTERS);
}

void source_cache_release(SourceCache *sources) {
    free(sources->text);
}
