// The memory of the native-code tier. See space.h.
#include "vm/jit/space.h"

#include <string.h>

_Static_assert(HOT_CODE_BYTES + COLD_CODE_BYTES <= MAX_GENERATED_BYTES, "for the unwinder");

enum { ALIGNMENT = 8, FIRST_CODE_OFFSET = 16, REST_BYTES = 128 << 10 };

Jit *space_open(size_t compiler_bytes) {
    ExecutableMemory memory;
    if (!executable_open(&memory, HOT_CODE_BYTES + COLD_CODE_BYTES, RECORD_BYTES)) return NULL;
    Jit *jit = (Jit *)memory.data;
    jit->memory = memory;
    jit->compiler = (struct Compiler *)(jit + 1);
    jit->first_record = (RecordOffset)(sizeof *jit + compiler_bytes);
    jit->first_hot = FIRST_CODE_OFFSET;
    space_empty(jit);
    return jit;
}

void space_close(Jit *jit) {
    executable_close(&jit->memory);
}

bool space_prepare_writing(Jit *jit) {
    ByteRange used[] = {{0, jit->hot_end}, {HOT_CODE_BYTES, jit->cold_end}};
    if (!executable_prepare_writing(&jit->memory, used, sizeof used / sizeof *used)) return false;
    if (jit->hot_end >= jit->rested_end + REST_BYTES) {
        executable_rest(&jit->memory, used[0]);
        executable_rest(&jit->memory, used[1]);
        jit->rested_end = jit->hot_end;
    }
    return true;
}

bool space_is_full(const Jit *jit) {
    return jit->hot_end > HOT_CODE_BYTES - SPARE_CODE_BYTES ||
           jit->cold_end > HOT_CODE_BYTES + COLD_CODE_BYTES - SPARE_CODE_BYTES;
}

void space_empty(Jit *jit) {
    jit->hot_end = jit->rested_end = jit->weighed_end = jit->first_hot;
    jit->cold_end = HOT_CODE_BYTES;
    jit->records_end = jit->first_record;
    jit->first_function = NULL;
    memset(jit->kept, 0, sizeof jit->kept);
}

void *space_allocate(Jit *jit, size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > RECORD_BYTES - jit->records_end) return NULL;
    void *record = space_record_at(jit, jit->records_end);
    jit->records_end += (RecordOffset)bytes;
    return memset(record, 0, bytes);
}
