// The servers on Linux, with glibc's dynamic linker. See platform.h.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "inspector/platform.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

const char platform_cjson_file[] = "libcjson.so.1";

int platform_open_socket(int family) {
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int platform_accept(int listener) {
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int platform_open_wakeup(void) {
    return eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
}

void platform_set_wakeup(int descriptor) {
    eventfd_write(descriptor, 1);
}

void platform_clear_wakeup(int descriptor) {
    eventfd_read(descriptor, &(eventfd_t){0});
}

// Closing first makes room in a process that is out of descriptors. The child has no other thread to take the number.
int platform_renew_wakeup(int descriptor) {
    close(descriptor);
    int own = platform_open_wakeup();
    if (own < 0 || own == descriptor) return own;
    int renewed = dup3(own, descriptor, O_CLOEXEC);
    close(own);
    return renewed;
}

// A library's calls to its own functions go to the host's, if that exports another copy, unless it is bound deeply.
// That also hides a replaced malloc from it, so it is done only then.
void *platform_open_private_library(const char *file, const char *symbol) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (library != NULL) return library;
    return dlopen(file, RTLD_NOW | RTLD_LOCAL | (dlsym(RTLD_DEFAULT, symbol) != NULL ? RTLD_DEEPBIND : 0));
}
