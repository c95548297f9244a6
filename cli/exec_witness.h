// Lets `tycho --exec` learn that some process under it made a Lua state on Tycho.
//
// The command listens on a FIFO and names it in the environment. A process reports by opening and closing it.
// Nothing is written, so a stale or wrong variable can harm no file and raise no SIGPIPE.
//
// Thread: any. It is all in the header because builds without the profiler compile no cli/*.c.
#ifndef TYCHO_CLI_EXEC_WITNESS_H
#define TYCHO_CLI_EXEC_WITNESS_H

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXEC_WITNESS_VARIABLE "TYCHO_EXEC_WITNESS"

static inline void exec_witness_report(void) {
    const char *path = secure_getenv(EXEC_WITNESS_VARIABLE);
    if (path == NULL) return;
    int saved_errno = errno;
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        int descriptor = open(path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
        if (descriptor >= 0) close(descriptor);
    }
    errno = saved_errno;
}

#endif
