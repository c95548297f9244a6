// Opens cJSON privately. See cjson_library.h.
#include "inspector/devtools/cjson_library.h"

#include "base/thread.h"
#include "inspector/platform.h"

#include <dlfcn.h>

struct Cjson cjson;

static bool find_functions(void) {
    void *library = platform_open_private_library(platform_cjson_file, "cJSON_Delete");
#define FIND_IN_CJSON(name) &&(cjson.name = (__typeof__(cjson.name))dlsym(library, "cJSON_" #name)) != NULL
    return library != NULL CJSON_FUNCTIONS(FIND_IN_CJSON);
}

// A failure is not remembered, since the process may only have been short of memory or descriptors.
bool cjson_library_load(void) {
    static Mutex lock;
    static bool is_loaded;
    mutex_lock(&lock);
    bool succeeded = is_loaded = is_loaded || find_functions();
    mutex_unlock(&lock);
    return succeeded;
}
