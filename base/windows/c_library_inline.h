// Part of base/c_library.h, which says what these are.
#ifndef TYCHO_BASE_WINDOWS_C_LIBRARY_INLINE_H
#define TYCHO_BASE_WINDOWS_C_LIBRARY_INLINE_H

#include <locale.h>
#include <stdio.h>

#define locale_decimal_mark() (localeconv()->decimal_point)

#define stream_lock _lock_file
#define stream_unlock _unlock_file
#define stream_get_locked _getc_nolock
#define stream_seek _fseeki64
#define stream_tell _ftelli64

enum { STREAMS_HAVE_TEXT_MODE = 1, POINTERS_PRINT_WITH_0X = 0 };
#define MODE_NOT_INHERITED "N"

// This longjmp unwinds each frame. That is slower than a bare jump, but runs the destructors and __finally blocks of
// code from Microsoft's compiler, which hosts of the usual lua54.dll rely on.
#define SET_JUMP setjmp
#define LONG_JUMP longjmp

#endif
