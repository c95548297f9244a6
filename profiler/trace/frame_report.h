// Writes the calls of one frame for the text report: the tree, with repeated siblings folded, and then each function's
// calls, total time and own time.
//
// Thread: the tracer's.
#ifndef TYCHO_PROFILER_TRACE_FRAME_REPORT_H
#define TYCHO_PROFILER_TRACE_FRAME_REPORT_H

#include "profiler/output/source_location.h"

// Rows whose calls took less than `shortest_nanoseconds` together are left out.
void frame_report_write(Sink *sink, const WorkingFolder *folder, const TychoTracedFrame *frame,
                        double shortest_nanoseconds);

#endif
