// See descriptor.h.
#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_keeping_errno(int number) {
    int error = errno;
    close(number);
    errno = error;
}

bool descriptor_adopt(Descriptor *out, int number) {
    *out = (Descriptor){0};
    if (number >= 0 && number <= STDERR_FILENO) {
        int low = number;
        number = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close_keeping_errno(low);
    }
    if (number < 0) return false;
    struct stat status;
    if (fstat(number, &status) != 0) {
        close_keeping_errno(number);
        return false;
    }
    *out = (Descriptor){number, status.st_dev, status.st_ino};
    return true;
}

bool descriptor_is_still_ours(const Descriptor *descriptor) {
    struct stat status;
    return descriptor->number != 0 && fstat(descriptor->number, &status) == 0 && status.st_dev == descriptor->device &&
           status.st_ino == descriptor->inode;
}

void descriptor_close(Descriptor *descriptor) {
    if (descriptor_is_still_ours(descriptor)) close_keeping_errno(descriptor->number);
    *descriptor = (Descriptor){0};
}
