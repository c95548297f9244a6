// What the servers ask of the system beyond C11 and POSIX. A port supplies these.
//
// Thread: any.
// Invariant: no descriptor made here blocks, or survives exec.
#ifndef TYCHO_INSPECTOR_PLATFORM_H
#define TYCHO_INSPECTOR_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>

// socket and accept, for streams. They return -1 with errno set on failure.
int platform_open_socket(int family);
int platform_accept(int listener);

// A wake-up is one descriptor, which is readable from being set until it is cleared. Opening returns -1 with errno set
// on failure.
int platform_open_wakeup(void);
void platform_set_wakeup(int descriptor);
void platform_clear_wakeup(int descriptor);

// In a forked child: puts a wake-up of its own in place of the parent's. Returns the same number, or -1.
int platform_renew_wakeup(int descriptor);

extern const char platform_cjson_file[];

// dlopen, for a library whose functions must neither replace a host's own copies nor be replaced by them. `symbol` is
// one of those functions.
void *platform_open_private_library(const char *file, const char *symbol);

#endif
