// Saves a file whole or not at all.
//
// Thread: any. It takes no lock, and needs nothing from the VM.
// Invariants:
//   - `${pid}` in a path stands for the process id, and missing folders are created.
//   - The bytes go to a temporary file beside the final one, which a rename then replaces. A failure leaves neither
//     a half file nor a damaged older one. A device or a pipe, such as /dev/stdout, is written in place.
#ifndef TYCHO_PROFILER_OUTPUT_SAVE_H
#define TYCHO_PROFILER_OUTPUT_SAVE_H

#include "base/paths.h"
#include "profiler/output/sink.h"

enum { SAVE_PATH_BYTES = PATH_BYTES };

// Writes a file's content. It reports a failure of its own with sink_fail.
typedef void (*SaveWriter)(Sink *sink, const void *content);

// Returns 0, or an errno value, which is also left in errno; save_last_error then describes it.
int save_file(const char *path, SaveWriter write, const void *content);

// Finds out whether save_file could create `path`, and fails in the same way. It creates the folders, but no file.
int save_check_path(const char *path);

// Whether an expanded path leads to something that is not replaced, such as a device or a pipe.
bool save_is_in_place(const char *path);

// From now on, `callback` is called on any thread that has just written a piece of a file.
void save_set_progress_callback(void (*callback)(void));

// Describes this thread's latest failure: "cannot write 'out/a.svg': Permission denied".
const char *save_last_error(void);

// Copies `path` with each `${pid}` replaced. Returns false if the result is too long.
bool save_expand_path(const char *path, char expanded[static SAVE_PATH_BYTES]);

// Whether `path` ends in `extension`, such as ".svg", in either case.
bool save_has_extension(const char *path, const char *extension);

#endif
