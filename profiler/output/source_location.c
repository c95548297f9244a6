// Shortens and writes source locations. See source_location.h.
#include "profiler/output/source_location.h"

#include "base/files.h"

#include <string.h>

void working_folder_read(WorkingFolder *folder) {
    bool is_known = path_read_working_folder(folder->path) != NULL && *path_find_name(folder->path) != '\0';
    folder->length = is_known ? strlen(folder->path) : 0;
}

const char *source_location_shorten(const WorkingFolder *folder, const char *url) {
    size_t length = folder->length;
    bool is_inside = length > 0 && strncmp(url, folder->path, length) == 0 && url[length] == '/';
    return is_inside ? url + length + 1 : url;
}

const char *source_location_find_portable(const WorkingFolder *folder, const char *url) {
    char marker[SAVE_PATH_BYTES];
    size_t length = strlen(url);
    if (!path_is_full(url) || length + sizeof ".git" > sizeof marker) return url;
    memcpy(marker, url, length + 1);
    while (--length > 0) {
        if (url[length] != '/') continue;
        memcpy(marker + length + 1, ".git", sizeof ".git");
        if (file_read_status(marker, &(FileStatus){0}) == 0) return url + length + 1;
    }
    return source_location_shorten(folder, url);
}

const char *source_location_file_name(const char *url) {
    return path_is_full(url) ? strrchr(url, '/') + 1 : url;
}

Quantity source_location_format_line(const TychoFrame *frame, int32_t line) {
    Quantity suffix = {""};
    int32_t shown = line > 0 ? line : frame->line;
    if (frame->shares_line && shown == frame->line) {
        snprintf(suffix.text, sizeof suffix.text, ":%d:%d", (int)shown, (int)frame->column + 1);
    } else if (shown > 0) {
        snprintf(suffix.text, sizeof suffix.text, ":%d", (int)shown);
    }
    return suffix;
}

// The file to show with a frame, or "". For machine code without source that is its library, unless it is named so.
static const char *find_shown_file(const WorkingFolder *folder, const TychoFrame *frame) {
    if (frame_has_source(frame)) return source_location_shorten(folder, frame->url);
    if (frame->kind != TYCHO_FRAME_MACHINE) return "";
    const char *library = source_location_file_name(frame->url);
    size_t length = strlen(library);
    return strncmp(frame->name, library, length) == 0 && frame->name[length] == '+' ? "" : library;
}

void source_location_write(Sink *sink, const WorkingFolder *folder, const TychoFrame *frame, int32_t line) {
    const char *path = find_shown_file(folder, frame);
    text_write_printable(sink, path, strlen(path));
    if (frame_has_source(frame)) sink_text(sink, source_location_format_line(frame, line).text);
}

size_t source_location_measure(const WorkingFolder *folder, const TychoFrame *frame, int32_t line) {
    return text_count_characters(find_shown_file(folder, frame)) +
           (frame_has_source(frame) ? strlen(source_location_format_line(frame, line).text) : 0);
}

void source_location_write_frame(Sink *sink, const WorkingFolder *folder, const TychoFrame *frame, int32_t line) {
    text_write_printable(sink, frame->name, strlen(frame->name));
    if (frame_has_source(frame) || find_shown_file(folder, frame)[0] != '\0') sink_byte(sink, ' ');
    source_location_write(sink, folder, frame, line);
}

void source_location_write_stack_row(Sink *sink, const WorkingFolder *folder, size_t indent, const TychoFrame *frame,
                                     int32_t line) {
    sink_repeat(sink, ' ', indent);
    source_location_write_frame(sink, folder, frame, line);
    if (frame->kind == TYCHO_FRAME_NATIVE) sink_text(sink, " [built in]");
}
