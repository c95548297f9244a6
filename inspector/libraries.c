// Opens libuv and cJSON privately. See libraries.h.
#include "inspector/libraries.h"

#include "inspector/platform.h"

#include <dlfcn.h>
#include <pthread.h>

struct Libuv libuv;
struct Cjson cjson;

static bool find_libuv(void) {
    void *library = platform_open_private_library(platform_libuv_file, "uv_run");
#define FIND_IN_LIBUV(name) &&(libuv.name = (__typeof__(libuv.name))dlsym(library, "uv_" #name)) != NULL
    return library != NULL LIBUV_FUNCTIONS(FIND_IN_LIBUV);
}

static bool find_cjson(void) {
    void *library = platform_open_private_library(platform_cjson_file, "cJSON_Delete");
#define FIND_IN_CJSON(name) &&(cjson.name = (__typeof__(cjson.name))dlsym(library, "cJSON_" #name)) != NULL
    return library != NULL CJSON_FUNCTIONS(FIND_IN_CJSON);
}

// A failure is not remembered, since the process may only have been short of memory or descriptors.
const char *libraries_load(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool has_libuv, has_cjson;
    pthread_mutex_lock(&lock);
    has_libuv = has_libuv || find_libuv();
    has_cjson = has_cjson || find_cjson();
    const char *missing_file = !has_libuv ? platform_libuv_file : !has_cjson ? platform_cjson_file : NULL;
    pthread_mutex_unlock(&lock);
    return missing_file;
}
