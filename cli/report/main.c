// The tycho-report command.
//
// Thread: it has only one.
#include "cli/report/input/input.h"
#include "cli/report/input/terminal.h"

#include <string.h>

int main(int argc, char **argv) {
    bool is_comparison = argc == 4 && strcmp(argv[1], "--diff") == 0;
    Failure failure = {0};
    Input inputs[2] = {0};
    Sink sink;
    progress_enable();
    terminal_open_sink(&sink, stdout);
    if (argc != 2 && !is_comparison) {
        failure_set(&failure, NULL, "expected FILE, or --diff OLD NEW");
    } else if (input_open(&inputs[0], argv[argc - 1], &failure) &&
               (!is_comparison || input_open(&inputs[1], argv[2], &failure))) {
        failure_set(&failure, inputs[0].name, "no reader knows this format");
    }
    input_close(&inputs[0]);
    input_close(&inputs[1]);
    sink_flush(&sink);
    if (failure.is_set) failure_print(&failure);
    return failure.is_set ? 2 : 0;
}
