// Gives each function a text that no other has, for formats that know a function by its name alone:
// "run (in server) app/init.lua".
//
// Thread: one at a time.
// Invariant: a label depends on a function's line, or on where its checkout is, only if nothing else tells it apart.
// That is what lets two checkouts be compared.
#ifndef TYCHO_PROFILER_FORMATS_FUNCTION_LABELS_H
#define TYCHO_PROFILER_FORMATS_FUNCTION_LABELS_H

#include "base/address_map.h"
#include "profiler/formats/view.h"
#include "profiler/output/source_location.h"

// Start it zeroed.
typedef struct FunctionLabels {
    const char **paths; // each once
    uint32_t path_count;
    uint32_t path_capacity;
    bool has_failed;
    AddressMap shown_from; // by the hash of a path: where the part that labels show begins
    AddressMap positions;  // by the hash of a label: a hash of where its function is
} FunctionLabels;

// Add every view, and then shorten the paths, before the first label is written. The views must outlive `labels`.
void function_labels_add_view(FunctionLabels *labels, const View *view);
void function_labels_shorten_paths(FunctionLabels *labels, const WorkingFolder *folder);

// If memory has run out, here or above, this fails the sink.
void function_labels_write(FunctionLabels *labels, Sink *sink, const TychoFrame *frame);

void function_labels_release(FunctionLabels *labels);

#endif
