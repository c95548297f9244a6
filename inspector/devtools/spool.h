// A temporary file that holds output until a slow client has taken it. It has no name, and only its owner could read
// it.
//
// Thread: one at a time, without the lock, since a disk can block.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_SPOOL_H
#define TYCHO_INSPECTOR_DEVTOOLS_SPOOL_H

#include "base/descriptor.h"

// A zeroed one is closed.
typedef struct Spool {
    Descriptor file;
    uint64_t written_bytes;
    uint64_t read_bytes;
} Spool;

static inline bool spool_is_open(const Spool *spool) {
    return spool->file.number != 0;
}

// These return 0 or an errno value. A read gives less than `capacity` only at the end. What a failed write has
// left in the file is not read.
int spool_open(Spool *spool);
int spool_write(Spool *spool, const char *bytes, size_t length);
int spool_read(Spool *spool, char *out, size_t capacity, size_t *out_length);

void spool_close(Spool *spool);

#endif
