// Measures frames' heights. See heights.h.
#include "vm/observe/heights.h"

#include "vm/runtime/frame.h"

uint32_t observe_height_of(const ObservedFrame *frame) {
    return (uint32_t)(frame_origin(frame->position.base) - frame->position.thread->stack) + 1;
}
