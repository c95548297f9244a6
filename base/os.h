// What the VM asks of the system beyond C11 and POSIX. A port supplies these; each says what will do where the system
// has nothing better.
//
// Thread: any.
#ifndef TYCHO_BASE_OS_H
#define TYCHO_BASE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Copies from an address that another thread may just have freed, and returns false instead of crashing. If it always
// fails, there are no stacks of a VM that is blocked in C.
bool platform_peek(void *copy, const void *address, size_t bytes);

// Whether the addresses from `low` to `high` lie on the stack that the system gave to the calling thread. If it always
// says no, a call on another lua_State under large C frames is a root in profiles and has a limit on depth of its own,
// and a heap profile that is written in exit() counts garbage as live, and says so.
bool platform_is_on_own_stack(uintptr_t low, uintptr_t high);

// Has malloc give its free memory back to the system. It may do nothing.
void platform_return_free_memory(void);

// memmem, which must not take quadratic time.
const char *platform_find_bytes(const char *haystack, size_t haystack_length, const char *needle, size_t needle_length);

// Changes when the classes of <ctype.h> do. It is asked at every pattern match.
uintptr_t platform_identify_locale(void);

// flockfile, unless the process has one thread. Returns whether it locked.
bool platform_lock_file(FILE *file);

// Moves what the locked `file` has buffered to `out`, up to and including a line break. Returns the length, which may
// always be 0.
size_t platform_take_buffered_line(FILE *file, char *out, size_t capacity);

// These do as fwrite, clearerr and ferror do, more quickly where they can.
bool platform_write(FILE *file, const char *bytes, size_t length);
void platform_clear_file_flags(FILE *file);
bool platform_file_has_error(FILE *file);

#endif
