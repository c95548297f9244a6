// The side of the processes that `tycho --exec` starts. See exec_witness.h.
#include "session/exec_witness.h"

#include "session/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// Returns its path, or NULL.
static const char *find_fifo(struct stat *out_status) {
    const char *path = platform_get_trusted_variable(EXEC_WITNESS_VARIABLE);
    return path != NULL && lstat(path, out_status) == 0 && S_ISFIFO(out_status->st_mode) ? path : NULL;
}

void exec_witness_report(void) {
    int saved_errno = errno;
    struct stat status;
    const char *path = find_fifo(&status);
    int descriptor = path != NULL ? open(path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (descriptor >= 0) close(descriptor);
    errno = saved_errno;
}

bool exec_witness_find_start_time(struct timespec *out_time) {
    struct stat status;
    if (find_fifo(&status) == NULL) return false;
    *out_time = status.st_mtim;
    return true;
}
