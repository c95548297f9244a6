// See file_lock.h. Unlike POSIX's locks, flock also keeps out the other threads of a process.
#include "base/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

int file_lock_take(Descriptor *out, const char *path) {
    if (!descriptor_open(out, path, O_RDWR | O_CREAT)) return errno;
    int error = EINTR;
    while (error == EINTR) error = flock(out->number, LOCK_EX) == 0 ? 0 : errno;
    struct stat status;
    if (error == 0 && stat(path, &status) != 0) {
        error = errno == ENOENT ? EAGAIN : errno;
    } else if (error == 0 && ((uint64_t)status.st_dev != out->device || status.st_ino != out->inode)) {
        error = EAGAIN;
    }
    if (error != 0) file_lock_release(out);
    return error;
}

// Closing would not do, since a child that was forked meanwhile shares the lock.
void file_lock_release(Descriptor *lock) {
    if (descriptor_is_still_ours(lock)) flock(lock->number, LOCK_UN);
    descriptor_close(lock);
}
