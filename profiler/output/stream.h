// Connects sinks to tycho.h: to its TychoWriter, and to its statuses.
//
// Thread: any.
#ifndef TYCHO_PROFILER_OUTPUT_STREAM_H
#define TYCHO_PROFILER_OUTPUT_STREAM_H

#include "tycho.h"

#include "profiler/output/save.h"

// Has `write` put `content` into the host's `writer`, or on stderr if that is NULL.
TychoStatus stream_to_writer(TychoWriter writer, void *data, SaveWriter write, const void *content);

// A TychoWriter that appends to the SinkMemory at `data`.
bool stream_collect(void *data, const char *bytes, size_t length);

// The status for a result of save_file or sink_flush.
TychoStatus stream_status(int error);

#endif
