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
    PREFETCH_DISTANCE = 16, // how many objects ahead a walk asks for what it will need
    LOOSE_CLASS_COUNT = 22, // the classes that are fine enough to use without pages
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
typedef struct CellGroup CellGroup;
typedef struct SpareBlock SpareBlock;

// The loose objects of one size class. See loose_cells.h.
typedef struct LooseCells {
    CellGroup *groups; // the latest first
    CellGroup *with_spares;
    CellGroup *young;
    CellGroup *last_swept; // during a sweep; NULL before the first
} LooseCells;

// The kinds of loose object that have no size class.
enum { LOOSE_USERDATA, LOOSE_SIZED, LOOSE_KIND_COUNT };

// Each of them is in exactly one of these lists of its kind.
typedef enum { LOOSE_YOUNG, LOOSE_SWEPT, LOOSE_UNSWEPT_YOUNG, LOOSE_UNSWEPT_OLD, LOOSE_LIST_COUNT } LooseList;

// A growable array for the collector's own use. It is not counted as part of the heap.
typedef struct ObjectList {
    Object **items;
    size_t count;
    size_t capacity;
} ObjectList;

// Like an ObjectList, but in chunks, so that growing never copies much. See chunked_list.h.
typedef struct ChunkedList {
    Object ***chunks;
    size_t chunk_capacity;
    size_t count;
    size_t capacity;
} ChunkedList;

// The program runs in the middle of these only in incremental mode.
typedef enum ONE_BYTE_ENUM {
    PHASE_IDLE,
    PHASE_CLEAN_UP, // the last phase of a cycle: waiting for safe points, to call finalizers and to shrink
    PHASE_MARK,
    PHASE_PRUNE, // taking dead threads and shapes off the VM's lists, before the sweep may free them
    PHASE_SWEEP,
} CollectorPhase;

// How far a cycle has got with the objects that have finalizers. See finalizer.h.
typedef enum { QUEUE_NOT_STARTED, QUEUE_SEPARATE, QUEUE_REVERSE, QUEUE_MARK, QUEUE_DONE } QueueStage;

typedef struct Finalizers {
    ChunkedList listed; // in the order in which they got their metatables
    ChunkedList queue;  // always has room for all of `listed`
    size_t old_count;   // of `listed`, after the last cycle
    size_t next_to_call;
    size_t next_to_mark; // of those that earlier cycles queued, while marking
    size_t ready_count;  // the part of the queue after it is this cycle's, and is not to be called yet
    QueueStage stage;
    bool has_relisted;      // this cycle has queued an object that a finalizer listed
    size_t cursor;          // in `listed` while separating, and then in this cycle's part of the queue
    size_t kept_count;      // while separating
    uint64_t lasting_bytes; // what had been marked before the queue was
} Finalizers;

// The large table that is being scanned a slice at a time. See large_table.h.
typedef struct TableScan {
    Table *table; // or NULL
    unsigned weakness;
    bool has_scanned_nodes;
    uint32_t next_node;
    uint32_t free_cursor; // the hash's, as far as the scan has followed it
    uint64_t items_left;  // the array is scanned downwards
    uint64_t shift;       // how far its items have been moved up meanwhile
    size_t first_weak_entry;
} TableScan;

// An entry of a large weak table that may have to be cleared. It is known by its key, since it may move.
typedef struct WeakEntry {
    Table *table;
    Payload key;
    Tag key_tag;
    uint8_t weakness;
    bool waits_for_key; // its value is to be marked if its key is
    uint32_t node;      // where it was, if that was in a hash
} WeakEntry;

typedef struct WeakEntryList {
    WeakEntry *items;
    size_t count;
    size_t capacity;
} WeakEntryList;

// What is left to do at safe points after a whole cycle, in order.
typedef enum { SHRINK_NOTHING, SHRINK_STACKS, SHRINK_STRINGS, SHRINK_CODE } ShrinkStage;

// See descriptors.h.
typedef struct DescriptorGauge {
    uint8_t mark;        // how many of the sampled descriptors are open when it is time to collect
    bool needs_new_mark; // a whole cycle has ended since that was set
} DescriptorGauge;

typedef struct DescriptorWatch {
    uint32_t countdown; // of new objects with finalizers until the next look; 0 if there is no watch
    bool has_tried_minor;
    DescriptorGauge of_limit;
    DescriptorGauge of_select;
} DescriptorWatch;

// Why allocation does not start the collector. An emergency collection heeds only the last two.
enum {
    PAUSED_BY_USER = 1,
    PAUSED_BY_FINALIZER = 2,
    PAUSED_BY_CLOSE = 4,
    PAUSED_BY_START = 8,
    PAUSED_BY_COLLECTION = 16,
};

typedef struct CodeSegment CodeSegment;
typedef struct ExternalSizes ExternalSizes;

typedef enum { COMPACTION_IDLE, COMPACTION_MEASURE, COMPACTION_PIN, COMPACTION_MOVE } CompactionStage;

// How far the compaction of the code space has got.
typedef struct Compaction {
    CompactionStage stage;
    uint8_t pin; // what code with a frame is stamped with; each compaction has another
    CodeSegment *segment;
    CodeSegment *destination;
    size_t segment_count;
    size_t waste_bytes;
    ObjectList resumed; // threads that may have new frames
} Compaction;

typedef struct Heap {
    // Allocation subtracts from this one counter. Below zero, it is time to collect or to sample.
    int64_t budget;
    FreeCell *free_cells[SIZE_CLASS_COUNT];
    uint8_t white;            // the color of new objects
    uint8_t barrier_color;    // barriers apply to owners of at least this color: black ones, or all while surveyed
    bool watches_threads : 1; // barrier_thread has something to do for the collector
    bool is_surveyed : 1;     // the barriers report to `callbacks.surveyor`

    uint64_t budget_end;      // the total allocated at which the budget is zero
    uint64_t freed_bytes;     // in total
    uint64_t next_sample;     // the total allocated past which the inspector is called, or UINT64_MAX
    uint64_t threshold_bytes; // the heap size at which allocation calls the collector

    uint64_t due_bytes;       // the heap size at which the next step is due: the same, unless the collector is paused
    uint64_t padding_bytes;   // how much later that is than the settings say, because the heap is small
    uint64_t backlog_bytes;   // allocation that this cycle's steps have not done the work for yet
    uint64_t finalizer_bytes; // what finalizers have allocated since the last step
    uint64_t last_overdue_bytes; // when the program last asked for a step, or restarted the collector

    lua_Alloc allocate;
    void *allocator_data;
    void (*return_free_memory)(void); // asks the allocator to hand what it has free to the system; may be NULL
    uint64_t peak_bytes;              // the most in use at the start of a full collection, since that was last called
    bool ends_with_process;           // so closing the state need not free it
    bool is_paged;                    // new objects go in pages
    bool sweeps_young_cells_only;
    uint32_t max_cell_bytes; // of a new object that gets a size class
    uint32_t max_userdata_cell_bytes;
    uint32_t unswept_loose_classes; // a bit for each
    size_t spare_limit_bytes;       // for each of spare cells, spare blocks, empty object pages and empty block pages
    size_t spare_cell_bytes;
    size_t spare_block_bytes;
    uint64_t most_used_bytes; // ever, as far as loose_cells_give_up has seen
    PageSpace *pages;         // NULL if it never had pages
    LooseLink *loose[LOOSE_KIND_COUNT][LOOSE_LIST_COUNT];
    LooseCells loose_cells[LOOSE_CLASS_COUNT];
    SpareBlock *spare_blocks[SIZE_CLASS_COUNT];
    CodeSegment *code_segments;

    CollectorPhase phase;
    bool is_generational;
    bool sweep_keeps_black; // survivors of this sweep become old, rather than white
    bool is_atomic;
    bool gray_overflowed; // some gray object is in no list, for want of memory
    bool is_growing;      // the last major collection freed little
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
    uint64_t promoted_bytes; // what the last collection added to the old objects, if it was a minor one

    uint64_t work_done;   // in total: about one for each slot or cell that has been looked at
    size_t cleanup_work;  // how much the next safe point may do
    uint32_t mark_round;  // how often this cycle has run out of gray objects
    Thread **next_thread; // the place of a walk through the VM's threads: to prune them, shrink them or pin their code
    ShrinkStage shrink_stage;
    Compaction compaction;
    DescriptorWatch descriptors;

    uint64_t marked_bytes; // a rough running total, which only matters for the next field
    uint64_t queued_bytes; // of what this cycle kept only for the sake of finalizers
    uint64_t vacant_bytes; // of the empty nodes in the weak tables that it met

    ObjectList gray;
    ObjectList gray_again;    // written to since they were scanned: the remembered set
    ObjectList large_tables;  // gray, and waiting for their turn in `table_scan`
    ObjectList deferred_weak; // gray weak tables, to be scanned again when more has been marked
    ObjectList weak_tables;   // those that the atomic phase has to clear
    WeakEntryList weak_entries;
    TableScan table_scan;
    Finalizers finalizers;
    ExternalSizes *external; // NULL until the first is declared
} Heap;

#endif
