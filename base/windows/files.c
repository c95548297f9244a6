// files.h, file_time.h and file_lock.h on Windows.
#include "base/files.h"

#include "base/file_lock.h"
#include "base/file_time.h"
#include "base/grow.h"
#include "base/os.h"
#include "base/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Virus scanners and indexers open a file for a moment after it has been written, and then it cannot be replaced.
enum { MAX_RETRIES = 50, RETRY_MILLISECONDS = 20 };

// Opening one of these to ask about it would have effects: a pipe's server would take that for a client.
static bool is_device(const char *path) {
    if (win32_find_standard_stream(path) != 0) return true;
    wchar_t *wide = win32_make_path(path);
    bool has_prefix = wide != NULL && wide[2] == L'.';
    free(wide);
    return has_prefix;
}

static int read_status(HANDLE file, FileStatus *out) {
    BY_HANDLE_FILE_INFORMATION found;
    *out = (FileStatus){.type = ENTRY_OTHER};
    if (GetFileType(file) != FILE_TYPE_DISK) return 0;
    if (!GetFileInformationByHandle(file, &found)) return win32_last_errno();
    // Other reparse points, such as those of files kept in a cloud, are ordinary files and folders.
    FILE_ATTRIBUTE_TAG_INFO tag;
    bool is_link = (found.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
                   GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) &&
                   IsReparseTagNameSurrogate(tag.ReparseTag);
    *out = (FileStatus){.type = is_link                                             ? ENTRY_LINK
                                : found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? ENTRY_FOLDER
                                                                                    : ENTRY_REGULAR,
                        .permissions = found.dwFileAttributes & FILE_ATTRIBUTE_READONLY ? 0444 : 0666,
                        .bytes = (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                        .device = found.dwVolumeSerialNumber,
                        .inode = (uint64_t)found.nFileIndexHigh << 32 | found.nFileIndexLow};
    return 0;
}

static int read_path_status(const char *path, DWORD flags, FileStatus *out) {
    *out = (FileStatus){.type = ENTRY_OTHER};
    if (is_device(path)) return 0;
    HANDLE file = win32_open(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags);
    if (file == INVALID_HANDLE_VALUE) return errno;
    int error = read_status(file, out);
    CloseHandle(file);
    return error;
}

int file_read_status(const char *path, FileStatus *out) {
    return read_path_status(path, 0, out);
}

int file_read_link_status(const char *path, FileStatus *out) {
    return read_path_status(path, FILE_FLAG_OPEN_REPARSE_POINT, out);
}

int file_read_open_status(const Descriptor *file, FileStatus *out) {
    return read_status(win32_handle_of(file), out);
}

int64_t file_time_written(const char *path) {
    WIN32_FILE_ATTRIBUTE_DATA found;
    wchar_t *wide = is_device(path) ? NULL : win32_make_path(path);
    bool exists = wide != NULL && GetFileAttributesExW(wide, GetFileExInfoStandard, &found);
    free(wide);
    return exists ? win32_unix_nanoseconds(found.ftLastWriteTime) : 0;
}

int file_check_writable(const char *path) {
    FileStatus status;
    int error = file_read_status(path, &status);
    return error == 0 && status.permissions == 0444 ? EACCES : error;
}

// A new file takes those of its folder.
void file_copy_permissions(const Descriptor *file, const FileStatus *replaced) {
    (void)file, (void)replaced;
}

bool file_open_to_read(Descriptor *out, const char *path) {
    if (!is_device(path)) return descriptor_open(out, path, O_RDONLY);
    *out = (Descriptor){0};
    errno = ENODEV;
    return false;
}

static int open_alone(Descriptor *out, const wchar_t *path, DWORD disposition) {
    DWORD flags = FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE;
    *out = win32_descriptor_of(CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, NULL, disposition, flags, NULL));
    return out->number != 0 ? 0 : win32_last_errno();
}

int file_open_temporary(Descriptor *out) {
    enum { NAME_CHARACTERS = 32 };
    wchar_t path[MAX_PATH + 1 + NAME_CHARACTERS];
    unsigned long long number = 0;
    DWORD length = GetTempPathW(MAX_PATH + 1, path);
    if (length == 0 || length > MAX_PATH || !os_read_random(&number, sizeof number)) return EIO;
    swprintf(path + length, NAME_CHARACTERS, L"tycho-%016llx", number);
    return open_alone(out, path, CREATE_NEW);
}

int file_open_for_c_library(const char *path, uint64_t *out_bytes) {
    wchar_t *wide = path != NULL ? win32_make_path(path) : NULL;
    int number = path == NULL ? _dup(0) : wide != NULL ? _wopen(wide, _O_RDONLY) : -1, error = errno;
    free(wide);
    errno = error;
    *out_bytes = 0;
    if (number < 0) return -1;
    _setmode(number, _O_BINARY);
    FileStatus status;
    if (read_status((HANDLE)_get_osfhandle(number), &status) == 0) *out_bytes = status.bytes;
    return number;
}

int file_replace(const char *from, const char *to) {
    wchar_t *wide_from = win32_make_path(from), *wide_to = wide_from != NULL ? win32_make_path(to) : NULL;
    int error = wide_to != NULL ? EBUSY : errno;
    for (int count = 0; count <= MAX_RETRIES && (error == EBUSY || error == EACCES); count++) {
        if (count > 0) Sleep(RETRY_MILLISECONDS);
        error = MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING) ? 0 : win32_last_errno();
    }
    free(wide_from);
    free(wide_to);
    return error;
}

void file_remove(const char *path) {
    wchar_t *wide = win32_make_path(path);
    if (wide != NULL) DeleteFileW(wide);
    free(wide);
}

// ---- Folders ----

// The first steps name a drive or a share and cannot be made, so only the last failure counts.
int folder_make_for_file(char *path) {
    if (is_device(path)) return 0;
    wchar_t *wide = win32_make_path(path);
    if (wide == NULL) return errno;
    int error = 0;
    for (wchar_t *slash = wide + wcslen(L"\\\\?\\C:"); *slash != L'\0' && (slash = wcschr(slash + 1, L'\\')) != NULL;) {
        *slash = L'\0';
        error = CreateDirectoryW(wide, NULL) ? 0 : win32_last_errno();
        *slash = L'\\';
        wchar_t next = slash[1];
        slash[1] = L'\0';
        if (error != 0 && GetFileAttributesW(wide) != INVALID_FILE_ATTRIBUTES) error = 0;
        slash[1] = next;
    }
    free(wide);
    return error == EEXIST ? ENOTDIR : error;
}

typedef struct NameList {
    char **names;
    uint32_t count;
    uint32_t capacity;
} NameList;

// Takes over `name`, which is NULL if there was no memory for it.
static int add_name(NameList *list, char *name) {
    char **names = name != NULL ? grow_array(list->names, list->count, &list->capacity, sizeof *names) : NULL;
    if (names == NULL) {
        free(name);
        return ENOMEM;
    }
    list->names = names;
    names[list->count++] = name;
    return 0;
}

static void release_names(NameList *list) {
    for (uint32_t index = 0; index < list->count; index++) free(list->names[index]);
    free(list->names);
}

// Returns the path with `suffix` after it, from malloc; or NULL with errno set.
static wchar_t *make_path_with(const char *path, const wchar_t *suffix) {
    wchar_t *start = win32_make_path(path);
    if (start == NULL) return NULL;
    size_t length = wcslen(start);
    wchar_t *whole = realloc(start, (length + wcslen(suffix) + 1) * sizeof *whole);
    if (whole == NULL) free(start);
    if (whole != NULL) wcscpy(whole + length - (whole[length - 1] == L'\\'), suffix);
    return whole;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

// Takes over `pattern`, which is NULL after a failure.
static int list_names(wchar_t *pattern, NameList *list) {
    if (pattern == NULL) return errno;
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(pattern, &entry);
    int error = search != INVALID_HANDLE_VALUE || GetLastError() == ERROR_FILE_NOT_FOUND ? 0 : win32_last_errno();
    free(pattern);
    if (search == INVALID_HANDLE_VALUE) return error;
    do {
        if (entry.cFileName[0] != L'.') error = add_name(list, win32_narrow(entry.cFileName));
    } while (error == 0 && FindNextFileW(search, &entry));
    if (error == 0 && GetLastError() != ERROR_NO_MORE_FILES) error = win32_last_errno();
    FindClose(search);
    if (list->count > 0) qsort(list->names, list->count, sizeof *list->names, compare_names);
    return error;
}

int folder_visit(const char *path, bool (*visit)(void *context, const char *name), void *context) {
    NameList list = {0};
    int error = list_names(make_path_with(path, L"\\*"), &list);
    for (uint32_t index = 0; error == 0 && index < list.count && visit(context, list.names[index]); index++) continue;
    release_names(&list);
    return error;
}

// A pattern that cannot be searched for stays as it is, so opening it will say why.
static int add_matches(NameList *paths, const char *path) {
    const char *name = path_find_name(path);
    NameList found = {0};
    int error = strpbrk(name, "*?") != NULL ? list_names(win32_make_path(path), &found) : 0;
    if (found.count == 0 && error != ENOMEM) error = add_name(paths, strdup(path));
    for (uint32_t index = 0; index < found.count && error == 0; index++) {
        size_t size = strlen(path) + strlen(found.names[index]);
        char *match = malloc(size);
        if (match != NULL) snprintf(match, size, "%.*s%s", (int)(name - path), path, found.names[index]);
        error = add_name(paths, match);
    }
    release_names(&found);
    return error;
}

char **folder_expand_wildcards(char **paths, size_t *count) {
    NameList list = {0};
    for (size_t index = 0; index < *count; index++) {
        if (add_matches(&list, paths[index]) == 0) continue;
        release_names(&list);
        return NULL;
    }
    *count = list.count;
    return list.count > 0 ? list.names : paths;
}

// ---- Locks ----

// An open file cannot be replaced, so the lock is another file beside it, which goes when its holder does. While it is
// going, Windows denies access to it.
int file_lock_take(Descriptor *out, const char *path) {
    wchar_t *lock_path = make_path_with(path, L".tycho-lock");
    *out = (Descriptor){0};
    if (lock_path == NULL) return errno;
    int error = EACCES;
    for (int count = 0; count <= MAX_RETRIES && error == EACCES; count++) {
        error = open_alone(out, lock_path, OPEN_ALWAYS);
        if (error == EACCES || error == EBUSY) Sleep(RETRY_MILLISECONDS);
    }
    free(lock_path);
    if (error != 0) return error == EBUSY ? EAGAIN : error;
    Descriptor file;
    if (descriptor_open(&file, path, O_RDONLY | O_CREAT)) return descriptor_close(&file);
    descriptor_close(out);
    return errno;
}

void file_lock_release(Descriptor *lock) {
    descriptor_close(lock);
}
