// A lock on a file, for threads and processes that take turns to replace it. Each system has this.
//
// Thread: any.
#ifndef TYCHO_BASE_FILE_LOCK_H
#define TYCHO_BASE_FILE_LOCK_H

#include "base/descriptor.h"

// Creates the file if need be, and waits for its lock. Returns 0 or an errno value, which is EAGAIN if the file was
// replaced meanwhile, so that the caller must try again.
int file_lock_take(Descriptor *out, const char *path);

void file_lock_release(Descriptor *lock);

#endif
