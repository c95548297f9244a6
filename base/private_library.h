// A part of Tycho that is linked, in the ordinary way, with a library such as libuv, and is opened when first needed.
//
// Linking that library into Tycho itself would slow every start, and stop Tycho from running where it is missing. It
// would also put its functions where they replace those of a module that carries its own copy, and where a host's own
// copy replaces them.
//
// Thread: any.
// Invariant: a private library sees none of Tycho's other symbols, and may have a C library of its own. So it shares
// neither errno nor malloc with the rest, and frees only what it allocated.
#ifndef TYCHO_BASE_PRIVATE_LIBRARY_H
#define TYCHO_BASE_PRIVATE_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct PrivateLibraryContext {
    // The libraries that it links are copies which nothing else in the process uses, so it may change their settings.
    bool is_isolated;

    // The host's malloc and free. Unlike those of a second C library, they are safe to use after fork().
    void *(*allocate)(size_t bytes);
    void (*free)(void *memory);
} PrivateLibraryContext;

// The library's one exported function, which is called once. It returns the struct through which the library is used.
typedef const void *PrivateLibraryEntry(const PrivateLibraryContext *context);
#define PRIVATE_LIBRARY_EXPORT __attribute__((visibility("default")))

typedef struct PrivateLibrary {
    const char *file;
    const char *entry;
    _Atomic(const void *) functions; // what the entry returned; NULL until it is loaded
} PrivateLibrary;

typedef struct LibraryError {
    char text[512];
} LibraryError;

// Loads it for good, unless that has been done. It is looked for beside the program or library that holds Tycho, on the
// system's library path, and where Tycho was to be installed and was built. Call it without any lock: the loader's own
// is held while a host's constructors run.
bool private_library_load(PrivateLibrary *library, LibraryError *out_error);

#endif
