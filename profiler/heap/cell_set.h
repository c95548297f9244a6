// A set of heap cells that numbers them from 0, in about one bit for every 5 bytes of heap.
//
// A hash map of the cells would be as large as a heap of small objects itself. This keeps a bitmap for each 4 KiB
// window of memory that has any, and a cell's number is the count of bits before its own.
//
// Thread: one at a time.
// Invariant: it never looks at a cell, so it can outlive them.
#ifndef TYCHO_PROFILER_HEAP_CELL_SET_H
#define TYCHO_PROFILER_HEAP_CELL_SET_H

#include "base/address_map.h"
#include "vm/observe/heap_walk.h"

#define NO_CELL UINT32_MAX

// An empty one is all zeros.
typedef struct CellSet {
    struct CellWindow *windows;
    uint32_t window_count;
    uint32_t window_capacity;
    AddressMap window_numbers;
    size_t count;
} CellSet;

// `cell` is not in the set yet. Returns false if there is no memory.
bool cell_set_add(CellSet *set, const HeapCell *cell);

// Numbers the cells, of which there are fewer than NO_CELL. None may be added afterwards.
void cell_set_number(CellSet *set);

// Returns the cell's number, or NO_CELL.
uint32_t cell_set_find(const CellSet *set, const HeapCell *cell);

// A position among the cells, by rising number. Start it zeroed.
typedef struct CellCursor {
    size_t next_word;
    uint64_t bits; // left in the word before that
} CellCursor;

// Returns NULL after the last.
const HeapCell *cell_set_next(const CellSet *set, CellCursor *cursor);

void cell_set_clear(CellSet *set);

#endif
