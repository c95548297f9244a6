// Reads tycho-report's command line.
//
// Thread: any. What it returns points into `argv`, whose order it changes.
#ifndef TYCHO_CLI_REPORT_ARGUMENTS_H
#define TYCHO_CLI_REPORT_ARGUMENTS_H

#include "cli/report/readers/saved_profile.h"

typedef struct Arguments {
    char **paths;
    size_t path_count;
    const char *output; // these three may be NULL
    const char *function;
    const char *source;
    ViewKind kind; // or NO_KIND
    size_t rows;
    bool has_rows;
    bool is_comparison;
    bool has_gate;
    double gate_percent;
    bool is_bottom_up;
    bool wants_help; // with either of these, the rest is not checked
    bool wants_version;
} Arguments;

// Returns false after setting `failure`.
bool arguments_parse(Arguments *arguments, int argc, char **argv, Failure *failure);

void arguments_write_help(Sink *sink);

// Whether the output is text: stdout, or a .txt file.
bool arguments_want_text(const Arguments *arguments);

#endif
