// See coverage_file.h.
#include "profiler/coverage/coverage_file.h"

#include "base/file_lock.h"
#include "profiler/coverage/lcov.h"
#include "profiler/output/save.h"
#include "profiler/stacks/script_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 30, NOT_LCOV = EILSEQ };

static int complain_of(const CoverageListener *listener, const char *path, int error) {
    if (error == 0) return 0;
    listener->complain("cannot add coverage to '%s': %s", path,
                       error == NOT_LCOV ? "it holds something other than LCOV's records"
                       : error == ENOMEM ? "not enough memory"
                                         : strerror(error));
    return error;
}

static int read_file(Lcov *lcov, const char *path) {
    size_t length = 0;
    errno = EFBIG;
    char *text = script_read_file(path, MAX_FILE_BYTES, &length);
    if (text == NULL) return errno;
    bool is_lcov = lcov_read(lcov, text, length);
    free(text);
    return is_lcov ? 0 : NOT_LCOV;
}

// A file that cannot be read just now gets the benefit of the doubt.
static void leave_out_stale_records(Lcov *lcov, const CoverageListener *listener) {
    for (uint32_t index = 0; index < lcov->record_count; index++) {
        LcovRecord *record = &lcov->records[index];
        uint64_t version = 0;
        int error = coverage_hash_file(record->path, &version);
        bool has_changed = error == 0 && version != record->version;
        record->is_left_out = has_changed || error == ENOENT;
        if (has_changed && record->has_new_counts)
            listener->complain("'%s' has changed, so its earlier coverage is left out", record->path);
    }
}

static void write_lcov(Sink *sink, const void *lcov) {
    lcov_write(sink, (Lcov *)lcov);
}

int coverage_file_check(const char *path, const CoverageListener *listener) {
    char expanded[SAVE_PATH_BYTES];
    if (!save_expand_path(path, expanded)) return complain_of(listener, path, ENAMETOOLONG);
    int error = save_check_path(path);
    if (error == 0 && !save_is_in_place(expanded)) {
        Lcov lcov = {0};
        error = read_file(&lcov, expanded);
        lcov_release(&lcov);
        if (error == ENOENT) return 0;
    }
    return complain_of(listener, expanded, error);
}

static int lock_and_read(Descriptor *lock, Lcov *lcov, const char *path, const CoverageListener *listener) {
    // The program may have removed the folder, which this makes again.
    int error = save_check_path(path);
    if (error != 0) return error;
    while ((error = file_lock_take(lock, path)) == EAGAIN) {
        if (listener->note_progress != NULL) listener->note_progress();
    }
    return error != 0 ? error : read_file(lcov, path);
}

int coverage_file_add(const char *path, const CoverageReading *reading, const CoverageListener *listener) {
    char expanded[SAVE_PATH_BYTES];
    if (!save_expand_path(path, expanded)) return complain_of(listener, path, ENAMETOOLONG);
    Descriptor lock = {0};
    Lcov lcov = {0};
    int error = save_is_in_place(expanded) ? 0 : lock_and_read(&lock, &lcov, expanded, listener);
    if (error == 0) lcov_add(&lcov, reading);
    if (error == 0 && lcov.is_out_of_memory) error = ENOMEM;
    if (error == 0) {
        leave_out_stale_records(&lcov, listener);
        error = save_file(expanded, write_lcov, &lcov);
    }
    file_lock_release(&lock);
    lcov_release(&lcov);
    return complain_of(listener, expanded, error);
}
