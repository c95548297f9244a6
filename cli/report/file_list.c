// See file_list.h.
#include "cli/report/file_list.h"

#include "base/grow.h"
#include "profiler/output/save.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { RANK_DEVTOOLS, RANK_PPROF, RANK_UNKNOWN, RANK_FOLDED };

static uint32_t rank_name(const char *path) {
    static const struct {
        const char *extension;
        uint32_t rank;
    } formats[] = {{".cpuprofile", RANK_DEVTOOLS},
                   {".heapprofile", RANK_DEVTOOLS},
                   {".heapsnapshot", RANK_DEVTOOLS},
                   {".pprof", RANK_PPROF},
                   {".pb", RANK_PPROF},
                   {".prof", RANK_PPROF},
                   {".folded", RANK_FOLDED}};
    char name[SAVE_PATH_BYTES];
    const char *slash = strrchr(path, '/');
    snprintf(name, sizeof name, "%s", slash != NULL ? slash + 1 : path);
    if (save_has_extension(name, ".gz")) *strrchr(name, '.') = '\0';
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        if (save_has_extension(name, formats[i].extension)) return formats[i].rank;
    }
    // This is what DevTools' Performance panel calls its files. Other JSON could be anything.
    bool is_trace = strncmp(name, "Trace-", strlen("Trace-")) == 0 && save_has_extension(name, ".json");
    return is_trace ? RANK_DEVTOOLS : RANK_UNKNOWN;
}

static bool add_file(FileList *list, const char *path, uint32_t side, Failure *failure) {
    ListedFile *files = grow_array(list->files, list->count, &list->capacity, sizeof *files);
    if (files == NULL) return failure_set_no_memory(failure);
    list->files = files;
    files[list->count] = (ListedFile){strdup(path), side, rank_name(path), list->count};
    return files[list->count++].path != NULL || failure_set_no_memory(failure);
}

static bool is_output(const FileList *list, const struct stat *status) {
    struct stat output;
    return list->output != NULL && stat(list->output, &output) == 0 && output.st_dev == status->st_dev &&
           output.st_ino == status->st_ino;
}

static bool add_folder(FileList *list, const char *folder, uint32_t side, Failure *failure);

// A link to a folder is not followed, since it could lead back.
static bool add_entry(FileList *list, const char *folder, const char *name, uint32_t side, Failure *failure) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = malloc(size);
    if (path == NULL) return failure_set_no_memory(failure);
    snprintf(path, size, "%s%s%s", folder, slash, name);
    struct stat status;
    bool is_added = true;
    if (lstat(path, &status) != 0) {
        is_added = failure_set(failure, path, "%s", strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        is_added = add_folder(list, path, side, failure);
    } else if (rank_name(name) != RANK_UNKNOWN && (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) &&
               !is_output(list, &status)) {
        is_added = add_file(list, path, side, failure);
    }
    free(path);
    return is_added;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool add_folder(FileList *list, const char *folder, uint32_t side, Failure *failure) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0) return failure_set(failure, folder, "%s", strerror(errno));
    bool is_added = true;
    for (int i = 0; i < count; i++) {
        is_added = is_added && add_entry(list, folder, entries[i]->d_name, side, failure);
        free(entries[i]);
    }
    free((void *)entries);
    return is_added;
}

bool file_list_add(FileList *list, const char *path, uint32_t side, Failure *failure) {
    struct stat status;
    bool is_folder = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!is_folder) return add_file(list, path, side, failure);
    uint32_t count = list->count;
    if (!add_folder(list, path, side, failure)) return false;
    return list->count > count ||
           failure_set(failure, path, "the folder has no .cpuprofile, .heapprofile, .pprof or .folded file");
}

static int compare_files(const void *left, const void *right) {
    const ListedFile *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

void file_list_sort(FileList *list) {
    qsort(list->files, list->count, sizeof *list->files, compare_files);
}

void file_list_release(FileList *list) {
    for (uint32_t i = 0; i < list->count; i++) free(list->files[i].path);
    free(list->files);
}
