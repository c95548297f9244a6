// Chooses the paths of a session's files, so that none replaces another.
//
// Thread: any, without the session's lock.
#ifndef TYCHO_SESSION_FILE_NAMES_H
#define TYCHO_SESSION_FILE_NAMES_H

#include "session/session.h"

typedef enum { FILE_CPU_PROFILE, FILE_HEAP_PROFILE, FILE_WAIT_PROFILE, FILE_HEAP_SNAPSHOT } FileKind;

// As the session starts: where a name such as /dev/stdout stands for a descriptor, notes which file that is.
void file_names_note_streams(Session *session);

// Returns false, having complained, if the recorder's file is such a descriptor, and the program has closed it.
bool file_names_check_stream(const Session *session, RecorderKind recorder);

// Returns a path for the caller to free, or NULL, having complained. `ordinal` counts the session's earlier files of
// this kind. `${pid}` is expanded. A name that the user gave gets a suffix for each further state, process and file.
char *file_names_make_path(const Session *session, FileKind kind, uint32_t ordinal);

#endif
