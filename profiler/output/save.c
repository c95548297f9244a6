// Saves files through a temporary name. See save.h.
#include "profiler/output/save.h"

#include "base/files.h"
#include "base/standard_streams.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The part of a path that an error message keeps. It is small because every thread of the host gets a copy.
enum { MESSAGE_PATH_BYTES = 400 };
static THREAD_LOCAL char last_error[MESSAGE_PATH_BYTES + 112];

static _Atomic(void (*)(void)) progress_callback;

// A file that is being written.
typedef struct PendingFile {
    char path[SAVE_PATH_BYTES];           // as the user knows it
    char target[SAVE_PATH_BYTES];         // with symbolic links followed, so that a link stays a link
    char temporary[SAVE_PATH_BYTES + 48]; // empty if the target is written in place
    Descriptor descriptor;
    Sink sink;
} PendingFile;

const char *save_last_error(void) {
    return THREAD_OWN(last_error);
}

static int record_failure(const char *path, int error) {
    if (error == 0) return 0;
    const char *more = strlen(path) > MESSAGE_PATH_BYTES ? "..." : "";
    snprintf(THREAD_OWN(last_error), sizeof last_error, "cannot write '%.*s%s': %s", MESSAGE_PATH_BYTES, path, more,
             strerror(error));
    errno = error;
    return error;
}

bool save_expand_path(const char *path, char expanded[static SAVE_PATH_BYTES]) {
    static const char marker[] = "${pid}";
    char process[24];
    size_t process_length = (size_t)snprintf(process, sizeof process, "%ld", (long)getpid());
    size_t used = 0;
    while (*path != '\0') {
        bool is_marker = strncmp(path, marker, sizeof marker - 1) == 0;
        size_t length = is_marker ? process_length : 1;
        if (used + length >= SAVE_PATH_BYTES) break;
        memcpy(expanded + used, is_marker ? process : path, length);
        used += length;
        path += is_marker ? sizeof marker - 1 : 1;
    }
    expanded[used] = '\0';
    return *path == '\0';
}

bool save_has_extension(const char *path, const char *extension) {
    size_t path_length = strlen(path);
    size_t length = strlen(extension);
    if (path_length < length) return false;
    // Not strcasecmp, which follows the locale.
    for (const char *at = path + path_length - length; *at != '\0'; at++, extension++) {
        if ((*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) != *extension) return false;
    }
    return true;
}

// /dev/stdout may lead to a regular file, which the shell has open. After a rename, the shell would be writing to a
// deleted file.
bool save_is_in_place(const char *path) {
    FileStatus status;
    bool is_stream = strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0;
    return is_stream || (file_read_status(path, &status) == 0 && status.type != ENTRY_REGULAR);
}

// Decides where the bytes go, and creates the temporary file if there is to be one.
static int prepare_file(PendingFile *file, const char *path) {
    static atomic_uint serial;
    file->temporary[0] = '\0';
    file->descriptor = (Descriptor){0};
    if (!save_expand_path(path, file->path)) return ENAMETOOLONG;
    if (file->path[0] == '\0') return ENOENT;
    int error = folder_make_for_file(file->path);
    if (error != 0) return error;

    FileStatus status;
    error = file_read_status(file->path, &status);
    bool exists = error == 0;
    if (exists) {
        if (status.type == ENTRY_FOLDER) return EISDIR;
        if ((error = file_check_writable(file->path)) != 0) return error;
        if (save_is_in_place(file->path)) return 0;
        if (path_resolve(file->path, file->target) == NULL) return errno;
    } else if (error == ENOENT) {
        memcpy(file->target, file->path, sizeof file->target);
    } else {
        return error;
    }

    int folder_length = (int)(path_find_name(file->target) - file->target);
    do {
        snprintf(file->temporary, sizeof file->temporary, "%.*s.tycho-%ld-%u.tmp", folder_length, file->target,
                 (long)getpid(), atomic_fetch_add(&serial, 1));
        error = descriptor_open(&file->descriptor, file->temporary, O_WRONLY | O_CREAT | O_EXCL) ? 0 : errno;
    } while (error == EEXIST);
    if (error != 0) file_remove(file->temporary);
    // The file may be private, or one that several users add to.
    if (error == 0 && exists) file_copy_permissions(&file->descriptor, &status);
    return error;
}

void save_set_progress_callback(void (*callback)(void)) {
    progress_callback = callback;
}

// A pipe gets small pieces, so that even a slow reader shows as progress.
static int write_pieces(void *context, const char *bytes, size_t length) {
    const PendingFile *file = context;
    void (*note_progress)(void) = progress_callback;
    size_t limit = file->temporary[0] == '\0' ? STREAM_PIECE_BYTES : length;
    for (size_t done = 0; done < length; done += limit) {
        size_t piece = length - done < limit ? length - done : limit;
        int error = descriptor_write(&file->descriptor, bytes + done, piece, DESCRIPTOR_NO_TIMEOUT);
        if (error != 0) return error;
        if (note_progress != NULL) note_progress();
    }
    return 0;
}

static int write_file(PendingFile *file, SaveWriter write, const void *content) {
    bool is_in_place = file->temporary[0] == '\0';
    if (is_in_place && !descriptor_open(&file->descriptor, file->path, O_WRONLY | O_APPEND)) return errno;
    sink_to_callback(&file->sink, write_pieces, file);
    write(&file->sink, content);
    int error = sink_flush(&file->sink);
    // A network file system may report a full disk only now.
    int close_error = descriptor_close(&file->descriptor);
    if (error == 0) error = close_error;
    if (is_in_place) return error;
    if (error == 0) error = file_replace(file->temporary, file->target);
    if (error != 0) file_remove(file->temporary);
    return error;
}

// If `write` is NULL, it only checks that the file can be created.
static int save(const char *path, SaveWriter write, const void *content) {
    PendingFile *file = malloc(sizeof *file);
    if (file == NULL) return record_failure(path, ENOMEM);
    int error = prepare_file(file, path);
    if (error == 0 && write != NULL) {
        error = write_file(file, write, content);
    } else if (file->descriptor.number != 0) {
        descriptor_close(&file->descriptor);
        file_remove(file->temporary);
    }
    record_failure(file->path, error);
    free(file);
    if (error != 0) errno = error;
    return error;
}

int save_file(const char *path, SaveWriter write, const void *content) {
    return save(path, write, content);
}

int save_check_path(const char *path) {
    return save(path, NULL, NULL);
}
