// See elf_image.h.
#include "profiler/unwind/elf_image.h"

#include "base/hash.h"

enum { MAX_SEGMENTS = 256, MAX_NOTES = 64, MAX_HASHED_INDEX_BYTES = 1024 };

bool elf_image_read_segment(const ElfImage *image, uint32_t index, ElfSegment *out) {
    uintptr_t address = image->start + image->header.segments_offset + index * sizeof *out;
    return index < image->header.segment_count && memory_copy(image->memory, address, sizeof *out, out);
}

static Cursor open_segment(const ElfImage *image, const ElfSegment *segment) {
    uintptr_t start = image->is_loaded ? image->load_address + segment->address : image->start + segment->offset;
    return (Cursor){image->memory, start, start + segment->file_bytes, false};
}

void elf_image_find_build_id(const ElfImage *image, const ElfSegment *notes, BuildId *out) {
    enum { BUILD_ID_NOTE = 3, GNU = 'G' | 'N' << 8 | 'U' << 16 };
    Cursor cursor = open_segment(image, notes);
    uint64_t start = cursor.at, mask = notes->alignment == 8 ? 7 : 3;
    for (int count = 0; count < MAX_NOTES && cursor_has_more(&cursor); count++) {
        uint64_t name_bytes = cursor_read(&cursor, 4), bytes = cursor_read(&cursor, 4), type = cursor_read(&cursor, 4);
        Cursor name = cursor;
        cursor_skip(&cursor, name_bytes);
        cursor_skip(&cursor, (start - cursor.at) & mask);
        uintptr_t contents = cursor.at;
        cursor_skip(&cursor, bytes);
        if (!cursor.has_failed && type == BUILD_ID_NOTE && name_bytes == 4 && cursor_read(&name, 4) == GNU) {
            uint32_t length = bytes < MAX_BUILD_ID_BYTES ? (uint32_t)bytes : MAX_BUILD_ID_BYTES;
            if (memory_copy(image->memory, contents, length, out->bytes)) out->length = length;
            return;
        }
        cursor_skip(&cursor, (start - cursor.at) & mask);
    }
}

static uint64_t add_to_hash(uint64_t hash, uint64_t word) {
    return hash_mix(hash ^ word, HASH_MULTIPLIER) + 1;
}

static uint64_t hash_index(const ElfImage *image, const ElfSegment *index, uint64_t hash) {
    Cursor cursor = open_segment(image, index);
    for (int done = 0; done < MAX_HASHED_INDEX_BYTES && cursor_has_more(&cursor); done += 4) {
        hash = add_to_hash(hash, cursor_read(&cursor, 4));
    }
    return hash;
}

bool elf_image_summarize(ElfImage *image, ElfSummary *out) {
    enum { EXECUTABLE = 1 };
    const uint64_t magic = UINT64_C(0x0102464C457F); // "\x7F" "ELF", 64 bits, little-endian
    const ElfHeader *header = &image->header;
    if (!memory_copy(image->memory, image->start, sizeof *header, &image->header)) return false;
    if (header->identity[0] << 16 != magic << 16 || header->segment_count > MAX_SEGMENTS) return false;
    *out = (ElfSummary){0};
    ElfSegment segment, index = {0};
    uint64_t layout = header->sections_offset;
    for (uint32_t number = 0; number < header->segment_count; number++) {
        if (!elf_image_read_segment(image, number, &segment)) return false;
        layout = add_to_hash(add_to_hash(layout, segment.address), segment.memory_bytes);
        if (segment.type == ELF_SEGMENT_LOAD && (segment.flags & EXECUTABLE) != 0) {
            if (out->code_end == 0) out->first_code = segment;
            out->code_end = segment.address + segment.memory_bytes;
        }
        if (segment.type == ELF_SEGMENT_NOTE && out->build_id.length == 0) {
            elf_image_find_build_id(image, &segment, &out->build_id);
        }
        if (segment.type == ELF_SEGMENT_DYNAMIC) out->dynamic = segment.address;
        if (segment.type == ELF_SEGMENT_UNWIND_INDEX) index = segment;
    }
    out->unwind_index = index.address;
    const BuildId *id = &out->build_id;
    out->fingerprint =
        id->length > 0 ? hash_fnv(id->length, (const char *)id->bytes, id->length) : hash_index(image, &index, layout);
    return true;
}

void build_id_format(const BuildId *id, char out[2 * MAX_BUILD_ID_BYTES + 1]) {
    for (uint32_t index = 0; index < id->length; index++) {
        *out++ = "0123456789abcdef"[id->bytes[index] >> 4];
        *out++ = "0123456789abcdef"[id->bytes[index] & 15];
    }
    *out = '\0';
}
