// See win32.h.
#include "base/windows/win32.h"

#include "base/standard_streams.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PATH_CHARACTERS = 32768 };

wchar_t *win32_widen(const char *text) {
    UINT page = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0) > 0 ? CP_UTF8 : CP_ACP;
    size_t capacity = strlen(text) + 1;
    wchar_t *wide = calloc(capacity, sizeof *wide);
    if (wide != NULL) MultiByteToWideChar(page, 0, text, -1, wide, (int)capacity);
    return wide;
}

char *win32_narrow(const wchar_t *text) {
    int capacity = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = calloc((size_t)capacity + 1, 1);
    if (narrow != NULL) WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, capacity, NULL, NULL);
    return narrow;
}

// The prefix lifts the limit of 260 characters, and also stops Windows from tidying the path, so that is done first. A
// device such as NUL comes out with a prefix of its own.
static wchar_t *make_long_path(const wchar_t *path) {
    static const wchar_t prefix[] = L"\\\\?\\UNC";
    enum { DRIVE_PREFIX = 4, SHARE_PREFIX = 7 };
    DWORD capacity = GetFullPathNameW(path, 0, NULL, NULL);
    wchar_t *result = calloc(SHARE_PREFIX + (size_t)capacity + 1, sizeof *result);
    if (result == NULL) return NULL;
    wchar_t *full = result + SHARE_PREFIX;
    if (capacity == 0 || GetFullPathNameW(path, capacity, full, NULL) >= capacity) {
        free(result);
        errno = ENOENT;
        return NULL;
    }
    bool has_prefix = wcsncmp(full, L"\\\\?\\", DRIVE_PREFIX) == 0 || wcsncmp(full, L"\\\\.\\", DRIVE_PREFIX) == 0;
    size_t prefix_length = has_prefix ? 0 : full[0] == L'\\' ? SHARE_PREFIX : DRIVE_PREFIX;
    full += prefix_length == SHARE_PREFIX;
    memmove(result + prefix_length, full, (wcslen(full) + 1) * sizeof *full);
    memcpy(result, prefix, prefix_length * sizeof *prefix);
    return result;
}

wchar_t *win32_make_path(const char *path) {
    wchar_t *wide = win32_widen(path), *result = wide != NULL ? make_long_path(wide) : NULL;
    int error = errno;
    free(wide);
    errno = error;
    return result;
}

HMODULE win32_own_module(void) {
    extern IMAGE_DOS_HEADER __ImageBase; // NOLINT: the linker's name
    return (HMODULE)&__ImageBase;
}

const void *win32_find_directory(HMODULE module, int entry) {
    const char *image = (const char *)module;
    const IMAGE_NT_HEADERS *headers = (const IMAGE_NT_HEADERS *)(image + ((const IMAGE_DOS_HEADER *)image)->e_lfanew);
    DWORD offset = headers->OptionalHeader.DataDirectory[entry].VirtualAddress;
    return offset != 0 ? image + offset : NULL;
}

wchar_t *win32_find_module_file(HMODULE module) {
    wchar_t *path = malloc(MAX_PATH_CHARACTERS * sizeof *path);
    if (path != NULL && GetModuleFileNameW(module, path, MAX_PATH_CHARACTERS) > 0) return path;
    free(path);
    return NULL;
}

Win32Function win32_find_function(const wchar_t *module, const char *name) {
    HMODULE loaded = GetModuleHandleW(module);
    return loaded != NULL ? (Win32Function)GetProcAddress(loaded, name) : NULL;
}

int win32_last_errno(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_NOT_READY: return ENOENT;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER: return EINVAL;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_ACCESS_DENIED: return EACCES;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_PIPE_BUSY: return EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_NO_SYSTEM_RESOURCES: return ENOMEM;
    case ERROR_TOO_MANY_OPEN_FILES: return EMFILE;
    case ERROR_INVALID_HANDLE: return EBADF;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED: return EPIPE;
    case ERROR_OPERATION_ABORTED: return ETIMEDOUT;
    default: return EIO;
    }
}

HANDLE win32_open(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    wchar_t *wide = win32_make_path(path);
    if (wide == NULL) return INVALID_HANDLE_VALUE;
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE file = CreateFileW(wide, access, sharing, NULL, disposition, flags, NULL);
    int error = file == INVALID_HANDLE_VALUE ? win32_last_errno() : errno;
    free(wide);
    errno = error;
    return file;
}

int win32_find_standard_stream(const char *path) {
    return strcmp(path, "/dev/stdout") == 0 ? STANDARD_OUTPUT : strcmp(path, "/dev/stderr") == 0 ? STANDARD_ERROR : 0;
}

HANDLE win32_handle_of(const Descriptor *descriptor) {
    if (descriptor->number == STANDARD_OUTPUT) return GetStdHandle(STD_OUTPUT_HANDLE);
    if (descriptor->number == STANDARD_ERROR) return GetStdHandle(STD_ERROR_HANDLE);
    return LongToHandle(descriptor->number);
}

int64_t win32_unix_nanoseconds(FILETIME time) {
    const uint64_t at_1970 = 116444736000000000, units = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    return units >= at_1970 && units - at_1970 < INT64_MAX / 100 ? (int64_t)(units - at_1970) * 100 : 0;
}
