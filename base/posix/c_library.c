// See base/c_library.h.
#include "base/c_library.h"

#include "base/date_conversion.h"

#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

bool locale_orders_by_bytes(void) {
    return uselocale((locale_t)0) == LC_GLOBAL_LOCALE && strcmp(setlocale(LC_COLLATE, NULL), "C") == 0;
}

const char *locale_choose(int category, const char *name) {
    return setlocale(category, name);
}

FILE *stream_open(const char *path, const char *mode) {
    return fopen(path, mode);
}

bool stream_set_buffering(FILE *file, int mode, size_t bytes) {
    return setvbuf(file, NULL, mode, bytes) == 0;
}

bool temporary_name_make(char out[TEMPORARY_NAME_CAPACITY]) {
    static const char pattern[] = "/tmp/lua_XXXXXX";
    int descriptor = mkstemp(memcpy(out, pattern, sizeof pattern));
    if (descriptor >= 0) close(descriptor);
    return descriptor >= 0;
}

FileLimits file_limits_read(void) {
    struct rlimit limit;
    bool has_limit = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > 0 && limit.rlim_cur < INT_MAX;
    return (FileLimits){has_limit ? limit.rlim_cur : INT_MAX, FD_SETSIZE};
}

bool file_number_is_open(int number) {
    return fcntl(number, F_GETFD) != -1;
}

const char *environment_read(const char *name) {
    return getenv(name);
}

bool command_accepts_pipe_mode(const char *mode) {
    return strcmp(mode, "r") == 0 || strcmp(mode, "w") == 0;
}

CommandEnding command_read_status(int status) {
    if (WIFSIGNALED(status)) return (CommandEnding){true, WTERMSIG(status)};
    return (CommandEnding){false, WIFEXITED(status) ? WEXITSTATUS(status) : status};
}

bool date_split(time_t seconds, bool is_universal, struct tm *out) {
    return (is_universal ? gmtime_r : localtime_r)(&seconds, out) != NULL;
}

size_t date_measure_conversion(const char *text) {
    return date_measure_c99_conversion(text);
}

size_t date_format(char *out, size_t capacity, const char *conversion, const struct tm *date) {
    return strftime(out, capacity, conversion, date);
}
