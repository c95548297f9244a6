#include "cli/report/input/terminal.h"

#include "base/clock.h"
#include "profiler/output/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_SHOWN_AFTER_MILLISECONDS = 500,
    SHOWN_EVERY_MILLISECONDS = 100,
    MAX_TASK_CHARACTERS = 70 // a line that wrapped could not be erased
};

#define ERASE_LINE "\r\033[K"

const Colors colors_none = {"", "", "", "", ""};

static struct {
    bool is_enabled;
    bool is_shown;
    int64_t due_nanoseconds;
} progress;

const Colors *colors_for_standard_output(void) {
    static const Colors colors = {"\033[1m", "\033[31m", "\033[32m", "\033[2m", "\033[0m"};
    const char *no_color = getenv("NO_COLOR");
    return standard_stream_takes_control_codes(STANDARD_OUTPUT) && (no_color == NULL || *no_color == '\0')
               ? &colors
               : &colors_none;
}

static int write_to_stream(void *context, const char *bytes, size_t length) {
    progress_clear();
    return standard_stream_write((int)(intptr_t)context, bytes, length);
}

void terminal_open_sink(Sink *sink, int stream) {
    sink_to_callback(sink, write_to_stream, (void *)(intptr_t)stream);
}

void progress_enable(void) {
    progress.is_enabled = standard_stream_takes_control_codes(STANDARD_ERROR);
    progress.due_nanoseconds =
        clock_now_nanoseconds() + (int64_t)FIRST_SHOWN_AFTER_MILLISECONDS * NANOSECONDS_PER_MILLISECOND;
}

void progress_show(const char *task, uint64_t done, uint64_t total) {
    if (!progress.is_enabled) return;
    int64_t now = clock_now_nanoseconds();
    if (now < progress.due_nanoseconds) return;
    progress.due_nanoseconds = now + (int64_t)SHOWN_EVERY_MILLISECONDS * NANOSECONDS_PER_MILLISECOND;

    Sink sink;
    terminal_open_sink(&sink, STANDARD_ERROR);
    sink_text(&sink, ERASE_LINE);
    text_write_limited(&sink, task, MAX_TASK_CHARACTERS);
    if (total > 0) sink_format(&sink, ": %d%%", done >= total ? 100 : (int)(100.0 * (double)done / (double)total));
    progress.is_shown = false; // this write erases the last one itself
    sink_flush(&sink);
    progress.is_shown = true;
}

void progress_clear(void) {
    if (progress.is_shown) standard_stream_write(STANDARD_ERROR, ERASE_LINE, strlen(ERASE_LINE));
    progress.is_shown = false;
}
