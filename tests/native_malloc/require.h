// For test programs that run under other allocators, and so do without Criterion.
#ifndef TYCHO_TESTS_NATIVE_MALLOC_REQUIRE_H
#define TYCHO_TESTS_NATIVE_MALLOC_REQUIRE_H

#include "modules/modules.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition), abort()))

// Opens a library in MODULE_FOLDER, and gives its `module`.
static inline const Module *open_module(const char *name, int flags, void **out_handle) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.so", MODULE_FOLDER, name);
    *out_handle = dlopen(path, flags);
    if (*out_handle == NULL) fprintf(stderr, "%s\n", dlerror());
    REQUIRE(*out_handle != NULL);
    return dlsym(*out_handle, "module");
}

#endif
