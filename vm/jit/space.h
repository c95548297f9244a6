// A state's memory for machine code, and for all that the compiler remembers. It is filled in order, and emptied whole.
//
//     | routines | code that runs ...        | exits and rare paths ... | this struct | records ...     |
//
// Thread: the VM thread.
// Invariant: none of it comes from the lua_Alloc, so a host's budget and the collector's pace are as without it.
#ifndef TYCHO_VM_JIT_SPACE_H
#define TYCHO_VM_JIT_SPACE_H

#include "base/executable.h"
#include "vm/jit/helpers.h"
#include "vm/jit/machine/assembler.h"

enum {
    HOT_CODE_BYTES = 12 << 20,
    COLD_CODE_BYTES = 4 << 20,
    RECORD_BYTES = 32 << 20,
    SPARE_CODE_BYTES = 64 << 10, // no instruction takes more, of either kind
};

// What all code that is compiled meanwhile has in it.
enum {
    MODE_POLLS_LINES = 1, // for a CPU profile
    MODE_TRACES = 2,      // calls and returns can be reported
};

// Code that all functions share. See routines.h.
typedef enum {
    ROUTINE_EXIT,
    ROUTINE_BARRIER,
    ROUTINE_FIND_STRING,
    ROUTINE_FIND_INHERITED,
    ROUTINE_MISS_CELL,
    ROUTINE_GO_ON,
    ROUTINE_COUNT
} Routine;

// Where a record lies, from the start of the space's data; or 0.
typedef uint32_t RecordOffset;

// A cache for function_keep.
enum { KEPT_OBJECT_COUNT = 128 };
typedef struct KeptObject {
    const Object *object;
    const struct JitRecord *keeper;
} KeptObject;

typedef struct Jit {
    ExecutableMemory memory; // first, so that it can be cast to this

    // What generated code calls through.
    Helper helpers[HELPER_COUNT];
    uintptr_t functions[FUNCTION_COUNT];
    CodeOffset routines[ROUTINE_COUNT];
    const uint8_t *next_code; // for ROUTINE_GO_ON

    struct Compiler *compiler;
    struct JitFunction *first_function;
    uint8_t mode;
    uint32_t blocking_requests; // those that code of this mode cannot run under

    // Where each part is filled up to, and where it is when it is empty.
    CodeOffset hot_end;
    CodeOffset cold_end;
    RecordOffset records_end;
    CodeOffset first_hot;
    RecordOffset first_record;
    CodeOffset hot_limit; // these three are where the memory that has been committed ends
    CodeOffset cold_limit;
    RecordOffset records_limit;
    CodeOffset rested_end;  // for executable_rest
    CodeOffset weighed_end; // where the hot code ended when the share of freed functions was last taken
    uint32_t stress_count;
    KeptObject kept[KEPT_OBJECT_COUNT];
} Jit;

// Returns NULL if the system refuses.
Jit *space_open(size_t compiler_bytes);
void space_close(Jit *jit);

// Call it before writing any code. Returns false if that may not be done now.
bool space_prepare_writing(Jit *jit);

// Call it afterwards.
void space_set_ends(Jit *jit, CodeOffset hot_end, CodeOffset cold_end);

bool space_is_full(const Jit *jit);
void space_empty(Jit *jit);

// Returns zeroed memory that is aligned to 8 bytes, or NULL.
void *space_allocate(Jit *jit, size_t bytes);

static inline RecordOffset space_offset_of(const Jit *jit, const void *record) {
    return (RecordOffset)((const uint8_t *)record - (const uint8_t *)jit);
}

static inline void *space_record_at(Jit *jit, RecordOffset offset) {
    return offset != 0 ? (uint8_t *)jit + offset : NULL;
}

#endif
