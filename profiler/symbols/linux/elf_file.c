// See elf_file.h.
#include "profiler/symbols/elf_file.h"

#include "base/file_time.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SECTION_NOTE = 7, SECTION_WITHOUT_CONTENTS = 8 };

const char *bytes_get_text(Bytes bytes, uint64_t offset) {
    bool ends_inside = offset < bytes.length && memchr(bytes.start + offset, '\0', bytes.length - offset) != NULL;
    return ends_inside ? (const char *)bytes.start + offset : NULL;
}

static Bytes slice(Bytes bytes, uint64_t offset, uint64_t length) {
    if (offset >= bytes.length || length > bytes.length - offset) return (Bytes){0};
    return (Bytes){bytes.start + offset, length};
}

static Memory view_file(const ElfFile *file) {
    return memory_of_image(0, file->bytes.start, file->bytes.length);
}

bool elf_file_get_section(const ElfFile *file, uint32_t index, ElfSection *out) {
    Bytes header = slice(file->bytes, file->header.sections_offset + index * sizeof *out, sizeof *out);
    if (index >= file->header.section_count || header.length == 0) return false;
    memcpy(out, header.start, sizeof *out);
    return true;
}

Bytes elf_file_get_contents(const ElfFile *file, const ElfSection *section) {
    if (section->type == SECTION_WITHOUT_CONTENTS) return (Bytes){0};
    return slice(file->bytes, section->offset, section->length);
}

bool elf_file_find_section(const ElfFile *file, const char *name, ElfSection *out) {
    if (!elf_file_get_section(file, file->header.section_names, out)) return false;
    Bytes names = elf_file_get_contents(file, out);
    for (uint32_t index = 0; elf_file_get_section(file, index, out); index++) {
        Bytes found = slice(names, out->name, strlen(name) + 1);
        if (found.length > 0 && memcmp(found.start, name, found.length) == 0) return true;
    }
    return false;
}

Memory elf_file_view_segment(const ElfFile *file, uint64_t address) {
    Memory memory = view_file(file);
    ElfImage image = {.memory = &memory, .header = file->header};
    ElfSegment segment;
    for (uint32_t index = 0; elf_image_read_segment(&image, index, &segment); index++) {
        if (segment.type != ELF_SEGMENT_LOAD || address - segment.address >= segment.file_bytes) continue;
        Bytes contents = slice(file->bytes, segment.offset, segment.file_bytes);
        return memory_of_image(segment.address, contents.start, contents.length);
    }
    return memory_of_image(0, NULL, 0);
}

bool elf_file_parse(ElfFile *out, Bytes bytes) {
    *out = (ElfFile){.bytes = bytes};
    Memory memory = view_file(out);
    ElfImage image = {.memory = &memory};
    if (!elf_image_summarize(&image, &out->summary)) return false;
    out->header = image.header;
    // In a file of debug information the segments may be missing, or describe the file that it was taken from.
    ElfSection section;
    for (uint32_t index = 0; out->summary.build_id.length == 0 && elf_file_get_section(out, index, &section); index++) {
        ElfSegment notes = {.offset = section.offset, .file_bytes = section.length, .alignment = section.alignment};
        if (section.type == SECTION_NOTE) elf_image_find_build_id(&image, &notes, &out->summary.build_id);
    }
    return true;
}

// libelf changes the headers of the sections that it decompresses, so the mapping is a writable private one.
static void *map_file(const char *path, struct stat *out_status) {
    if (stat(path, out_status) != 0) return MAP_FAILED;
    errno = ENOEXEC;
    int descriptor = S_ISREG(out_status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0) return MAP_FAILED;
    void *mapping = fstat(descriptor, out_status) == 0
                        ? mmap(NULL, (size_t)out_status->st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0)
                        : MAP_FAILED;
    int error = errno;
    close(descriptor);
    errno = error;
    return mapping;
}

bool elf_file_open(ElfFile *out, const char *path) {
    *out = (ElfFile){0};
    struct stat status;
    int64_t written_time = file_time_written(path);
    void *mapping = map_file(path, &status);
    if (mapping == MAP_FAILED) return false;
    bool is_elf = elf_file_parse(out, (Bytes){mapping, (size_t)status.st_size});
    out->path = is_elf ? strdup(path) : NULL;
    out->inode = status.st_ino;
    out->written_time = written_time;
    if (out->path != NULL) return true;
    elf_file_close(out);
    errno = is_elf ? ENOMEM : ENOEXEC;
    return false;
}

void elf_file_close(ElfFile *file) {
    if (file->bytes.start != NULL) munmap((void *)file->bytes.start, file->bytes.length);
    free(file->path);
    *file = (ElfFile){0};
}

bool elf_file_was_overwritten(const ElfFile *file) {
    struct stat status;
    return file->path != NULL && stat(file->path, &status) == 0 && status.st_ino == file->inode &&
           ((size_t)status.st_size != file->bytes.length || file_time_written(file->path) != file->written_time);
}
