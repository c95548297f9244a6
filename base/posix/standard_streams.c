// See standard_streams.h.
#include "base/standard_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_also_output(const Descriptor *errors) {
    return descriptor_is_still_ours(&(Descriptor){STANDARD_OUTPUT, errors->device, errors->inode});
}

bool standard_error_is_for_messages(const Descriptor *errors) {
    // dup2 clears this flag, so a file that has it was opened for another purpose.
    if (fcntl(errors->number, F_GETFD) & FD_CLOEXEC) return false;
    int flags = fcntl(errors->number, F_GETFL);
    struct stat status;
    // A pipe that the host makes for itself gets the lowest free number for its reading end, not its writing end.
    bool is_pipe = fstat(errors->number, &status) == 0 && S_ISFIFO(status.st_mode);
    bool is_log = (flags & O_ACCMODE) == O_WRONLY && (is_pipe || (flags & O_APPEND) != 0);
    return is_log || is_also_output(errors) || isatty(errors->number);
}

void standard_output_flush_if_shared(void) {
    Descriptor errors;
    if (!descriptor_borrow(&errors, STANDARD_ERROR) || !is_also_output(&errors) || ftrylockfile(stdout) != 0) return;
    fflush(stdout);
    funlockfile(stdout);
}

bool standard_stream_takes_control_codes(int number) {
    const char *kind = getenv("TERM");
    return isatty(number) && (kind == NULL || strcmp(kind, "dumb") != 0);
}

int standard_stream_write(int number, const char *bytes, size_t length) {
    Descriptor stream;
    return descriptor_borrow(&stream, number) ? descriptor_write(&stream, bytes, length, DESCRIPTOR_NO_TIMEOUT) : EBADF;
}
