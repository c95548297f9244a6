// What the files of this folder share: Windows' own headers, its text and its errors.
//
// Thread: any.
#ifndef TYCHO_BASE_WINDOWS_WIN32_H
#define TYCHO_BASE_WINDOWS_WIN32_H

#include "base/descriptor.h"

#include <windows.h>

// These three return text from malloc, or NULL with errno set. The first reads either encoding of paths.h.
wchar_t *win32_widen(const char *text);
char *win32_narrow(const wchar_t *text);

// An absolute path in the form that Windows takes at any length.
wchar_t *win32_make_path(const char *path);

// The program or DLL that holds this code.
HMODULE win32_own_module(void);

// One of the tables that a module's header lists, or NULL.
const void *win32_find_directory(HMODULE module, int entry);

// The absolute path of a module's file, from malloc; or NULL.
wchar_t *win32_find_module_file(HMODULE module);

// A function that not every Windows has, or NULL. It waits for the loader's lock.
typedef void (*Win32Function)(void);
Win32Function win32_find_function(const wchar_t *module, const char *name);

// The errno value that is nearest to GetLastError().
int win32_last_errno(void);

// CreateFileW, which lets others use and remove the file meanwhile. On failure it sets errno too.
HANDLE win32_open(const char *path, DWORD access, DWORD disposition, DWORD flags);

// STANDARD_OUTPUT or STANDARD_ERROR for their names in /dev, which Tycho knows on every system; or 0.
int win32_find_standard_stream(const char *path);

// Only 32 bits of a handle count, so that is what a Descriptor holds. No handle has the number of a standard stream.
static inline Descriptor win32_descriptor_of(HANDLE handle) {
    return (Descriptor){.number = handle != INVALID_HANDLE_VALUE ? HandleToLong(handle) : 0};
}

HANDLE win32_handle_of(const Descriptor *descriptor);

// Windows counts from 1601, in units of 100 ns. Returns 0 for a date that nanoseconds cannot hold.
int64_t win32_unix_nanoseconds(FILETIME time);

#endif
