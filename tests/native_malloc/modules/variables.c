// Keeps its allocator in variables, as libxml2 does. A program that uses one gets it moved into its own data.
#include <stdlib.h>

void *(*library_malloc)(size_t bytes) = malloc;
void (*library_free)(void *block) = free;

void *library_make(size_t bytes) {
    void *volatile block = library_malloc(bytes);
    return block;
}
