// platform.h on Linux.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "profiler/platform.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

void platform_name_thread(pthread_t thread, const char *name) {
    pthread_setname_np(thread, name);
}

void platform_sharpen_waits(void) {
    prctl(PR_SET_TIMERSLACK, 1);
}

long platform_count_sleeps(void) {
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
}

// The file is not kept open, because hosts close descriptors that are not theirs.
bool platform_thread_is_runnable(clockid_t cpu_clock) {
    unsigned thread_id = ~(unsigned)cpu_clock >> 3; // as the kernel packs it
    char text[64];
    snprintf(text, sizeof text, "/proc/self/task/%u/stat", thread_id);
    int descriptor = open(text, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    ssize_t length = read(descriptor, text, sizeof text - 1);
    close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return name_end != NULL && strncmp(name_end, ") R", 3) == 0;
}

// The nearest exported symbol of a static function is some other function.
const char *platform_find_symbol(lua_CFunction function) {
    Dl_info symbol;
    return dladdr((void *)function, &symbol) != 0 && symbol.dli_saddr == (void *)function ? symbol.dli_sname : NULL;
}
