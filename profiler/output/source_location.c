// Shortens and writes source locations. See source_location.h.
#include "profiler/output/source_location.h"

#include "profiler/output/text.h"

#include <string.h>
#include <unistd.h>

void places_init(Places *places) {
    bool is_known = getcwd(places->folder, sizeof places->folder) != NULL && strcmp(places->folder, "/") != 0;
    places->folder_length = is_known ? strlen(places->folder) : 0;
}

const char *places_shorten(const Places *places, const char *url) {
    size_t length = places->folder_length;
    bool is_inside = length > 0 && strncmp(url, places->folder, length) == 0 && url[length] == '/';
    return is_inside ? url + length + 1 : url;
}

const char *places_file_name(const char *url) {
    return url[0] == '/' ? strrchr(url, '/') + 1 : url;
}

static Quantity line_suffix(const TychoFrame *frame, int32_t line) {
    Quantity suffix = {""};
    int32_t shown = line > 0 ? line : frame->line;
    if (shown > 0) snprintf(suffix.text, sizeof suffix.text, ":%d", (int)shown);
    return suffix;
}

void places_write_place(Sink *sink, const Places *places, const TychoFrame *frame, int32_t line) {
    if (frame->kind != TYCHO_FRAME_LUA) return;
    const char *path = places_shorten(places, frame->url);
    text_write_printable(sink, path, strlen(path));
    sink_text(sink, line_suffix(frame, line).text);
}

size_t places_measure_place(const Places *places, const TychoFrame *frame, int32_t line) {
    if (frame->kind != TYCHO_FRAME_LUA) return 0;
    return text_count_characters(places_shorten(places, frame->url)) + strlen(line_suffix(frame, line).text);
}

void places_write_frame(Sink *sink, const Places *places, const TychoFrame *frame, int32_t line) {
    text_write_printable(sink, frame->name, strlen(frame->name));
    if (frame->kind == TYCHO_FRAME_LUA) sink_byte(sink, ' ');
    places_write_place(sink, places, frame, line);
}

void places_write_stack_row(Sink *sink, const Places *places, size_t indent, const TychoFrame *frame, int32_t line) {
    sink_repeat(sink, ' ', indent);
    places_write_frame(sink, places, frame, line);
    if (frame->kind == TYCHO_FRAME_NATIVE) sink_text(sink, " [built in]");
}
