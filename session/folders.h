// Prepares the folders that a session will write to, so that a mistake shows before the program runs.
//
// Thread: any.
#ifndef TYCHO_SESSION_FOLDERS_H
#define TYCHO_SESSION_FOLDERS_H

#include "session/options.h"
#include "tycho.h"

// Makes the folders absolute, and creates those that will be written to. On failure, says why.
TychoStatus folders_prepare(Options *options);

#endif
