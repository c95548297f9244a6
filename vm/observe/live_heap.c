// See live_heap.h. The mark itself is in heap_live.c.
#include "vm/observe/live_heap.h"

#include "vm/heap/allocate.h"
#include "vm/object/frame.h"
#include "vm/object/function.h"
#include "vm/object/table.h"
#include "vm/object/userdata.h"
#include "vm/observe/observation_state.h"

uint64_t observe_used_bytes(const Observation *observation) {
    return heap_used_bytes(&observation->vm->heap);
}

bool observe_has_whole_heap(const Observation *observation) {
    return !(observation->vm->heap.paused & (PAUSED_BY_START | PAUSED_BY_CLOSE));
}

bool observe_is_collecting(const Observation *observation) {
    return (observation->vm->heap.paused & PAUSED_BY_COLLECTION) != 0;
}

// The interpreter sets the top only for what can collect. Every slot of a stack is safe to read, since the collector
// clears those that it does not mark.
bool observe_measure_live_heap_in_poll(lua_State *L, SampleVisitor visit, void *context, LiveHeap *out) {
    Value *top = L->top;
    if (L->base[-1].tag == TAG_LUA_CLOSURE) L->top = frame_end(L->base);
    bool succeeded = observe_measure_live_heap(L, visit, context, out);
    L->top = top;
    return succeeded;
}

static size_t count_requested_bytes(const Object *object) {
    switch (object->tag) {
    case TAG_SHORT_STRING:
    case TAG_LONG_STRING: return sizeof(String) + ((const String *)object)->length + 1;
    case TAG_TABLE: return table_bytes(object->extra);
    case TAG_LUA_CLOSURE: return sizeof(LuaClosure) + object->extra * sizeof(Upvalue *);
    case TAG_C_CLOSURE: return sizeof(CClosure) + object->extra * sizeof(Value);
    case TAG_USERDATA: {
        const Userdata *userdata = (const Userdata *)object;
        return sizeof(Userdata) + userdata->value_count * sizeof(Value) + userdata->size;
    }
    case TAG_THREAD: return sizeof(Thread);
    case TAG_PROTOTYPE: return sizeof(Prototype);
    case TAG_UPVALUE: return sizeof(Upvalue);
    case TAG_SHAPE: return sizeof(Shape);
    default: return sizeof(KeyList) + ((const KeyList *)object)->capacity * sizeof(String *);
    }
}

void live_heap_add_object(LiveHeap *live, const Heap *heap, const HeapCell *object) {
    size_t bytes = count_requested_bytes(object);
    bool is_userdata = object->tag == TAG_USERDATA;
    if (bytes <= (is_userdata ? heap->max_userdata_cell_bytes : heap->max_cell_bytes)) {
        if (is_userdata) bytes = (bytes + USERDATA_ALIGNMENT - 1) / USERDATA_ALIGNMENT * USERDATA_ALIGNMENT;
        bytes = size_class_bytes[size_class_of(bytes)];
    }
    live->bytes += bytes;
    if (is_userdata || object->tag <= TAG_LONG_STRING) live->text_bytes += bytes;
}
