// A file or socket that Tycho uses in a host's process, where a daemon may close it and reuse its number. On
// Windows it is a handle.
//
// Thread: one at a time for each. Where there are signals, nothing here allocates or takes a lock.
#ifndef TYCHO_BASE_DESCRIPTOR_H
#define TYCHO_BASE_DESCRIPTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A zeroed one is closed.
typedef struct Descriptor {
    int number; // above the standard streams, which a host that has closed one expects to get back
    uint64_t device;
    uint64_t inode;
} Descriptor;

// Takes over `number`, and may move it. Returns false with errno set if that fails, or if `number` is -1.
bool descriptor_adopt(Descriptor *out, int number);

// Likewise for a file, which it opens as open() does. Programs that the host runs do not inherit it.
bool descriptor_open(Descriptor *out, const char *path, int flags);

// Refers to the host's stdout or stderr, which is not ours to close. Returns false if the host has closed it.
bool descriptor_borrow(Descriptor *out, int number);

// False once it is closed, by us or by the host. Ask before every use that may come after the host has run.
bool descriptor_is_still_ours(const Descriptor *descriptor);

// The rest return 0 or an errno value, which is EBADF if it is no longer ours.

// Forgets it, and closes it only if it is still ours. It keeps errno.
int descriptor_close(Descriptor *descriptor);

// Reads from an offset in a regular file, until its end or until `capacity` bytes.
int descriptor_read(const Descriptor *descriptor, uint64_t offset, char *out, size_t capacity, size_t *out_length);

enum { DESCRIPTOR_NO_TIMEOUT = -1 };

// Writes all of `bytes`, and raises no signal. Returns ETIMEDOUT if the reader takes nothing for that long.
int descriptor_write(const Descriptor *descriptor, const char *bytes, size_t length, int timeout_milliseconds);

#endif
