// Opens cJSON privately. See cjson_library.h.
#include "inspector/devtools/cjson_library.h"

#include "inspector/platform.h"

#include <dlfcn.h>
#include <pthread.h>

struct Cjson cjson;

static bool find_functions(void) {
    void *library = platform_open_private_library(platform_cjson_file, "cJSON_Delete");
#define FIND_IN_CJSON(name) &&(cjson.name = (__typeof__(cjson.name))dlsym(library, "cJSON_" #name)) != NULL
    return library != NULL CJSON_FUNCTIONS(FIND_IN_CJSON);
}

// A failure is not remembered, since the process may only have been short of memory or descriptors.
bool cjson_library_load(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_loaded;
    pthread_mutex_lock(&lock);
    bool succeeded = is_loaded = is_loaded || find_functions();
    pthread_mutex_unlock(&lock);
    return succeeded;
}
