/* The types, limits and paths that Tycho shares with the usual builds of Lua 5.4.
 *
 * These are part of the binary interface that compiled modules and hosts rely on, not settings. Only the search paths
 * may be overridden. The public headers use block comments, since C89 hosts include them too. */
#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* Linkage. The library is built with hidden visibility, so these mark everything that it exports. On Windows
 * a host or a module may define LUA_BUILD_AS_DLL, and a module also LUA_LIB to export what it declares with them. */
#ifdef __cplusplus
#define TYCHO_EXTERN extern "C"
#else
#define TYCHO_EXTERN extern
#endif
#if defined(_WIN32) && defined(LUA_BUILD_AS_DLL) && (defined(LUA_CORE) || defined(LUA_LIB))
#define LUA_API TYCHO_EXTERN __declspec(dllexport)
#elif defined(_WIN32) && defined(LUA_BUILD_AS_DLL)
#define LUA_API TYCHO_EXTERN __declspec(dllimport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define LUA_API TYCHO_EXTERN __attribute__((visibility("default")))
#else
#define LUA_API TYCHO_EXTERN
#endif
#define LUALIB_API LUA_API
#define LUAMOD_API LUA_API

/* Integers are 64 bits and floats are IEEE doubles. Modules test the selectors to learn that. */
#define LUA_INT_INT 1
#define LUA_INT_LONG 2
#define LUA_INT_LONGLONG 3
#define LUA_INT_TYPE LUA_INT_LONGLONG
#define LUA_FLOAT_FLOAT 1
#define LUA_FLOAT_DOUBLE 2
#define LUA_FLOAT_LONGDOUBLE 3
#define LUA_FLOAT_TYPE LUA_FLOAT_DOUBLE
#define LUA_32BITS 0

#define LUA_INTEGER long long
#define LUA_UNSIGNED unsigned long long
#define LUAI_UACINT LUA_INTEGER /* the type to pass for LUA_INTEGER_FMT */
#define LUA_INTEGER_FRMLEN "ll"
#define LUA_INTEGER_FMT "%lld"
#define LUA_MININTEGER LLONG_MIN
#define LUA_MAXINTEGER LLONG_MAX
#define LUA_MAXUNSIGNED ULLONG_MAX

#define LUA_NUMBER double
#define LUAI_UACNUMBER double /* the type to pass for LUA_NUMBER_FMT */
#define LUA_NUMBER_FRMLEN ""
#define LUA_NUMBER_FMT "%.14g"

#define LUA_KCONTEXT intptr_t

/* Stores the whole float `number` in `*out` and gives 1, or gives 0 if no integer is that large. */
#define lua_numbertointeger(number, out)                                                 \
    ((number) >= (LUA_NUMBER)LUA_MININTEGER && (number) < -(LUA_NUMBER)LUA_MININTEGER && \
     (*(out) = (LUA_INTEGER)(number), 1))

/* Conversions that modules borrow. Each needs the C header of the function it names. */
#define lua_integer2str(text, size, integer) snprintf((text), (size), LUA_INTEGER_FMT, (LUAI_UACINT)(integer))
#define lua_number2str(text, size, number) snprintf((text), (size), LUA_NUMBER_FMT, (LUAI_UACNUMBER)(number))
#define lua_pointer2str(text, size, pointer) snprintf((text), (size), "%p", (pointer))
#define lua_str2number(text, end) strtod((text), (end))
#define lua_getlocaledecpoint() (localeconv()->decimal_point[0])
#define l_mathop(function) function
#define l_floor(number) (floor(number))

#if defined(__GNUC__)
#define luai_likely(condition) (__builtin_expect((condition) != 0, 1))
#define luai_unlikely(condition) (__builtin_expect((condition) != 0, 0))
#else
#define luai_likely(condition) (condition)
#define luai_unlikely(condition) (condition)
#endif

/* Sizes that are compiled into callers. */
#define LUAI_MAXSTACK 1000000           /* slots in one coroutine's stack */
#define LUA_EXTRASPACE (sizeof(void *)) /* bytes for the host, just before each lua_State */
#define LUA_IDSIZE 60                   /* bytes in lua_Debug.short_src */
#define LUAL_BUFFERSIZE ((int)(16 * sizeof(void *) * sizeof(LUA_NUMBER)))

/* Union members that give a userdata's alignment. */
#define LUAI_MAXALIGN          \
    LUA_NUMBER align_number;   \
    LUA_INTEGER align_integer; \
    void *align_pointer

/* Where `require` looks. TYCHO_MULTIARCH is a string such as "x86_64-linux-gnu". */
#define LUA_PATH_SEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXEC_DIR "!" /* on Windows, the folder of the program */
#define LUA_IGMARK "-"   /* a module's luaopen_ name ignores what follows this */

#define LUA_VDIR "5.4"

#ifdef _WIN32

#ifndef LUA_USE_WINDOWS
#define LUA_USE_WINDOWS
#endif

#define LUA_DIRSEP "\\"
#define LUA_CDIR LUA_EXEC_DIR "\\"
#define LUA_LDIR LUA_CDIR "lua\\"
#define LUA_SHRDIR LUA_CDIR "..\\share\\lua\\" LUA_VDIR "\\"
#define TYCHO_TEMPLATES_IN(folder) folder "?.lua;" folder "?\\init.lua"

/* clang-format off */
#ifndef LUA_PATH_DEFAULT
#define LUA_PATH_DEFAULT                                                \
    TYCHO_TEMPLATES_IN(LUA_LDIR) ";" TYCHO_TEMPLATES_IN(LUA_CDIR) ";"   \
    TYCHO_TEMPLATES_IN(LUA_SHRDIR) ";" TYCHO_TEMPLATES_IN(".\\")
#endif

#ifndef LUA_CPATH_DEFAULT
#define LUA_CPATH_DEFAULT                                               \
    LUA_CDIR "?.dll;" LUA_CDIR "..\\lib\\lua\\" LUA_VDIR "\\?.dll;"     \
    LUA_CDIR "loadall.dll;" ".\\?.dll"
#endif
/* clang-format on */

#else

#define LUA_DIRSEP "/"
#define LUA_ROOT "/usr/local/"
#define LUA_LDIR LUA_ROOT "share/lua/" LUA_VDIR "/"
#define LUA_CDIR LUA_ROOT "lib/lua/" LUA_VDIR "/"

#ifdef TYCHO_MULTIARCH
#define TYCHO_MULTIARCH_CPATH "/usr/lib/" TYCHO_MULTIARCH "/lua/" LUA_VDIR "/?.so;"
#else
#define TYCHO_MULTIARCH_CPATH ""
#endif

/* clang-format off */
#ifndef LUA_PATH_DEFAULT
#define LUA_PATH_DEFAULT                                                            \
    LUA_LDIR "?.lua;" LUA_LDIR "?/init.lua;"                                        \
    LUA_CDIR "?.lua;" LUA_CDIR "?/init.lua;"                                        \
    "/usr/share/lua/" LUA_VDIR "/?.lua;" "/usr/share/lua/" LUA_VDIR "/?/init.lua;"  \
    "./?.lua;" "./?/init.lua"
#endif

#ifndef LUA_CPATH_DEFAULT
#define LUA_CPATH_DEFAULT                                                           \
    LUA_CDIR "?.so;" TYCHO_MULTIARCH_CPATH "/usr/lib/lua/" LUA_VDIR "/?.so;"        \
    LUA_CDIR "loadall.so;" "./?.so"
#endif
/* clang-format on */

#endif

/* Define LUA_COMPAT_5_3 before including lua.h to get older spellings of the C API. What it does for scripts (math.pow,
 * `<=` through __lt) is always on. */
#ifdef LUA_COMPAT_5_3
#define LUA_COMPAT_APIINTCASTS
#define LUA_COMPAT_MATHLIB
#define LUA_COMPAT_LT_LE
#define lua_objlen(L, index) lua_rawlen(L, (index))
#define lua_strlen(L, index) lua_rawlen(L, (index))
#define lua_equal(L, left, right) lua_compare(L, (left), (right), LUA_OPEQ)
#define lua_lessthan(L, left, right) lua_compare(L, (left), (right), LUA_OPLT)
#endif

#endif
