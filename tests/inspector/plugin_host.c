// Loads, calls and unloads a plug-in more often than glibc has linker namespaces: `plugin_host PLUGIN`.
#include <dlfcn.h>
#include <stdbool.h>

int main(int count, char **arguments) {
    for (int round = 0; count == 2 && round < 20; round++) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        if (!plugin || !((bool (*)(void))dlsym(plugin, "serve_briefly"))()) return 1;
        dlclose(plugin);
    }
    return count == 2 ? 0 : 2;
}
