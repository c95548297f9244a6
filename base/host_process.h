// The start and the end of the process that Tycho is a guest in. Each system defines these.
//
// Thread: any.
#ifndef TYCHO_BASE_HOST_PROCESS_H
#define TYCHO_BASE_HOST_PROCESS_H

#include <stdbool.h>

// main's arguments with any Unicode that they were given, as paths.h wants it. They last as long as the process.
char **os_utf8_arguments(int argc, char **argv);

// atexit, for at most four handlers. Call it without any lock. On Windows a DLL's handlers also run if the host ends
// without the exit() of a shared C library, and by then its other threads are gone.
void os_call_at_exit(void (*handler)(void));

// Whether the process is ending, and the system has killed all its other threads wherever they were. No thread can then
// be started or waited for, and the locks that they held count as free.
bool os_has_killed_other_threads(void);

#endif
