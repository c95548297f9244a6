// Where a frame stands in its coroutine's stack, by which a tracer pairs calls with their ends.
//
// Thread: the VM thread, as for frames.h.
#ifndef TYCHO_VM_OBSERVE_HEIGHTS_H
#define TYCHO_VM_OBSERVE_HEIGHTS_H

#include "vm/observe/frames.h"

// What observe_frame_height gives while `frame` is on top.
uint32_t observe_height_of(const ObservedFrame *frame);

#endif
