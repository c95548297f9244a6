// Where chunks came from. See chunk_origin.h.
#include "vm/api/chunk_origin.h"

#include "base/paths.h"
#include "vm/api/chunks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int chunk_origin_load_file(lua_State *L, lua_Reader reader, void *data, const char *chunk_name, const char *mode) {
    ChunkOrigins *origins = &L->vm->chunk_origins;
    // A finalizer may load a file of its own in the meantime.
    const char *outer_file = origins->loading_file;
    origins->loading_file = chunk_name;
    int status = chunk_load_whole(L, reader, data, chunk_name, mode);
    origins->loading_file = outer_file;
    return status;
}

// The program may change its folder between loading a file and being profiled. With no room to note one more folder,
// the file goes by its chunk name.
static uint8_t note_working_folder(ChunkOrigins *origins) {
    int saved_errno = errno;
    char *folder = path_read_working_folder(NULL);
    errno = saved_errno;
    if (folder == NULL) return ORIGIN_NOT_A_FILE;
    uint32_t index = 0;
    while (index < origins->folder_count && strcmp(origins->folders[index], folder) != 0) index++;
    if (index < origins->folder_count) {
        free(folder);
        return (uint8_t)(ORIGIN_FIRST_FOLDER + index);
    }
    char **folders = index < MAX_FOLDERS ? realloc(origins->folders, (index + 1) * sizeof *folders) : NULL;
    if (folders == NULL) {
        free(folder);
        return ORIGIN_NOT_A_FILE;
    }
    folders[origins->folder_count++] = folder;
    origins->folders = folders;
    return (uint8_t)(ORIGIN_FIRST_FOLDER + index);
}

// A dumped chunk keeps the name of its source, which is then not the file being read.
uint8_t chunk_origin_find(ChunkOrigins *origins, const Prototype *main) {
    const char *file = origins->loading_file;
    if (file == NULL || main->source == NULL || strcmp(main->source->bytes, file) != 0) return ORIGIN_NOT_A_FILE;
    return path_is_absolute(file + 1) ? ORIGIN_FILE : note_working_folder(origins);
}

void chunk_origins_release(ChunkOrigins *origins) {
    for (uint32_t index = 0; index < origins->folder_count; index++) free(origins->folders[index]);
    free(origins->folders);
}
