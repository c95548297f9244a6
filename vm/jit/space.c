// The memory of the native-code tier. See space.h.
#include "vm/jit/space.h"

#include <string.h>

_Static_assert(HOT_CODE_BYTES + COLD_CODE_BYTES <= MAX_GENERATED_BYTES, "for the unwinder");

enum {
    ALIGNMENT = 8,
    FIRST_CODE_OFFSET = 16,
    CODE_BYTES = HOT_CODE_BYTES + COLD_CODE_BYTES,
    COMMIT_BYTES = 64 << 10,
    REST_BYTES = 32 << 10,
};

// Moves a limit to at least `end`, if that is not past `last`. All three count from `origin`.
static bool commit(const ExecutableMemory *memory, size_t origin, uint32_t *limit, size_t end, size_t last) {
    end = end < last ? (end + COMMIT_BYTES - 1) / COMMIT_BYTES * COMMIT_BYTES : last;
    if (end <= *limit) return true;
    if (!executable_commit(memory, (ByteRange){origin + *limit, origin + end})) return false;
    *limit = (uint32_t)end;
    return true;
}

// A session stops short of the limits, by enough for any instruction.
static bool commit_code(Jit *jit) {
    enum { ROOM = SPARE_CODE_BYTES + SPARE_CODE_BYTES / 4 };
    return commit(&jit->memory, 0, &jit->hot_limit, jit->hot_end + ROOM, HOT_CODE_BYTES) &&
           commit(&jit->memory, 0, &jit->cold_limit, jit->cold_end + ROOM, CODE_BYTES);
}

Jit *space_open(size_t compiler_bytes) {
    ExecutableMemory *memory = executable_open(CODE_BYTES, RECORD_BYTES);
    if (memory == NULL) return NULL;
    Jit *jit = (Jit *)memory;
    RecordOffset first_record = (RecordOffset)(sizeof *jit + compiler_bytes), limit = 0;
    if (commit(memory, CODE_BYTES, &limit, first_record, RECORD_BYTES)) {
        jit->compiler = (struct Compiler *)(jit + 1);
        jit->first_record = first_record;
        jit->records_limit = limit;
        jit->first_hot = FIRST_CODE_OFFSET;
        jit->cold_limit = HOT_CODE_BYTES;
        space_empty(jit);
        if (commit_code(jit)) return jit;
    }
    executable_close(memory);
    return NULL;
}

void space_close(Jit *jit) {
    executable_close(&jit->memory);
}

bool space_prepare_writing(Jit *jit) {
    if (!executable_prepare_writing(&jit->memory) || !commit_code(jit)) return false;
    if (jit->hot_end >= jit->rested_end + REST_BYTES) {
        executable_rest(&jit->memory, jit->memory.used[0]);
        executable_rest(&jit->memory, jit->memory.used[1]);
        jit->rested_end = jit->hot_end;
    }
    return true;
}

void space_set_ends(Jit *jit, CodeOffset hot_end, CodeOffset cold_end) {
    jit->memory.used[0] = (ByteRange){0, jit->hot_end = hot_end};
    jit->memory.used[1] = (ByteRange){HOT_CODE_BYTES, jit->cold_end = cold_end};
}

bool space_is_full(const Jit *jit) {
    return jit->hot_end > HOT_CODE_BYTES - SPARE_CODE_BYTES || jit->cold_end > CODE_BYTES - SPARE_CODE_BYTES;
}

void space_empty(Jit *jit) {
    space_set_ends(jit, jit->first_hot, HOT_CODE_BYTES);
    jit->rested_end = jit->weighed_end = jit->first_hot;
    jit->records_end = jit->first_record;
    jit->first_function = NULL;
    memset(jit->kept, 0, sizeof jit->kept);
}

void *space_allocate(Jit *jit, size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > RECORD_BYTES - jit->records_end) return NULL;
    if (!commit(&jit->memory, CODE_BYTES, &jit->records_limit, jit->records_end + bytes, RECORD_BYTES)) return NULL;
    void *record = space_record_at(jit, jit->records_end);
    jit->records_end += (RecordOffset)bytes;
    return memset(record, 0, bytes);
}
