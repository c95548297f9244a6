// Noticing that the process is running short of file descriptors, which garbage may be holding.
//
// The collector cannot see what a C module's userdata holds, and the size of the heap says nothing about it. So every
// so many new objects with finalizers, it asks the system. The system hands out the lowest free descriptor, so one look
// at a high one usually shows that all is well. The watch opens and closes nothing.
#ifndef TYCHO_VM_HEAP_DESCRIPTORS_H
#define TYCHO_VM_HEAP_DESCRIPTORS_H

#include "vm/heap/heap.h"

// Each level but the first says that half of what was free after the last whole cycle has been taken since.
typedef enum {
    DESCRIPTORS_PLENTIFUL,
    DESCRIPTORS_MANY,   // of those that select() accepts
    DESCRIPTORS_SCARCE, // of those that the process may have
} DescriptorLevel;

// For a state whose scripts can open files. Any other makes no system call for this.
void descriptors_start_watch(DescriptorWatch *watch);

// Counts a new object with a finalizer, and returns whether it is time to look.
ALWAYS_INLINE bool descriptors_count_down(DescriptorWatch *watch) {
    return watch->countdown > 0 && --watch->countdown == 0;
}

// Also starts the next countdown. It keeps errno.
DescriptorLevel descriptors_look(DescriptorWatch *watch);

// After a whole cycle, once its finalizers have been called: what is open now is in use.
void descriptors_note_cycle(DescriptorWatch *watch);

#endif
