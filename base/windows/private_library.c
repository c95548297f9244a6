// Finds and opens private libraries. See private_library.h.
#include "base/private_library.h"

#include "base/os.h"
#include "base/thread.h"
#include "base/windows/win32.h"

#include <stdio.h>
#include <stdlib.h>

// Neither the working folder nor PATH is searched, for it or for the DLLs that it needs.
static HMODULE open_beside_own_code(const char *file) {
    enum { MAX_NAME_CHARACTERS = 64 };
    wchar_t *own = win32_find_module_file(win32_own_module()), *slash = own != NULL ? wcsrchr(own, L'\\') : NULL;
    wchar_t *path = slash != NULL ? calloc(wcslen(own) + MAX_NAME_CHARACTERS, sizeof *path) : NULL;
    HMODULE library = NULL;
    if (path != NULL) {
        wcscpy(path, own);
        MultiByteToWideChar(CP_UTF8, 0, file, -1, path + (slash + 1 - own), MAX_NAME_CHARACTERS);
        library = LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    }
    free(path);
    free(own);
    return library;
}

bool private_library_load(PrivateLibrary *library, LibraryError *out_error) {
    static Mutex entering;
    if (library->functions != NULL) return true;
    HMODULE module = open_beside_own_code(library->file);
    PrivateLibraryEntry *entry =
        module != NULL ? (PrivateLibraryEntry *)(Win32Function)GetProcAddress(module, library->entry) : NULL;
    if (entry == NULL) {
        snprintf(out_error->text, sizeof out_error->text, "%s%s", library->file,
                 module != NULL ? " is from another version of Tycho"
                                : ", or a DLL that it needs, is not in the folder that Tycho was loaded from");
        return false;
    }
    os_keep_own_code_loaded();
    // A process has one DLL of each name, so the host may share those that this one needs.
    PrivateLibraryContext context = {false, malloc, free};
    mutex_lock(&entering);
    if (library->functions == NULL) library->functions = entry(&context);
    mutex_unlock(&entering);
    return true;
}
