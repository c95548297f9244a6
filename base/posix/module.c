// See base/module.h.
#include "base/module.h"

#include <dlfcn.h>

Module *module_open(const char *path, bool shares_symbols, const char *identity, ModuleError *out_error) {
    (void)identity;
    Module *module = dlopen(path, RTLD_NOW | (shares_symbols ? RTLD_GLOBAL : RTLD_LOCAL));
    if (module == NULL) out_error->text = dlerror();
    return module;
}

ModuleFunction module_find_function(Module *module, const char *name, ModuleError *out_error) {
    ModuleFunction function = (ModuleFunction)dlsym(module, name);
    if (function == NULL) out_error->text = dlerror();
    return function;
}

void module_close(Module *module) {
    dlclose(module);
}

bool module_find_program_folder(char out[PROGRAM_FOLDER_CAPACITY]) {
    out[0] = '\0';
    return false;
}
