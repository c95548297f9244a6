// The heap's data: where objects live, and the collector's state.
//
// There are two kinds of memory. An *object* is found by the collector and freed by its sweep. A *block*, such as a
// table's array, belongs to one object and is freed by hand. Both start with an Object header, and neither moves.
#ifndef TYCHO_VM_HEAP_HEAP_H
#define TYCHO_VM_HEAP_HEAP_H

#include "vm/object/value.h"

enum {
    MAX_CELL_BYTES = 1040,
    FINE_CELL_BYTES = 128, // up to here there is a size class for every multiple of 8
    SIZE_CLASS_COUNT = 32,
    LOOSE_CLASS_COUNT = 20, // the classes that are fine enough to use without pages
};

typedef struct FreeCell {
    Object header;
    struct FreeCell *next;
} FreeCell;

typedef struct BlockHeader {
    Object header;
    uint32_t page_offset; // bytes back to the start of its page
} BlockHeader;

typedef struct PageSpace PageSpace;

// The kinds of loose object: one for each of the first size classes, then these.
enum { LOOSE_USERDATA = LOOSE_CLASS_COUNT, LOOSE_SIZED, LOOSE_KIND_COUNT };

// Each loose object is in exactly one of these lists of its kind.
typedef enum {
    LOOSE_YOUNG,
    LOOSE_SWEPT,
    LOOSE_UNSWEPT_YOUNG,
    LOOSE_UNSWEPT_OLD,
    LOOSE_SPARE, // dead, and kept for reuse
    LOOSE_LIST_COUNT
} LooseList;

// A growable array for the collector's own use. It is not counted as part of the heap.
typedef struct ObjectList {
    Object **items;
    size_t count;
    size_t capacity;
} ObjectList;

typedef enum { PHASE_IDLE, PHASE_MARK, PHASE_SWEEP } CollectorPhase;

// Why allocation does not start the collector. An emergency collection heeds only the last two.
enum {
    PAUSED_BY_USER = 1,
    PAUSED_BY_FINALIZER = 2,
    PAUSED_BY_CLOSE = 4,
    PAUSED_BY_START = 8,
    PAUSED_BY_COLLECTION = 16,
};

typedef struct CodeSegment CodeSegment;

typedef struct Heap {
    // Allocation subtracts from this one counter. Below zero, it is time to collect or to sample.
    int64_t budget;
    FreeCell *free_cells[SIZE_CLASS_COUNT];
    uint8_t white; // the color of new objects

    uint64_t budget_end;      // the total allocated at which the budget is zero
    uint64_t freed_bytes;     // in total
    uint64_t next_sample;     // the total allocated past which the inspector is called, or UINT64_MAX
    uint64_t threshold_bytes; // the heap size at which the collector takes its next step

    uint64_t padding_bytes; // how much later that is than the settings say, because the heap is small

    lua_Alloc allocate;
    void *allocator_data;
    void (*return_free_memory)(void); // asks the allocator to hand what it has free to the system; may be NULL
    uint64_t peak_bytes;              // the most in use at the start of a full collection, since that was last called
    bool is_paged;                    // new objects go in pages
    uint32_t max_cell_bytes;          // of a new object that gets a size class
    uint32_t max_userdata_cell_bytes;
    uint32_t loose_sweep_kind;
    size_t spare_limit_bytes; // for each of spare cells, empty object pages and empty block pages
    size_t spare_cell_bytes;
    PageSpace *pages; // NULL if it never had pages
    LooseLink *loose[LOOSE_KIND_COUNT][LOOSE_LIST_COUNT];
    CodeSegment *code_segments;

    CollectorPhase phase;
    bool is_generational;
    bool sweep_keeps_black; // survivors of this sweep become old, rather than white
    bool is_atomic;
    bool gray_overflowed; // some gray object is in no list, for want of memory
    bool wants_shrink;    // stacks and code are due for shrinking at the next safe point
    uint8_t paused;
    int pause_percent;
    int step_multiplier;
    int step_size_log2;
    int minor_percent;
    int major_percent;
    uint64_t bytes_after_major;
    uint64_t allocated_at_major;
    uint64_t allocated_at_atomic;
    uint64_t bytes_after_minor;

    uint64_t marked_bytes; // a rough running total, which only matters for the next field
    uint64_t queued_bytes; // of what this cycle kept only for the sake of finalizers
    uint64_t vacant_bytes; // of the empty nodes in the weak tables that it met

    ObjectList gray;
    ObjectList gray_again;  // written to since they were scanned: the remembered set
    ObjectList weak_tables; // met in this cycle
    ObjectList finalizable; // in the order in which they got their metatables
    size_t old_finalizable_count;
    ObjectList to_finalize; // always has room for all of `finalizable`
    size_t next_to_finalize;
} Heap;

#endif
