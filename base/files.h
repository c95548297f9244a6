// Files and folders, by the paths of paths.h. Each system defines these. Those that return an int give 0 or an errno
// value.
//
// Thread: any.
#ifndef TYCHO_BASE_FILES_H
#define TYCHO_BASE_FILES_H

#include "base/descriptor.h"
#include "base/paths.h"

typedef enum { ENTRY_REGULAR, ENTRY_FOLDER, ENTRY_LINK, ENTRY_OTHER } EntryType;

typedef struct FileStatus {
    EntryType type;
    uint32_t permissions;
    uint64_t bytes;
    uint64_t device; // these two tell one file from another
    uint64_t inode;
} FileStatus;

// The second does not follow a link.
int file_read_status(const char *path, FileStatus *out);
int file_read_link_status(const char *path, FileStatus *out);
int file_read_open_status(const Descriptor *file, FileStatus *out);

int file_check_writable(const char *path);

// Gives the file the permissions of the one that it is to replace, where the file system has any.
void file_copy_permissions(const Descriptor *file, const FileStatus *replaced);

// As descriptor_open. It does not wait for a named pipe's writer.
bool file_open_to_read(Descriptor *out, const char *path);

// Opens a file to write and read, which nobody else can open and which goes when it is closed.
int file_open_temporary(Descriptor *out);

// For a library that reads with the C library's read(): opens the file, or stdin for NULL, as bytes. Returns -1 with
// errno set on failure. `*out_bytes` is the length of a regular file, and otherwise 0.
int file_open_for_c_library(const char *path, uint64_t *out_bytes);

// Renames it in one step, over any file at `to`.
int file_replace(const char *from, const char *to);
void file_remove(const char *path);

// Makes the missing folders that lead to a file. It changes `path` meanwhile.
int folder_make_for_file(char *path);

// Lists the names in a folder in order, without those that start with a dot. Stops if `visit` returns false.
int folder_visit(const char *path, bool (*visit)(void *context, const char *name), void *context);

// For our own commands, where the shell leaves `*` and `?` to them: replaces each path whose name has those by the ones
// that it matches, if any. The result lasts as long as the process. It is NULL if there is no memory.
char **folder_expand_wildcards(char **paths, size_t *count);

#endif
