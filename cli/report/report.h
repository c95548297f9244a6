// Carries out a command line: reads its files, and prints or saves what it asks for.
//
// Thread: the command's only one.
// Invariant: nothing is printed or saved until every file has been read.
#ifndef TYCHO_CLI_REPORT_REPORT_H
#define TYCHO_CLI_REPORT_REPORT_H

#include "cli/report/arguments.h"

typedef enum { REPORT_OK, REPORT_PAST_GATE, REPORT_FAILED } ReportStatus; // the exit status

// Writes to `text` what is to be printed unless it fails, in which case it sets `failure`.
ReportStatus report_run(const Arguments *arguments, Sink *text, Failure *failure);

#endif
