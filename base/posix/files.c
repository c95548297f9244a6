// See files.h.
#include "base/files.h"

#include "base/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// `result` is that of the call which has filled in `status`.
static int convert_status(int result, const struct stat *status, FileStatus *out) {
    *out = (FileStatus){.type = ENTRY_OTHER};
    if (result != 0) return errno;
    EntryType type = S_ISREG(status->st_mode)   ? ENTRY_REGULAR
                     : S_ISDIR(status->st_mode) ? ENTRY_FOLDER
                     : S_ISLNK(status->st_mode) ? ENTRY_LINK
                                                : ENTRY_OTHER;
    *out = (FileStatus){type, status->st_mode & 0777, (uint64_t)status->st_size, status->st_dev, status->st_ino};
    return 0;
}

int file_read_status(const char *path, FileStatus *out) {
    struct stat status;
    return convert_status(stat(path, &status), &status, out);
}

int file_read_link_status(const char *path, FileStatus *out) {
    struct stat status;
    return convert_status(lstat(path, &status), &status, out);
}

int file_read_open_status(const Descriptor *file, FileStatus *out) {
    struct stat status;
    return convert_status(fstat(file->number, &status), &status, out);
}

int file_check_writable(const char *path) {
    return access(path, W_OK) == 0 ? 0 : errno;
}

void file_copy_permissions(const Descriptor *file, const FileStatus *replaced) {
    (void)fchmod(file->number, (mode_t)replaced->permissions);
}

bool file_open_to_read(Descriptor *out, const char *path) {
    return descriptor_open(out, path, O_RDONLY | O_NONBLOCK);
}

// mkstemp would let a program that the host starts meanwhile inherit the file.
static int open_temporary_in(Descriptor *out, const char *folder) {
    uint64_t number = 0;
    char path[PATH_BYTES];
    if (!os_read_random(&number, sizeof number)) return EIO;
    if (snprintf(path, sizeof path, "%s/tycho-%016" PRIx64, folder, number) >= (int)sizeof path) return ENAMETOOLONG;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return errno;
    unlink(path);
    return descriptor_adopt(out, file) ? 0 : errno;
}

// /tmp is often in memory, and so comes late. A container whose files are read-only may still have /dev/shm.
int file_open_temporary(Descriptor *out) {
    const char *folders[] = {os_get_trusted_variable("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"};
    int error = ENOENT;
    for (size_t index = 0; index < sizeof folders / sizeof *folders && error != 0; index++) {
        if (folders[index] != NULL && folders[index][0] != '\0') error = open_temporary_in(out, folders[index]);
    }
    return error;
}

int file_open_for_c_library(const char *path, uint64_t *out_bytes) {
    int number = path != NULL ? open(path, O_RDONLY) : dup(STDIN_FILENO);
    struct stat status;
    *out_bytes = number >= 0 && fstat(number, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    return number;
}

int file_replace(const char *from, const char *to) {
    return rename(from, to) == 0 ? 0 : errno;
}

void file_remove(const char *path) {
    unlink(path);
}

int folder_make_for_file(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int error = mkdir(path, 0777) == 0 ? 0 : errno;
        bool exists = error == 0 || access(path, F_OK) == 0;
        *slash = '/';
        if (!exists) return error;
    }
    return 0;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int folder_visit(const char *path, bool (*visit)(void *context, const char *name), void *context) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0) return errno;
    bool goes_on = true;
    for (int index = 0; index < count; index++) {
        goes_on = goes_on && visit(context, entries[index]->d_name);
        free(entries[index]);
    }
    free((void *)entries);
    return 0;
}

char **folder_expand_wildcards(char **paths, size_t *count) {
    (void)count;
    return paths;
}
