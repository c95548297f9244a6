// See standard_error.h.
#include "profiler/output/standard_error.h"

#include "base/descriptor.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static Descriptor remembered;
static atomic_bool is_remembered;

static void remember(void) {
    descriptor_borrow(&remembered, STDERR_FILENO);
    is_remembered = true;
}

void standard_error_remember(void) {
    static Once once;
    once_run(&once, remember);
}

static bool is_meant_for_messages(const Descriptor *file) {
    // dup2 clears this flag, so a file that has it was opened for another purpose.
    if (fcntl(file->number, F_GETFD) & FD_CLOEXEC) return false;
    int flags = fcntl(file->number, F_GETFL);
    struct stat status;
    // A pipe that the host makes for itself gets the lowest free number for its reading end, not its writing end.
    bool is_pipe = fstat(file->number, &status) == 0 && S_ISFIFO(status.st_mode);
    bool is_log = (flags & O_ACCMODE) == O_WRONLY && (is_pipe || (flags & O_APPEND) != 0);
    Descriptor as_output = {STDOUT_FILENO, file->device, file->inode};
    return is_log || descriptor_is_still_ours(&as_output) || isatty(file->number);
}

int standard_error_write(const char *bytes, size_t length, int timeout_milliseconds) {
    Descriptor file;
    if (!descriptor_borrow(&file, STDERR_FILENO)) return EBADF;
    if (is_remembered && !descriptor_is_still_ours(&remembered) && !is_meant_for_messages(&file)) return EBADF;
    return descriptor_write(&file, bytes, length, timeout_milliseconds);
}

bool standard_error_writer(void *data, const char *bytes, size_t length) {
    (void)data;
    return standard_error_write(bytes, length, DESCRIPTOR_NO_TIMEOUT) == 0;
}
