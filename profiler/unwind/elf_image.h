// Reads what the headers of an ELF file say about its code, from where it is loaded or from a copy of the file.
//
// Thread: any, also in a signal handler.
#ifndef TYCHO_PROFILER_UNWIND_ELF_IMAGE_H
#define TYCHO_PROFILER_UNWIND_ELF_IMAGE_H

#include "profiler/unwind/memory.h"

typedef struct ElfHeader {
    uint64_t identity[2];
    uint16_t type, machine;
    uint32_t version;
    uint64_t entry, segments_offset, sections_offset;
    uint32_t flags;
    uint16_t header_bytes, segment_bytes, segment_count, section_bytes, section_count, section_names;
} ElfHeader;

typedef struct ElfSegment {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, file_bytes, memory_bytes, alignment;
} ElfSegment;

enum { ELF_SEGMENT_LOAD = 1, ELF_SEGMENT_DYNAMIC = 2, ELF_SEGMENT_NOTE = 4, ELF_SEGMENT_UNWIND_INDEX = 0x6474E550 };

typedef struct ElfImage {
    Memory *memory;
    uintptr_t start;        // of the file
    bool is_loaded;         // its segments are at their addresses, and not at their offsets in the file
    uintptr_t load_address; // what is added to those addresses
    ElfHeader header;
} ElfImage;

enum { MAX_BUILD_ID_BYTES = 32 };

typedef struct BuildId {
    uint32_t length; // 0 if there is none
    uint8_t bytes[MAX_BUILD_ID_BYTES];
} BuildId;

// In the file's own addresses.
typedef struct ElfSummary {
    BuildId build_id;
    uint64_t fingerprint; // of the build id; without one, of the layout of the file and of its first functions
    ElfSegment first_code;
    uint64_t code_end;
    uint64_t unwind_index; // or 0
    uint64_t dynamic;      // or 0
} ElfSummary;

// Fills in `image->header` too. Returns false unless it is a 64-bit little-endian ELF file.
bool elf_image_summarize(ElfImage *image, ElfSummary *out);

bool elf_image_read_segment(const ElfImage *image, uint32_t index, ElfSegment *out);

// Leaves `out` as it is if the notes have none. A longer id is cut short.
void elf_image_find_build_id(const ElfImage *image, const ElfSegment *notes, BuildId *out);

void build_id_format(const BuildId *id, char out[2 * MAX_BUILD_ID_BYTES + 1]);

#endif
