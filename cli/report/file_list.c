// See file_list.h.
#include "cli/report/file_list.h"

#include "base/files.h"
#include "base/grow.h"
#include "profiler/output/save.h"

#include <string.h>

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
    snprintf(name, sizeof name, "%s", path_find_name(path));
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

static bool is_output(const FileList *list, const FileStatus *status) {
    FileStatus output;
    return list->output != NULL && file_read_status(list->output, &output) == 0 && output.device == status->device &&
           output.inode == status->inode;
}

typedef struct FolderVisit {
    FileList *list;
    const char *folder;
    uint32_t side;
    Failure *failure;
    bool is_added; // all of it so far
} FolderVisit;

static bool add_folder(FileList *list, const char *folder, uint32_t side, Failure *failure);

// A link to a folder is not followed, since it could lead back.
static bool add_entry(void *context, const char *name) {
    FolderVisit *visit = context;
    char *path = path_join(visit->folder, name);
    if (path == NULL) return visit->is_added = failure_set_no_memory(visit->failure);
    FileStatus status;
    int error = file_read_link_status(path, &status);
    if (error != 0) {
        visit->is_added = failure_set(visit->failure, path, "%s", strerror(error));
    } else if (status.type == ENTRY_FOLDER) {
        visit->is_added = add_folder(visit->list, path, visit->side, visit->failure);
    } else if (rank_name(name) != RANK_UNKNOWN && status.type != ENTRY_OTHER && !is_output(visit->list, &status)) {
        visit->is_added = add_file(visit->list, path, visit->side, visit->failure);
    }
    free(path);
    return visit->is_added;
}

static bool add_folder(FileList *list, const char *folder, uint32_t side, Failure *failure) {
    FolderVisit visit = {list, folder, side, failure, true};
    int error = folder_visit(folder, add_entry, &visit);
    return error == 0 ? visit.is_added : failure_set(failure, folder, "%s", strerror(error));
}

bool file_list_add(FileList *list, const char *path, uint32_t side, Failure *failure) {
    FileStatus status;
    bool is_folder = strcmp(path, "-") != 0 && file_read_status(path, &status) == 0 && status.type == ENTRY_FOLDER;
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
