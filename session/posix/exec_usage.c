// What the processes under `tycho --exec` do. See exec_usage.h.
#include "session/exec_usage.h"

#include "base/file_time.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// Returns its path, or NULL.
static const char *find_fifo(void) {
    struct stat status;
    const char *path = os_get_trusted_variable(EXEC_USAGE_VARIABLE);
    return path != NULL && lstat(path, &status) == 0 && S_ISFIFO(status.st_mode) ? path : NULL;
}

void exec_usage_report(void) {
    int saved_errno = errno;
    const char *path = find_fifo();
    int descriptor = path != NULL ? open(path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (descriptor >= 0) close(descriptor);
    errno = saved_errno;
}

int64_t exec_usage_find_start_time(void) {
    const char *path = find_fifo();
    return path != NULL ? file_time_written(path) : 0;
}
