// What the command does only for a terminal: colours, and a line that shows progress.
//
// Thread: the command's only one.
#ifndef TYCHO_CLI_REPORT_INPUT_TERMINAL_H
#define TYCHO_CLI_REPORT_INPUT_TERMINAL_H

#include "base/standard_streams.h"
#include "profiler/output/sink.h"

// Texts to write before and after what is to stand out. All are empty where there is to be no colour.
typedef struct Colors {
    const char *heading;
    const char *grown;
    const char *shrunk;
    const char *faint;
    const char *reset;
} Colors;

extern const Colors colors_none;

// Colours if stdout is a terminal that has them and NO_COLOR is unset or empty; else colors_none.
const Colors *colors_for_standard_output(void);

// A sink for stdout or stderr. It clears the line of progress before it writes.
void terminal_open_sink(Sink *sink, int stream);

// Until this is called, as it is not by tests, progress_show does nothing. Nor does it unless stderr is a terminal.
void progress_enable(void);

// Shows "`task`: 42%", or the task alone if `total` is 0, once the command has run for half a second. It reads the
// clock, so call it once in thousands of steps.
void progress_show(const char *task, uint64_t done, uint64_t total);

void progress_clear(void);

#endif
