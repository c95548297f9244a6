// See folders.h.
#include "session/folders.h"

#include "base/paths.h"
#include "base/system.h"
#include "profiler/coverage/coverage_file.h"
#include "profiler/output/save.h"
#include "profiler/output/stream.h"
#include "session/messages.h"

#include <stdlib.h>
#include <string.h>

static bool resolve_folder(char **folder, const char *fallback, const char *working_folder) {
    char *absolute = *folder != NULL ? path_join(working_folder, *folder) : strdup(fallback);
    if (absolute == NULL) return false;
    free(*folder);
    *folder = absolute;
    return true;
}

// Servers change their working folder once they are up.
static bool resolve_folders(Options *options) {
    char working_folder[SAVE_PATH_BYTES];
    const char *here = path_read_working_folder(working_folder) != NULL ? working_folder : ".";
    bool has_memory = resolve_folder(&options->diagnostic_folder, here, here);
    ProfileOptions *profiles[] = {&options->cpu, &options->heap, &options->wait};
    for (size_t index = 0; index < sizeof profiles / sizeof *profiles && has_memory; index++) {
        if (!options_write_files(profiles[index])) continue;
        has_memory = resolve_folder(&profiles[index]->folder, options->diagnostic_folder, here);
    }
    return has_memory;
}

static TychoStatus check_file(const char *folder, const char *name, const char *usual_name) {
    char *path = path_join(folder, name != NULL ? name : usual_name);
    if (path == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    if (name == NULL && !SYSTEM_IS_POSIX) *strrchr(path, '*') = '#'; // Windows allows no star in a name
    int error = save_check_path(path);
    free(path);
    return stream_status(error);
}

// On failure, says why.
static TychoStatus prepare_coverage(Options *options) {
    static const CoverageListener listener = {.complain = session_complain};
    char *path = path_join(options->diagnostic_folder, options->coverage[0] != '\0' ? options->coverage : "lcov.info");
    if (path == NULL) {
        session_complain("not enough memory");
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    free(options->coverage);
    options->coverage = path;
    return stream_status(coverage_file_check(path, &listener));
}

TychoStatus folders_prepare(Options *options) {
    if (!options_need_session(options)) return TYCHO_OK;
    TychoStatus status = resolve_folders(options) ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
    if (status == TYCHO_OK && options_write_files(&options->cpu)) {
        status = check_file(options->cpu.folder, options->cpu.name, "CPU.*.cpuprofile");
    }
    if (status == TYCHO_OK && options_write_files(&options->heap)) {
        status = check_file(options->heap.folder, options->heap.name, "Heap.*.heapprofile");
    }
    if (status == TYCHO_OK && options_write_files(&options->wait)) {
        status = check_file(options->wait.folder, options->wait.name, "Wait.*.cpuprofile");
    }
    if (status == TYCHO_OK && options->snapshot_signal != 0) {
        status = check_file(options->diagnostic_folder, NULL, "Heap.*.heapsnapshot");
    }
    if (status != TYCHO_OK) session_complain("%s", status == TYCHO_ERROR_IO ? save_last_error() : "not enough memory");
    return status == TYCHO_OK && options->coverage != NULL ? prepare_coverage(options) : status;
}
