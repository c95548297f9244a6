// Redirects the calls that the program and its libraries make to other libraries' functions, by changing the slots in
// which the loader has put those functions' addresses. Each system defines these. If imports_prepare
// always says no, heap profiles have no native part.
//
// Thread: any. All but the first three functions are for a task of imports_run_locked. None allocates.
// Invariant: no list of changed slots is kept, so nothing dangles when a library is unloaded. A changed slot is known
// by the hook that it holds.
#ifndef TYCHO_BASE_IMPORTS_H
#define TYCHO_BASE_IMPORTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void (*AnyFunction)(void);

// The addresses of the program, or of one library.
typedef struct LibraryRange {
    uintptr_t start;
    uintptr_t end;
} LibraryRange;

typedef struct Definition {
    AnyFunction function; // NULL if there is none
    uintptr_t stub;       // what a program at a fixed address has everyone take for the function's address, or 0
    LibraryRange library;
    bool is_in_program;
} Definition;

typedef struct Import {
    const char *name; // of three letters or more
    AnyFunction hook;
    bool ignores_null; // the function does nothing if its first argument is NULL, whatever the next two are
    Definition original;
} Import;

// Each is called on the thread that is about to call the loader, and must keep errno.
typedef struct LoaderWatcher {
    void (*before_open)(void);
    void (*before_lookup)(void); // of a symbol, which is how code first reaches a library that it has opened
} LoaderWatcher;

// Returns false if this system's slots cannot be changed. The watcher, which is in static memory, is called while any
// are. Call it without any lock.
bool imports_prepare(const LoaderWatcher *watcher);

// Whether the process has only ever had one thread. It may always say no.
bool imports_is_single_threaded(void);

// Calls `task` while no library can come or go, and no other task runs. A child that is forked meanwhile would find
// the loader locked for good.
void imports_run_locked(void (*task)(void *context), void *context);

// The definition that the whole process binds to, if that is in the program, the C library or a library between the
// two. Those are never unloaded.
Definition imports_find(const char *name);

// Whether the library that holds `definition` has a slot for the function called `name`.
bool imports_library_uses(const Definition *definition, const char *name);

// How many libraries have ever been loaded.
uint64_t imports_count_loads(void);

// Puts the hooks in the slots that lead to the originals, in each library that has been loaded since the last call.
// An import with no original is left alone, and so is a library that is bound to another definition. Returns false if
// the loader is still at work on a library, which a later call will see to.
bool imports_patch(const Import *imports, size_t count);

// Puts the originals back, in every library.
void imports_restore(const Import *imports, size_t count);

// The address from which the thread's variables lie at fixed distances, in the libraries that imports_find searches.
// Any thread may ask at any time. 0 if there is none.
static inline uintptr_t imports_thread_pointer(void) {
    uintptr_t pointer = 0;
#if defined __ELF__ && defined __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#elif defined __ELF__ && defined __aarch64__
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

static inline bool library_range_holds(LibraryRange range, uintptr_t address) {
    return address >= range.start && address < range.end;
}

#endif
