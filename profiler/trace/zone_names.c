// The names of zones. See zone_names.h.
#include "profiler/trace/zone_names.h"

#include "base/grow.h"

#include <errno.h>
#include <string.h>

enum { MAX_NAMES = 4096, MAX_TEXT_BYTES = 1 << 20 };

static bool has_room(const ZoneNames *names, size_t length) {
    return names->texts.count < MAX_NAMES && length <= MAX_TEXT_BYTES - names->text_bytes;
}

FrameId zone_names_find(const ZoneNames *names, FrameTable *table, const char *name) {
    size_t length = strlen(name);
    uint32_t number = text_set_find(&names->texts, name, length);
    if (number != NO_TEXT) return names->frames[number];
    if (has_room(names, length)) return FRAME_DROPPED;
    int host_error = errno;
    FrameId others = frame_table_add_zone(table, "(other zones)");
    errno = host_error;
    return others;
}

static FrameId add_new(ZoneNames *names, FrameTable *table, const char *name) {
    size_t length = strlen(name);
    if (!has_room(names, length)) return FRAME_DROPPED;
    FrameId *frames = grow_array(names->frames, names->texts.count, &names->capacity, sizeof *frames);
    if (frames == NULL) return FRAME_DROPPED;
    names->frames = frames;
    FrameId frame = frame_table_add_zone(table, name);
    uint32_t number = frame != FRAME_DROPPED ? text_set_add(&names->texts, name, length) : NO_TEXT;
    if (number == NO_TEXT) return FRAME_DROPPED;
    names->text_bytes += length;
    return frames[number] = frame;
}

FrameId zone_names_add(ZoneNames *names, FrameTable *table, const char *name) {
    FrameId frame = zone_names_find(names, table, name);
    if (frame != FRAME_DROPPED) return frame;
    int host_error = errno;
    frame = add_new(names, table, name);
    errno = host_error;
    return frame;
}

void zone_names_clear(ZoneNames *names) {
    text_set_clear(&names->texts);
    free(names->frames);
    *names = (ZoneNames){0};
}
