// The tycho-report command. Its text is collected first, so that a failure leaves nothing half written.
//
// Thread: it has only one.
#include "base/host_process.h"
#include "cli/report/input/terminal.h"
#include "cli/report/report.h"
#include "profiler/output/save.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void write_collected(Sink *sink, const void *content) {
    const SinkMemory *text = content;
    if (text->length > 0) sink_write(sink, text->bytes, text->length);
}

// A reader that has seen enough, as `head` has, is no failure, and must not hide the outcome of a gate.
static bool print(const SinkMemory *text, Failure *failure) {
    Sink sink;
    terminal_open_sink(&sink, STANDARD_OUTPUT);
    write_collected(&sink, text);
    int error = sink_flush(&sink);
    return error == 0 || error == EPIPE || failure_set(failure, NULL, "cannot write to stdout: %s", strerror(error));
}

static ReportStatus run(const Arguments *arguments, SinkMemory *text, Failure *failure) {
    Sink sink;
    sink_to_memory(&sink, text);
    ReportStatus status = REPORT_OK;
    const char *text_file = NULL;
    if (arguments->wants_help) {
        arguments_write_help(&sink);
    } else if (arguments->wants_version) {
        sink_text(&sink, "tycho-report " TYCHO_VERSION "\n");
    } else {
        status = report_run(arguments, &sink, failure);
        if (arguments_want_text(arguments)) text_file = arguments->output;
    }
    if (sink_flush(&sink) != 0) failure_set_no_memory(failure);
    if (failure->is_set) return REPORT_FAILED;
    if (text_file == NULL) return print(text, failure) ? status : REPORT_FAILED;
    if (save_file(text_file, write_collected, text) == 0) return status;
    failure_set(failure, NULL, "%s", save_last_error());
    return REPORT_FAILED;
}

int main(int argc, char **argv) {
    progress_enable();
    Failure failure = {0};
    Arguments arguments;
    SinkMemory text = {0};
    ReportStatus status = REPORT_FAILED;
    if (arguments_parse(&arguments, argc, os_utf8_arguments(argc, argv), &failure))
        status = run(&arguments, &text, &failure);
    free(text.bytes);
    progress_clear();
    if (failure.is_set) failure_print(&failure);
    return (int)status;
}
