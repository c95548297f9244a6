// Has the compiler check the calls of a function that formats as printf does.
#ifndef TYCHO_BASE_PRINTF_FORMAT_H
#define TYCHO_BASE_PRINTF_FORMAT_H

// MinGW's gcc takes `printf` to mean that of msvcrt.dll, which lacks C99's formats.
#if defined __MINGW32__ && !defined __clang__
#define PRINTF_FORMAT(position, first_value) __attribute__((format(gnu_printf, position, first_value)))
#else
#define PRINTF_FORMAT(position, first_value) __attribute__((format(printf, position, first_value)))
#endif

#endif
