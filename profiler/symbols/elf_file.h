// An ELF file that is mapped for reading, and its sections.
//
// Thread: one at a time.
// Invariants: it holds no descriptor. Nothing in the file is trusted.
#ifndef TYCHO_PROFILER_SYMBOLS_ELF_FILE_H
#define TYCHO_PROFILER_SYMBOLS_ELF_FILE_H

#include "profiler/unwind/elf_image.h"

typedef struct Bytes {
    const uint8_t *start;
    size_t length;
} Bytes;

// The text at `offset`, or NULL if it does not end inside `bytes`.
const char *bytes_get_text(Bytes bytes, uint64_t offset);

// One that is not open is all zeros.
typedef struct ElfFile {
    Bytes bytes;
    ElfHeader header;
    ElfSummary summary;

    // Of one that was mapped.
    char *path;
    uint64_t inode;
    int64_t written_time;
} ElfFile;

// On failure errno says why.
bool elf_file_open(ElfFile *out, const char *path);
void elf_file_close(ElfFile *file);

// For a file that is in memory already. It needs no closing.
bool elf_file_parse(ElfFile *out, Bytes bytes);

// Whether the file has been written to in place. Its mapping must then be left alone, since it may end early.
bool elf_file_was_overwritten(const ElfFile *file);

typedef struct ElfSection {
    uint32_t name, type;
    uint64_t flags, address, offset, length;
    uint32_t link, info;
    uint64_t alignment, entry_bytes;
} ElfSection;

bool elf_file_get_section(const ElfFile *file, uint32_t index, ElfSection *out);
bool elf_file_find_section(const ElfFile *file, const char *name, ElfSection *out);
Bytes elf_file_get_contents(const ElfFile *file, const ElfSection *section); // empty if they are not in the file

// The segment that holds `address`, at the file's own addresses. It is empty if there is none.
Memory elf_file_view_segment(const ElfFile *file, uint64_t address);

#endif
