// Saves files through a temporary name. See save.h.
#include "profiler/output/save.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The part of a path that an error message keeps. It is small because every thread of the host gets a copy.
enum { MESSAGE_PATH_BYTES = 400 };
static _Thread_local char last_error[MESSAGE_PATH_BYTES + 112];

// A file that is being written.
typedef struct Draft {
    char path[SAVE_PATH_BYTES];           // as the user knows it
    char target[SAVE_PATH_BYTES];         // with symbolic links followed, so that a link stays a link
    char temporary[SAVE_PATH_BYTES + 48]; // empty if the target is written in place
    Descriptor descriptor;
    Sink sink;
} Draft;

const char *save_last_error(void) {
    return last_error;
}

static int report(const char *path, int error) {
    if (error == 0) return 0;
    const char *more = strlen(path) > MESSAGE_PATH_BYTES ? "..." : "";
    snprintf(last_error, sizeof last_error, "cannot write '%.*s%s': %s", MESSAGE_PATH_BYTES, path, more,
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

static int create_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int error = mkdir(path, 0777) == 0 ? 0 : errno;
        bool exists = error == 0 || access(path, F_OK) == 0;
        *slash = '/';
        if (!exists) return error;
    }
    return 0;
}

// Decides where the bytes go, and creates the temporary file if there is to be one.
static int draft_begin(Draft *draft, const char *path) {
    static atomic_uint serial;
    draft->temporary[0] = '\0';
    draft->descriptor = (Descriptor){0};
    if (!save_expand_path(path, draft->path)) return ENAMETOOLONG;
    if (draft->path[0] == '\0') return ENOENT;
    int error = create_folders(draft->path);
    if (error != 0) return error;

    struct stat status;
    if (stat(draft->path, &status) == 0) {
        if (S_ISDIR(status.st_mode)) return EISDIR;
        if (access(draft->path, W_OK) != 0) return errno;
        // /dev/stdout may lead to a regular file, which the shell has open and a rename would take from it.
        bool is_stream = strncmp(draft->path, "/dev/std", 8) == 0 || strncmp(draft->path, "/dev/fd/", 8) == 0;
        if (is_stream || !S_ISREG(status.st_mode)) return 0;
        if (realpath(draft->path, draft->target) == NULL) return errno;
    } else if (errno == ENOENT) {
        memcpy(draft->target, draft->path, sizeof draft->target);
    } else {
        return errno;
    }

    const char *slash = strrchr(draft->target, '/');
    int folder_length = slash == NULL ? 0 : (int)(slash + 1 - draft->target);
    do {
        snprintf(draft->temporary, sizeof draft->temporary, "%.*s.tycho-%ld-%u.tmp", folder_length, draft->target,
                 (long)getpid(), atomic_fetch_add(&serial, 1));
        error = descriptor_open(&draft->descriptor, draft->temporary, O_WRONLY | O_CREAT | O_EXCL) ? 0 : errno;
    } while (error == EEXIST);
    if (error != 0) unlink(draft->temporary);
    return error;
}

static int draft_write(Draft *draft, SaveWriter write, const void *content) {
    bool is_in_place = draft->temporary[0] == '\0';
    if (is_in_place && !descriptor_open(&draft->descriptor, draft->path, O_WRONLY | O_APPEND)) return errno;
    sink_to_descriptor(&draft->sink, &draft->descriptor);
    write(&draft->sink, content);
    int error = sink_flush(&draft->sink);
    // A network file system may report a full disk only now.
    int close_error = descriptor_close(&draft->descriptor);
    if (error == 0) error = close_error;
    if (is_in_place) return error;
    if (error == 0 && rename(draft->temporary, draft->target) != 0) error = errno;
    if (error != 0) unlink(draft->temporary);
    return error;
}

// With no `write`, stops short of writing.
static int save(const char *path, SaveWriter write, const void *content) {
    Draft *draft = malloc(sizeof *draft);
    if (draft == NULL) return report(path, ENOMEM);
    int error = draft_begin(draft, path);
    if (error == 0 && write != NULL) {
        error = draft_write(draft, write, content);
    } else if (draft->descriptor.number != 0) {
        descriptor_close(&draft->descriptor);
        unlink(draft->temporary);
    }
    report(draft->path, error);
    free(draft);
    if (error != 0) errno = error;
    return error;
}

int save_file(const char *path, SaveWriter write, const void *content) {
    return save(path, write, content);
}

int save_check_path(const char *path) {
    return save(path, NULL, NULL);
}
