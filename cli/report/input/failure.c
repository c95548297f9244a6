#include "cli/report/input/failure.h"

#include "cli/report/input/terminal.h"
#include "profiler/output/text.h"

#include <string.h>

bool failure_set_list(Failure *failure, const char *path, const char *format, va_list arguments) {
    enum { MAX_PATH_BYTES = sizeof failure->text / 2 };
    if (failure->is_set) return false;
    failure->is_set = true;
    int used = path != NULL ? snprintf(failure->text, sizeof failure->text, "%.*s: ", MAX_PATH_BYTES, path) : 0;
    vsnprintf(failure->text + used, sizeof failure->text - (size_t)used, format, arguments);
    return false;
}

bool failure_set(Failure *failure, const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(failure, path, format, arguments);
    va_end(arguments);
    return false;
}

bool failure_set_no_memory(Failure *failure) {
    return failure_set(failure, NULL, "not enough memory");
}

void failure_print(const Failure *failure) {
    progress_clear();
    Sink sink;
    terminal_open_sink(&sink, STANDARD_ERROR);
    sink_text(&sink, "tycho-report: ");
    text_write_printable(&sink, failure->text, strlen(failure->text));
    sink_byte(&sink, '\n');
    sink_flush(&sink);
}

void failure_warn(const char *path, const char *format, ...) {
    Failure warning = {0};
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(&warning, path, format, arguments);
    va_end(arguments);
    failure_print(&warning);
}
