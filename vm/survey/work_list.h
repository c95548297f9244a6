// A stack of objects in memory from malloc. It grows and shrinks a block at a time, so no push takes long.
#ifndef TYCHO_VM_SURVEY_WORK_LIST_H
#define TYCHO_VM_SURVEY_WORK_LIST_H

#include "vm/object/value.h"

#include <stdlib.h>

enum { WORK_BLOCK_ITEMS = 1022 };

typedef struct WorkBlock {
    struct WorkBlock *below; // which is full
    size_t count;
    Object *items[WORK_BLOCK_ITEMS];
} WorkBlock;

// An empty one is all zeros.
typedef struct WorkList {
    WorkBlock *top; // never empty
    WorkBlock *spare;
} WorkList;

// Returns false if there is no memory.
ALWAYS_INLINE bool work_list_push(WorkList *list, Object *object) {
    if (list->top == NULL || list->top->count == WORK_BLOCK_ITEMS) {
        WorkBlock *block = list->spare != NULL ? list->spare : malloc(sizeof *block);
        if (block == NULL) return false;
        block->below = list->top;
        block->count = 0;
        *list = (WorkList){.top = block};
    }
    list->top->items[list->top->count++] = object;
    return true;
}

// Returns NULL if it is empty.
ALWAYS_INLINE Object *work_list_pop(WorkList *list) {
    WorkBlock *block = list->top;
    if (block == NULL) return NULL;
    Object *object = block->items[--block->count];
    if (block->count == 0) {
        if (list->spare != NULL) free(list->spare);
        *list = (WorkList){.top = block->below, .spare = block};
    }
    return object;
}

static inline void work_list_clear(WorkList *list) {
    for (WorkBlock *block = list->top, *below; block != NULL; block = below) {
        below = block->below;
        free(block);
    }
    free(list->spare);
    *list = (WorkList){0};
}

#endif
