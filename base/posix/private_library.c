// Finds and opens private libraries. See private_library.h.
#include "base/private_library.h"

#include "base/os.h"
#include "base/thread.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// From the file that holds Tycho: the command, libtycho and the stand-in, as they are built and as they are installed.
static const char *const near_folders[] = {".", "..", "tycho", TYCHO_LIBRARY_FOLDER_FROM_COMMAND};

// For a host that has Tycho linked in.
static const char *const far_folders[] = {TYCHO_INSTALLED_LIBRARY_FOLDER, TYCHO_BUILT_LIBRARY_FOLDER};

// Some of those folders may be ones that any user can write to, such as the parent of /tmp/app. A link is judged by its
// own owner, who could point it elsewhere.
static bool is_trusted(const char *path, const char *own_file) {
    struct stat file, own;
    if (lstat(path, &file) != 0) return false;
    return file.st_uid == 0 || file.st_uid == geteuid() || (stat(own_file, &own) == 0 && file.st_uid == own.st_uid);
}

static void *open_from(const char *path, LibraryError *out_error) {
    void *handle = os_open_private_library(path);
    if (handle == NULL) snprintf(out_error->text, sizeof out_error->text, "%s", dlerror());
    return handle;
}

static void *find_and_open(const char *file, LibraryError *out_error) {
    char own_file[PATH_MAX] = "", path[2 * PATH_MAX];
    const char *name = os_find_own_code(own_file) ? strrchr(own_file, '/') : NULL;
    for (size_t index = 0; name != NULL && index < sizeof near_folders / sizeof *near_folders; index++) {
        snprintf(path, sizeof path, "%.*s/%s/%s", (int)(name - own_file), own_file, near_folders[index], file);
        if (is_trusted(path, own_file)) return open_from(path, out_error);
    }
    void *handle = open_from(file, out_error);
    for (size_t index = 0; handle == NULL && index < sizeof far_folders / sizeof *far_folders; index++) {
        snprintf(path, sizeof path, "%s/%s", far_folders[index], file);
        if (is_trusted(path, own_file)) handle = open_from(path, out_error);
    }
    return handle;
}

// A failure is not remembered, since the process may only have been short of memory or descriptors.
bool private_library_load(PrivateLibrary *library, LibraryError *out_error) {
    static Mutex entering;
    if (library->functions != NULL) return true;
    void *handle = find_and_open(library->file, out_error);
    if (handle == NULL) return false;
    PrivateLibraryEntry *entry = (PrivateLibraryEntry *)dlsym(handle, library->entry);
    if (entry == NULL) {
        snprintf(out_error->text, sizeof out_error->text, "%s is from another version of Tycho", library->file);
        return false;
    }
    // A plug-in that was loaded again would open another copy, and the C library has room for few.
    os_keep_own_code_loaded();
    PrivateLibraryContext context = {os_isolates_private_libraries(), malloc, free};
    mutex_lock(&entering);
    if (library->functions == NULL) library->functions = entry(&context);
    mutex_unlock(&entering);
    return true;
}
