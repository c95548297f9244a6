// See libdw.h.
#include "profiler/symbols/libdw.h"

#include <dlfcn.h>

// libelf's functions are found too, since libdw links it.
bool libdw_open(Libdw *out) {
    enum { ELF_VERSION = 1 };
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    bool has_all = library != NULL;
#define FIND(result, name, parameters) \
    has_all = has_all && (out->name = (result(*) parameters)dlsym(library, #name)) != NULL;
    LIBDW_FUNCTIONS(FIND)
#undef FIND
    if (!has_all) dlerror(); // or the host would take it for its own
    return has_all && out->elf_version(ELF_VERSION) != 0;
}
