// See reserve.h.
#include "profiler/heap/reserve.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { RESERVE_BYTES = 8 << 20 };

static _Atomic(char *) reserve;
static atomic_uint holder_count;

void heap_reserve_retain(void) {
    holder_count++;
    if (reserve == NULL) free(atomic_exchange(&reserve, malloc(RESERVE_BYTES)));
}

void heap_reserve_release(void) {
    if (--holder_count == 0) free(atomic_exchange(&reserve, NULL));
}

// If as much can be had again, that becomes the reserve, and the old one makes the same room.
void heap_reserve_spend_if_short(void) {
    free(atomic_exchange(&reserve, malloc(RESERVE_BYTES)));
}
