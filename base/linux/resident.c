// See resident.h.
#include "base/resident.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

// The file starts with three counts of pages: mapped, resident, and resident from files.
uint64_t os_count_private_resident_bytes(void) {
    int host_error = errno;
    char text[128] = "";
    int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        if (read(descriptor, text, sizeof text - 1) < 0) text[0] = '\0';
        close(descriptor);
    }
    uint64_t pages[3];
    char *next = text;
    for (int index = 0; index < 3; index++) pages[index] = strtoull(next, &next, 10);
    errno = host_error;
    return pages[1] > pages[2] ? (pages[1] - pages[2]) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}
