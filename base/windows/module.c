// See base/module.h.
#include "base/module.h"

#include "base/os.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

const char os_stand_in_name[] = "lua54.dll";

static void describe_last_error(ModuleError *error) {
    DWORD code = GetLastError(), flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
    if (FormatMessageA(flags, NULL, code, 0, error->room, sizeof error->room, NULL) == 0)
        snprintf(error->room, sizeof error->room, "system error %lu\n", code);
    error->text = error->room;
}

// Returns the name of a DLL that the module imports and that holds another Lua, or NULL. One that only passes calls on
// to this Lua has no lua_ident of its own.
static const char *find_other_lua(HMODULE module, const char *identity) {
    const char *image = (const char *)module;
    const IMAGE_NT_HEADERS *headers = (const IMAGE_NT_HEADERS *)(image + ((const IMAGE_DOS_HEADER *)image)->e_lfanew);
    DWORD table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    if (table == 0) return NULL;
    for (const IMAGE_IMPORT_DESCRIPTOR *row = (const IMAGE_IMPORT_DESCRIPTOR *)(image + table); row->Name != 0; row++) {
        HMODULE imported = GetModuleHandleA(image + row->Name);
        uintptr_t found = imported != NULL ? (uintptr_t)GetProcAddress(imported, "lua_ident") : 0;
        if (found != 0 && found != (uintptr_t)identity) return image + row->Name;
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

// The name is cut while it is wide, since in some code pages a backslash can be the second byte of a character.
bool module_find_program_folder(char out[PROGRAM_FOLDER_CAPACITY]) {
    wchar_t path[PROGRAM_FOLDER_CAPACITY];
    DWORD length = GetModuleFileNameW(NULL, path, PROGRAM_FOLDER_CAPACITY);
    wchar_t *separator = length > 0 && length < PROGRAM_FOLDER_CAPACITY ? wcsrchr(path, L'\\') : NULL;
    if (separator == NULL) return false;
    *separator = L'\0';
    return WideCharToMultiByte(CP_ACP, 0, path, -1, out, PROGRAM_FOLDER_CAPACITY, NULL, NULL) > 0;
}
