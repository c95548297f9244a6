// A socket that Tycho keeps open in a host's process, where a daemon may close it and reuse its number.
//
// Thread: one at a time for each.
#ifndef TYCHO_BASE_DESCRIPTOR_H
#define TYCHO_BASE_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

// A zeroed one is closed.
typedef struct Descriptor {
    int number; // above the standard streams, which a host that has closed one expects to get back
    uint64_t device;
    uint64_t inode;
} Descriptor;

// Takes over `number`, and may move it. Returns false with errno set if that fails, or if `number` is -1.
bool descriptor_adopt(Descriptor *out, int number);

// False once it is closed, by us or by the host. Ask before every use that may come after the host has run.
bool descriptor_is_still_ours(const Descriptor *descriptor);

// Forgets it, and closes it only if it is still ours.
void descriptor_close(Descriptor *descriptor);

#endif
