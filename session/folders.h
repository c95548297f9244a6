// Prepares the folders that a session will write to, so that a mistake shows before the program runs.
//
// Thread: any.
#ifndef TYCHO_SESSION_FOLDERS_H
#define TYCHO_SESSION_FOLDERS_H

#include "session/options.h"
#include "tycho.h"

// Makes the folders absolute, and creates those that will be written to. On failure, says why.
TychoStatus folders_prepare(Options *options);

// Returns `name` if it is absolute, and otherwise its path in `folder`, for the caller to free; or NULL if there is no
// memory.
char *folders_join(const char *folder, const char *name);

#endif
