// A set of heap cells. See cell_set.h.
#include "profiler/heap/cell_set.h"

#include "base/grow.h"

enum {
    BYTES_PER_BIT = 8,
    BYTES_PER_WORD = 64 * BYTES_PER_BIT,
    WINDOW_WORDS = 8,
    WINDOW_BYTES = WINDOW_WORDS * BYTES_PER_WORD,
};

typedef struct CellWindow {
    const char *start;
    uint32_t first_number;
    uint16_t cells_before[WINDOW_WORDS]; // each word, within the window
    uint64_t words[WINDOW_WORDS];
} CellWindow;

static size_t offset_in_window(const HeapCell *cell) {
    return (uintptr_t)cell % WINDOW_BYTES;
}

static uint64_t bit_of(const HeapCell *cell) {
    return (uint64_t)1 << (uintptr_t)cell % BYTES_PER_WORD / BYTES_PER_BIT;
}

static uintptr_t window_key(const HeapCell *cell) {
    return (uintptr_t)cell / WINDOW_BYTES + 1;
}

static CellWindow *find_window(const CellSet *set, const HeapCell *cell) {
    const uint32_t *number = address_map_find(&set->window_numbers, window_key(cell));
    return number != NULL ? &set->windows[*number] : NULL;
}

static CellWindow *add_window(CellSet *set, const HeapCell *cell) {
    CellWindow *windows = grow_array(set->windows, set->window_count, &set->window_capacity, sizeof *windows);
    if (windows == NULL) return NULL;
    set->windows = windows;
    if (!address_map_put(&set->window_numbers, window_key(cell), set->window_count)) return NULL;
    windows[set->window_count] = (CellWindow){.start = (const char *)cell - offset_in_window(cell)};
    return &windows[set->window_count++];
}

bool cell_set_add(CellSet *set, const HeapCell *cell) {
    CellWindow *window = find_window(set, cell);
    if (window == NULL) window = add_window(set, cell);
    if (window == NULL) return false;
    window->words[offset_in_window(cell) / BYTES_PER_WORD] |= bit_of(cell);
    set->count++;
    return true;
}

void cell_set_number(CellSet *set) {
    uint32_t count = 0;
    for (uint32_t index = 0; index < set->window_count; index++) {
        CellWindow *window = &set->windows[index];
        window->first_number = count;
        for (size_t word = 0; word < WINDOW_WORDS; word++) {
            window->cells_before[word] = (uint16_t)(count - window->first_number);
            count += (uint32_t)__builtin_popcountll(window->words[word]);
        }
    }
}

uint32_t cell_set_find(const CellSet *set, const HeapCell *cell) {
    const CellWindow *window = find_window(set, cell);
    size_t word = offset_in_window(cell) / BYTES_PER_WORD;
    if (window == NULL || !(window->words[word] & bit_of(cell))) return NO_CELL;
    uint64_t earlier = window->words[word] & (bit_of(cell) - 1);
    return window->first_number + window->cells_before[word] + (uint32_t)__builtin_popcountll(earlier);
}

const HeapCell *cell_set_next(const CellSet *set, CellCursor *cursor) {
    for (; cursor->bits == 0; cursor->next_word++) {
        if (cursor->next_word == (size_t)set->window_count * WINDOW_WORDS) return NULL;
        cursor->bits = set->windows[cursor->next_word / WINDOW_WORDS].words[cursor->next_word % WINDOW_WORDS];
    }
    size_t word = cursor->next_word - 1;
    size_t offset = word % WINDOW_WORDS * BYTES_PER_WORD + (size_t)__builtin_ctzll(cursor->bits) * BYTES_PER_BIT;
    cursor->bits &= cursor->bits - 1;
    return (const HeapCell *)(set->windows[word / WINDOW_WORDS].start + offset);
}

void cell_set_clear(CellSet *set) {
    free(set->windows);
    address_map_clear(&set->window_numbers);
    *set = (CellSet){0};
}
