// Part of base/c_library.h, which says what these are.
#ifndef TYCHO_BASE_POSIX_C_LIBRARY_INLINE_H
#define TYCHO_BASE_POSIX_C_LIBRARY_INLINE_H

#include <langinfo.h>
#include <stdio.h>

#define locale_decimal_mark() nl_langinfo(RADIXCHAR)

#define stream_lock flockfile
#define stream_unlock funlockfile
#define stream_get_locked getc_unlocked
#define stream_seek fseeko
#define stream_tell ftello

enum { STREAMS_HAVE_TEXT_MODE = 0, POINTERS_PRINT_WITH_0X = 1 };
#define MODE_NOT_INHERITED "e"

// The forms with an underscore save a system call.
#define SET_JUMP _setjmp
#define LONG_JUMP _longjmp

#endif
