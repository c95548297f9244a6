// Opens libuv and cJSON privately. See libraries.h.
#include "inspector/libraries.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

#define LIBUV_FILE "libuv.so.1"
#define CJSON_FILE "libcjson.so.1"

struct Libuv libuv;
struct Cjson cjson;

static const char *missing_file;

// A library's calls to its own functions go to the host's, if that exports another copy, unless it is bound deeply.
// That also hides a replaced malloc from it, so it is done only then.
static void *open_library(const char *file, const char *symbol) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (library != NULL) return library;
    return dlopen(file, RTLD_NOW | RTLD_LOCAL | (dlsym(RTLD_DEFAULT, symbol) != NULL ? RTLD_DEEPBIND : 0));
}

static void *find_function(void *library, const char *file, const char *symbol) {
    void *function = library != NULL ? dlsym(library, symbol) : NULL;
    if (function == NULL) missing_file = file;
    return function;
}

static void load(void) {
    void *library = open_library(LIBUV_FILE, "uv_run");
#define FIND_IN_LIBUV(name) libuv.name = (__typeof__(libuv.name))find_function(library, LIBUV_FILE, "uv_" #name);
    LIBUV_FUNCTIONS(FIND_IN_LIBUV)

    library = open_library(CJSON_FILE, "cJSON_Delete");
#define FIND_IN_CJSON(name) cjson.name = (__typeof__(cjson.name))find_function(library, CJSON_FILE, "cJSON_" #name);
    CJSON_FUNCTIONS(FIND_IN_CJSON)
}

const char *libraries_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return missing_file;
}
