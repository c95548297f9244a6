// See base/c_library.h. This is for the Universal C Runtime, or for the older msvcrt.dll.
#include "base/c_library.h"

#include "base/date_conversion.h"
#include "base/os.h"

#include <inttypes.h>
#include <io.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

// MinGW's headers lack it. The code page is 0 only in the C locale.
_CRTIMP unsigned ___lc_collate_cp_func(void);

// Each call of setlocale, even one that only asks, frees the text that it has last given to any thread.
bool locale_orders_by_bytes(void) {
    return ___lc_collate_cp_func() == 0;
}

// The runtime ends the process, whatever the handler, for a name that it cannot decode or has no room for. A name may
// list several locales.
static bool is_safe_locale_name(const char *name) {
    enum { MAX_LOCALE_BYTES = 130, MAX_CODE_PAGE_BYTES = 15 };
    for (const char *at = name; *at != '\0'; at++) {
        if (strcspn(at, ";") > MAX_LOCALE_BYTES || (*at == '.' && strcspn(at + 1, ".;") > MAX_CODE_PAGE_BYTES))
            return false;
    }
    return mbstowcs(NULL, name, 0) != (size_t)-1;
}

const char *locale_choose(int category, const char *name) {
    return name == NULL || is_safe_locale_name(name) ? setlocale(category, name) : NULL;
}

FILE *stream_open(const char *path, const char *mode) {
    char once_each[sizeof "r+b"] = {0};
    size_t length = strcspn(mode, "b") + 1;
    return fopen(path, memcpy(once_each, mode, length < sizeof once_each ? length : sizeof once_each - 1));
}

bool stream_set_buffering(FILE *file, int mode, size_t bytes) {
    enum { MIN_BYTES = 2, DEFAULT_BYTES = 4096 };
    return setvbuf(file, NULL, mode, bytes >= MIN_BYTES && bytes <= INT_MAX ? bytes : DEFAULT_BYTES) == 0;
}

// The tmpnam of msvcrt.dll names a file at the root of the drive, where most users may not write.
bool temporary_name_make(char out[TEMPORARY_NAME_CAPACITY]) {
    uint64_t random = 0;
    DWORD length = GetTempPathA(MAX_PATH + 1, out);
    if (length == 0 || length > MAX_PATH || !os_read_random(&random, sizeof random)) return false;
    snprintf(out + length, TEMPORARY_NAME_CAPACITY - length, "lua_%016" PRIx64, random);
    return true;
}

// Streams run out long before descriptors do, and sockets are neither.
FileLimits file_limits_read(void) {
    return (FileLimits){(uint64_t)_getmaxstdio(), INT_MAX};
}

static void allow_invalid_parameter(const wchar_t *expression, const wchar_t *function, const wchar_t *file,
                                    unsigned line, uintptr_t reserved) {
    (void)expression, (void)function, (void)file, (void)line, (void)reserved;
}

#ifdef _UCRT
// MinGW's headers lack it.
_CRTIMP _invalid_parameter_handler _set_thread_local_invalid_parameter_handler(_invalid_parameter_handler handler);
#define swap_parameter_handler _set_thread_local_invalid_parameter_handler
#else
// There, a call with a bad argument only fails.
static _invalid_parameter_handler swap_parameter_handler(_invalid_parameter_handler handler) {
    return handler;
}
#endif

bool file_number_is_open(int number) {
    _invalid_parameter_handler outer = swap_parameter_handler(allow_invalid_parameter);
    bool is_open = _get_osfhandle(number) != -1;
    swap_parameter_handler(outer);
    return is_open;
}

const char *environment_read(const char *name) {
    return strlen(name) < _MAX_ENV ? getenv(name) : NULL;
}

bool command_accepts_pipe_mode(const char *mode) {
    return (mode[0] == 'r' || mode[0] == 'w') && mode[mode[1] == 'b' || mode[1] == 't' ? 2 : 1] == '\0';
}

CommandEnding command_read_status(int status) {
    return (CommandEnding){false, status};
}

// The results of these two belong to the calling thread.
bool date_split(time_t seconds, bool is_universal, struct tm *out) {
    _invalid_parameter_handler outer = swap_parameter_handler(allow_invalid_parameter);
    const struct tm *date = is_universal ? gmtime(&seconds) : localtime(&seconds);
    swap_parameter_handler(outer);
    if (date != NULL) *out = *date;
    return date != NULL;
}

// A '#' asks for the long form of a date, or for a number without leading zeros.
size_t date_measure_conversion(const char *text) {
    if (text[1] == '#') return byte_is_one_of(text[2], "HIMSUWYcdjmwxy") ? 3 : 0;
#ifdef _UCRT
    return date_measure_c99_conversion(text);
#else
    return byte_is_one_of(text[1], "%ABHIMSUWXYZabcdjmpwxyz") ? 2 : 0;
#endif
}

// No locale here has the other forms that 'E' and 'O' ask for.
size_t date_format(char *out, size_t capacity, const char *conversion, const struct tm *date) {
    const char plain[] = {'%', conversion[strlen(conversion) - 1], '\0'};
    return strftime(out, capacity, conversion[1] == '#' ? conversion : plain, date);
}
