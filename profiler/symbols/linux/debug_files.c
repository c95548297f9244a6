// See debug_files.h.
#include "profiler/symbols/debug_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEBUG_ROOT "/usr/lib/debug"

typedef struct Wanted {
    const char *build_id; // or ""
    uint32_t checksum;    // counts if there is no build id
    uint64_t refused_inode;
} Wanted;

static uint32_t compute_crc32(Bytes bytes) {
    uint32_t table[256], checksum = UINT32_MAX;
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xEDB88320 : 0);
    }
    for (size_t at = 0; at < bytes.length; at++) checksum = checksum >> 8 ^ table[(checksum ^ bytes.start[at]) & 0xFF];
    return ~checksum;
}

static bool is_wanted(const ElfFile *file, const Wanted *wanted) {
    if (file->inode == wanted->refused_inode) return false;
    if (wanted->build_id[0] == '\0') return compute_crc32(file->bytes) == wanted->checksum;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    build_id_format(&file->summary.build_id, build_id);
    return strcmp(build_id, wanted->build_id) == 0;
}

static bool try_file(const char *path, const Wanted *wanted, ElfFile *out) {
    if (elf_file_open(out, path) && is_wanted(out, wanted)) return true;
    elf_file_close(out);
    return false;
}

static bool try_build_id(const Wanted *wanted, ElfFile *out) {
    if (wanted->build_id[0] == '\0') return false;
    char path[sizeof DEBUG_ROOT + 2 * (size_t)MAX_BUILD_ID_BYTES + 32];
    snprintf(path, sizeof path, DEBUG_ROOT "/.build-id/%.2s/%s.debug", wanted->build_id, wanted->build_id + 2);
    return try_file(path, wanted, out);
}

// `name` is relative to the folder of the file at `origin`, once links are followed.
static bool try_near(const char *origin, const char *name, const Wanted *wanted, ElfFile *out) {
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    if (name[0] == '/') return try_file(name, wanted, out);
    char folder[PATH_MAX], path[PATH_MAX];
    if (realpath(origin, folder) == NULL) return false;
    *strrchr(folder, '/') = '\0';
    for (size_t index = 0; index < sizeof places / sizeof *places; index++) {
        int length = snprintf(path, sizeof path, "%s%s%s/%s", places[index][0], folder, places[index][1], name);
        if (length < PATH_MAX && try_file(path, wanted, out)) return true;
    }
    return false;
}

// Both kinds of link start with a file's name.
static const char *read_link(const ElfFile *file, const char *section_name, Bytes *out_rest) {
    ElfSection section;
    if (!elf_file_find_section(file, section_name, &section)) return NULL;
    Bytes contents = elf_file_get_contents(file, &section);
    const char *name = bytes_get_text(contents, 0);
    if (name != NULL) *out_rest = (Bytes){contents.start + strlen(name) + 1, contents.length - strlen(name) - 1};
    return name;
}

bool debug_files_open_separate(const char *build_id, const ElfFile *file, ElfFile *out) {
    Wanted wanted = {.build_id = build_id, .refused_inode = file->inode};
    if (try_build_id(&wanted, out)) return true;
    Bytes rest;
    const char *name = read_link(file, ".gnu_debuglink", &rest);
    if (name == NULL || rest.length < sizeof wanted.checksum) return false;
    memcpy(&wanted.checksum, rest.start + rest.length - sizeof wanted.checksum, sizeof wanted.checksum);
    return try_near(file->path, name, &wanted, out);
}

bool debug_files_open_shared(const ElfFile *file, ElfFile *out) {
    Bytes rest;
    const char *name = read_link(file, ".gnu_debugaltlink", &rest);
    if (name == NULL) return true;
    if (rest.length == 0 || rest.length > MAX_BUILD_ID_BYTES) return false;
    BuildId id = {.length = (uint32_t)rest.length};
    memcpy(id.bytes, rest.start, rest.length);
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    build_id_format(&id, build_id);
    Wanted wanted = {.build_id = build_id};
    return try_build_id(&wanted, out) || try_near(file->path, name, &wanted, out);
}
