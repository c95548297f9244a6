// A .cpuprofile, a .heapprofile or a Performance panel's trace, as it stands in the file. JSON's members may come in
// any order, so nothing in it is checked against anything else until all is read.
//
// Thread: one at a time.
// Invariant: each number is within the limits of reading.h. Texts belong to the reading.
#ifndef TYCHO_CLI_REPORT_READERS_DEVTOOLS_FILE_H
#define TYCHO_CLI_REPORT_READERS_DEVTOOLS_FILE_H

#include "cli/report/readers/reading.h"

#define NO_INDEX UINT32_MAX

// A run of items in one of the file's lists.
typedef struct Span {
    uint32_t first;
    uint32_t end;
} Span;

typedef struct FileFrame {
    TychoFrame frame; // without its library; the name is NULL if the file gave no frame
    bool has_kind;
    uint32_t library; // or NO_INDEX
} FileFrame;

// A trace holds the recordings of several threads, each with ids of its own. So an id has the recording's number in
// its high half, and is never 0.
typedef uint64_t NodeKey;

typedef struct FileNode {
    NodeKey key;
    uint32_t parent; // an index, or NO_INDEX; in a CPU profile the links give it
    FileFrame function;
    int32_t calling_line;
    int64_t hit_count;
    int64_t self_bytes;
    Span lines;        // in `line_ticks`
    Span caller_lines; // likewise
    Span costs;
} FileNode;

typedef struct FileLink {
    NodeKey parent;
    NodeKey child;
} FileLink;

typedef struct FileLineTicks {
    int32_t line;
    int64_t ticks;
} FileLineTicks;

typedef struct FileCost {
    ViewCost cost;
    Span caller_lines; // in the file's, innermost first
} FileCost;

typedef struct FileCacheSite {
    FileFrame function;
    TychoCacheSite site;
} FileCacheSite;

// Start it zeroed.
typedef struct DevtoolsFile {
    bool has_nodes; // it is a CPU profile, or a trace with one
    bool has_head;  // it is a heap profile
    bool is_trace;
    bool has_own_costs; // Tycho has described it in the view, and given each node its costs
    bool may_include_garbage;
    double start_microseconds;
    double end_microseconds;
    int64_t smallest_sample_bytes;
    uint32_t recording_count;

    LIST_OF(FileNode) nodes;
    LIST_OF(FileLink) links;
    LIST_OF(FileLineTicks) line_ticks;
    LIST_OF(FileCost) costs;
    LIST_OF(int32_t) caller_lines;
    LIST_OF(FileCacheSite) cache_sites;
    LIST_OF(TychoLibrary) libraries;
    LIST_OF(NodeKey) samples;
    LIST_OF(double) time_deltas;   // microseconds
    LIST_OF(int32_t) sample_lines; // a trace has one for each sample; other files have none
} DevtoolsFile;

// Returns false after failing the input. Either way, call devtools_file_release.
bool devtools_file_parse(DevtoolsFile *file, Reading *reading);
void devtools_file_release(DevtoolsFile *file);

#endif
