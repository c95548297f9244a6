// What Tycho asks of the system about memory, text and the process. Each system defines these; each says
// what will do where the system has nothing better.
//
// Thread: any.
#ifndef TYCHO_BASE_OS_H
#define TYCHO_BASE_OS_H

#include "base/descriptor.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// ---- Memory ----

// Copies from addresses that another thread may just have freed, and fails instead of crashing. It may hold
// descriptors, so open it for one task and close it at once. If it never opens, there are no stacks of a VM that is
// blocked in C.
typedef struct MemoryReader {
    Descriptor read_end;
    Descriptor write_end;
} MemoryReader;

bool memory_reader_open(MemoryReader *out);
bool memory_reader_copy(const MemoryReader *reader, void *copy, const void *address, size_t bytes);
void memory_reader_close(MemoryReader *reader);

// Whether the addresses from `low` to `high` lie on the stack that the system gave to the calling thread. If it always
// says no, a call on another lua_State under large C frames is a root in profiles and has a limit on depth of its own,
// and a heap profile that is written in exit() counts garbage as live, and says so.
bool os_is_on_own_stack(uintptr_t low, uintptr_t high);

// Has malloc give its free memory back to the system. It may do nothing.
void os_return_free_memory(void);

// Gives the whole pages of a block that is about to be freed back to the system. It may do nothing.
void os_discard_pages(void *block, size_t bytes);

// Whether a memory checker, such as ASan or Valgrind's Memcheck, has replaced malloc. If it always says no, a checker
// misses a host's use of dead objects.
bool os_malloc_is_checked(void);

// ---- Text ----

// memmem, which must not take quadratic time.
const char *os_find_bytes(const char *haystack, size_t haystack_length, const char *needle, size_t needle_length);

// Changes when the classes of <ctype.h> do. It is asked at every pattern match.
uintptr_t os_identify_locale(void);

// ---- The process ----

// Every signal's number is below this.
enum { OS_SIGNAL_LIMIT = 129 };

// pthread_atfork, for fork.c alone. It does nothing on a system without fork().
void os_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

// getenv, but NULL in a program that has more privileges than whoever started it. On Windows it is UTF-8,
// and lasts until the next call.
const char *os_get_trusted_variable(const char *name);

// The running program's file, as an absolute path without links. On failure errno says why, and there is no --exec.
bool os_find_own_program(char path[PATH_MAX]);

// The host's name, without its folder.
const char *os_program_name(void);

// Fills `out` with at most 256 bytes that nobody can guess.
bool os_read_random(void *out, size_t bytes);

// Stream sockets that do not block, and do not survive exec. On failure these return -1 or false, with errno set.
int os_open_socket(int family);
bool os_open_socket_pair(int out[2]);

// write(), except that a pipe without a reader and a file past the size limit only fail: the host gets no SIGPIPE or
// SIGXFSZ that it did not cause.
ptrdiff_t os_write_without_signals(int descriptor, const char *bytes, size_t length);

// ---- Shared libraries ----

// The file that hosts load Lua from, and the variable that lists where the dynamic linker looks for it first.
extern const char os_stand_in_name[];
extern const char os_library_path_variable[];

// What dlopen may know libedit by. The list ends in NULL, and may be empty.
extern const char *const os_libedit_names[];

// The program or shared library that holds Tycho, as an absolute path without links.
bool os_find_own_code(char path[PATH_MAX]);

// Keeps that library, which may be a plug-in of the host's, loaded until the process ends.
void os_keep_own_code_loaded(void);

// dlopen, for private_library.c. If the system isolates such a library, the libraries that it links are loaded afresh,
// and neither see the host's symbols nor show theirs to it. Otherwise it is only kept out of the global scope.
void *os_open_private_library(const char *path);
bool os_isolates_private_libraries(void);

// The exported function at exactly this address, or NULL. It should not wait for the dynamic linker's lock, under which
// the host's constructors run.
const char *os_find_symbol(uintptr_t address);

#endif
