// See spool.h.
#include "inspector/devtools/spool.h"

#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

// mkstemp would let a program that the host starts meanwhile inherit the file.
static int open_in(Spool *spool, const char *folder) {
    uint64_t number = 0;
    char path[PATH_MAX];
    if (!os_read_random((uint8_t *)&number, sizeof number)) return EIO;
    if (snprintf(path, sizeof path, "%s/tycho-%016" PRIx64, folder, number) >= (int)sizeof path) return ENAMETOOLONG;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return errno;
    unlink(path);
    return descriptor_adopt(&spool->file, file) ? 0 : errno;
}

// /tmp is often in memory, and so comes late. A container whose files are read-only may still have /dev/shm.
int spool_open(Spool *spool) {
    const char *folders[] = {os_get_trusted_variable("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"};
    int error = ENOENT;
    *spool = (Spool){0};
    for (size_t index = 0; index < sizeof folders / sizeof *folders && error != 0; index++) {
        if (folders[index] != NULL && folders[index][0] != '\0') error = open_in(spool, folders[index]);
    }
    return error;
}

int spool_write(Spool *spool, const char *bytes, size_t length) {
    int error = descriptor_write(&spool->file, bytes, length, DESCRIPTOR_NO_TIMEOUT);
    if (error == 0) spool->written_bytes += length;
    return error;
}

int spool_read(Spool *spool, char *out, size_t capacity, size_t *out_length) {
    uint64_t left = spool->written_bytes - spool->read_bytes;
    int error = descriptor_read(&spool->file, spool->read_bytes, out, left < capacity ? left : capacity, out_length);
    spool->read_bytes += *out_length;
    return error;
}

void spool_close(Spool *spool) {
    descriptor_close(&spool->file);
}
