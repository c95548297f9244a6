// See base/module.h.
#include "base/module.h"

#include "base/os.h"
#include "base/windows/win32.h"

#include <stdio.h>
#include <string.h>

const char os_stand_in_name[] = "lua54.dll";

static void describe_last_error(ModuleError *error) {
    DWORD code = GetLastError(), flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
    if (FormatMessageA(flags, NULL, code, 0, error->room, sizeof error->room, NULL) == 0)
        snprintf(error->room, sizeof error->room, "system error %lu\n", code);
    error->text = error->room;
}

static bool imports_lua(const char *image, const IMAGE_IMPORT_DESCRIPTOR *row) {
    if (row->OriginalFirstThunk == 0) return false;
    for (const ULONGLONG *entry = (const ULONGLONG *)(image + row->OriginalFirstThunk); *entry != 0; entry++) {
        if (IMAGE_SNAP_BY_ORDINAL(*entry)) continue;
        const char *name = image + *entry + offsetof(IMAGE_IMPORT_BY_NAME, Name);
        if (strncmp(name, "lua_", strlen("lua_")) == 0 || strncmp(name, "luaL_", strlen("luaL_")) == 0) return true;
    }
    return false;
}

// Returns the name of a DLL that the module takes another Lua from, or NULL. A DLL may only pass its calls on to this
// Lua, so it is asked. Every Lua exports lua_typename, and needs no state for it.
static const char *find_other_lua(HMODULE module, const char *identity) {
    typedef const char *TypeName(void *state, int type);
    const char *image = (const char *)module;
    const IMAGE_IMPORT_DESCRIPTOR *row = win32_find_directory(module, IMAGE_DIRECTORY_ENTRY_IMPORT);
    for (; row != NULL && row->Name != 0; row++) {
        HMODULE imported = imports_lua(image, row) ? GetModuleHandleA(image + row->Name) : NULL;
        TypeName *ask = imported != NULL ? (TypeName *)(Win32Function)GetProcAddress(imported, "lua_typename") : NULL;
        if (ask != NULL && ask(NULL, 0) != identity) return image + row->Name;
    }
    return NULL;
}

// The names of one DLL are never visible to another, so there is nothing to share.
Module *module_open(const char *path, bool shares_symbols, const char *identity, ModuleError *out_error) {
    (void)shares_symbols;
    HMODULE module = LoadLibraryExA(path, NULL, 0);
    if (module == NULL) {
        describe_last_error(out_error);
        return NULL;
    }
    const char *other = find_other_lua(module, identity);
    if (other == NULL) return (Module *)module;
    snprintf(out_error->room, sizeof out_error->room, "it calls the Lua in %s, and this program runs another", other);
    out_error->text = out_error->room;
    FreeLibrary(module);
    return NULL;
}

ModuleFunction module_find_function(Module *module, const char *name, ModuleError *out_error) {
    ModuleFunction function = (ModuleFunction)GetProcAddress((HMODULE)module, name);
    if (function == NULL) describe_last_error(out_error);
    return function;
}

void module_close(Module *module) {
    FreeLibrary((HMODULE)module);
}

static bool fits_code_page(const wchar_t *text) {
    BOOL is_lossy = FALSE;
    if (GetACP() != CP_UTF8) WideCharToMultiByte(CP_ACP, WC_NO_BEST_FIT_CHARS, text, -1, NULL, 0, NULL, &is_lossy);
    return !is_lossy;
}

// The name is cut while it is wide, since in some code pages a backslash can be the second byte of a character.
bool module_find_program_folder(char out[PROGRAM_FOLDER_CAPACITY]) {
    wchar_t path[PROGRAM_FOLDER_CAPACITY];
    DWORD length = GetModuleFileNameW(NULL, path, PROGRAM_FOLDER_CAPACITY);
    wchar_t *separator = length > 0 && length < PROGRAM_FOLDER_CAPACITY ? wcsrchr(path, L'\\') : NULL;
    if (separator == NULL) return false;
    *separator = L'\0';
    // The C library can reach such a folder only by its short name, where the drive keeps those.
    if (!fits_code_page(path)) GetShortPathNameW(path, path, PROGRAM_FOLDER_CAPACITY);
    return WideCharToMultiByte(CP_ACP, 0, path, -1, out, PROGRAM_FOLDER_CAPACITY, NULL, NULL) > 0;
}
