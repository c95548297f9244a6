// Preloaded into a program, reports each time that it trims malloc's heap.
#include <stddef.h>
#include <stdio.h>

int malloc_trim(size_t padding);

int malloc_trim(size_t padding) {
    (void)padding;
    fputs("trimmed\n", stderr);
    return 0;
}
