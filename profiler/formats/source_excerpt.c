// Finds a line in a script's text. See source_excerpt.h.
#include "profiler/formats/source_excerpt.h"

#include "profiler/output/text.h"

#include <stdlib.h>
#include <string.h>

enum { EXCERPT_CHARACTERS = 100, LONGEST_CHARACTER_BYTES = 4 };

static bool is_line_break(char byte) {
    return byte == '\n' || byte == '\r';
}

// Counts lines as the lexer does: either kind of break, or one of each in either order, ends one.
static const char *find_line(const char *at, const char *end, int32_t line) {
    while (line > 1 && at < end) {
        char byte = *at++;
        if (!is_line_break(byte)) continue;
        if (at < end && is_line_break(*at) && *at != byte) at++;
        line--;
    }
    return at;
}

void source_excerpt_write(Sink *sink, SourceCache *sources, const char *prefix, const TychoFrame *frame, int32_t line) {
    if (sources->frames == NULL || frame->script_id == 0 || line <= 0) return;
    if (frame_table_is_outdated(sources->frames, frame)) return;
    if (frame->script_id != sources->script) {
        free(sources->text);
        sources->script = frame->script_id;
        sources->text = frame_table_copy_source(sources->frames, sources->script, &sources->length);
    }
    if (sources->text == NULL || sources->text[0] == LUA_SIGNATURE[0]) return;

    const char *end = sources->text + sources->length;
    const char *at = find_line(sources->text, end, line);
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
