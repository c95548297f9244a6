// Memory for machine code, on Windows. See executable.h.
#include "base/executable.h"

#include "base/windows/win32.h"

#include <string.h>

// What lets Windows walk the stack through generated code. It lies at the end of the data, since its addresses are
// offsets from the code.
typedef struct UnwindTable {
    RUNTIME_FUNCTION function;
    uint8_t steps[20];
} UnwindTable;

// An UNWIND_INFO for the frame that executable.h describes, with no prologue. Its steps are in the order of undoing.
#define STEP(operation, detail) 0, (operation) | (detail) << 4
enum { PUSH = 0, ALLOCATE = 2 /* one word more than its detail */, SET_FRAME = 3, RBX = 3, RBP = 5 };
// clang-format off
static const uint8_t unwind_steps[sizeof((UnwindTable){0}.steps)] = {
    1, 0, 8, RBP | 3 << 4, // the version, the prologue's size, the count of steps, and the frame: rbp less 3 times 16
    STEP(SET_FRAME, 0), STEP(ALLOCATE, 0),
    STEP(PUSH, 15), STEP(PUSH, 14), STEP(PUSH, 13), STEP(PUSH, 12), STEP(PUSH, RBX), STEP(PUSH, RBP)};
// clang-format on

static UnwindTable *find_table(const ExecutableMemory *memory) {
    return (UnwindTable *)((uint8_t *)memory + memory->data_bytes);
}

// Another thread may take the addresses between their release and their use.
static uint8_t *map_code_and_data(HANDLE section, size_t code_bytes, size_t data_bytes) {
    enum { MAX_ATTEMPTS = 8 };
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        uint8_t *start = VirtualAlloc(NULL, code_bytes + data_bytes, MEM_RESERVE, PAGE_NOACCESS);
        if (start == NULL) break;
        VirtualFree(start, 0, MEM_RELEASE);
        if (MapViewOfFileEx(section, FILE_MAP_READ | FILE_MAP_EXECUTE, 0, 0, code_bytes, start) == NULL) continue;
        if (VirtualAlloc(start + code_bytes, data_bytes, MEM_RESERVE, PAGE_READWRITE) != NULL) return start;
        UnmapViewOfFile(start);
    }
    return NULL;
}

static void unmap(ExecutableMemory memory) {
    UnmapViewOfFile(memory.writable);
    UnmapViewOfFile(memory.code);
    VirtualFree((uint8_t *)memory.code + memory.code_bytes, 0, MEM_RELEASE);
}

ExecutableMemory *executable_open(size_t code_bytes, size_t data_bytes) {
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_EXECUTE_READWRITE | SEC_RESERVE, 0,
                                        (DWORD)code_bytes, NULL);
    if (section == NULL) return NULL;
    uint8_t *writable = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, code_bytes);
    uint8_t *start = writable != NULL ? map_code_and_data(section, code_bytes, data_bytes + sizeof(UnwindTable)) : NULL;
    CloseHandle(section);
    if (start == NULL) {
        if (writable != NULL) UnmapViewOfFile(writable);
        return NULL;
    }
    ExecutableMemory opened = {.code = start, .writable = writable, .code_bytes = code_bytes, .data_bytes = data_bytes};
    size_t table_offset = code_bytes + data_bytes;
    if (executable_commit(&opened, (ByteRange){code_bytes, code_bytes + sizeof opened}) &&
        executable_commit(&opened, (ByteRange){table_offset, table_offset + sizeof(UnwindTable)})) {
        ExecutableMemory *memory = memcpy(start + code_bytes, &opened, sizeof opened);
        UnwindTable *table = find_table(memory);
        table->function = (RUNTIME_FUNCTION){0, (DWORD)code_bytes, (DWORD)(table->steps - start)};
        memcpy(table->steps, unwind_steps, sizeof unwind_steps);
        if (RtlAddFunctionTable(&table->function, 1, (uintptr_t)start)) return memory;
    }
    unmap(opened);
    return NULL;
}

void executable_close(ExecutableMemory *memory) {
    RtlDeleteFunctionTable(&find_table(memory)->function);
    unmap(*memory);
}

bool executable_commit(const ExecutableMemory *memory, ByteRange range) {
    size_t bytes = range.end - range.start;
    uint8_t *start = (uint8_t *)memory->code + range.start;
    if (range.start >= memory->code_bytes) return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != NULL;
    return VirtualAlloc(memory->writable + range.start, bytes, MEM_COMMIT, PAGE_READWRITE) != NULL &&
           VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_EXECUTE_READ) != NULL;
}

bool executable_prepare_writing(ExecutableMemory *memory) {
    (void)memory;
    return true;
}

// Unlocking pages that are not locked takes them out of the working set.
void executable_rest(const ExecutableMemory *memory, ByteRange range) {
    if (range.start < range.end) VirtualUnlock(memory->writable + range.start, range.end - range.start);
}
