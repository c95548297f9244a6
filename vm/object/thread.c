// A thread's memory. See thread.h.
#include "vm/object/thread.h"

#include "vm/heap/allocate.h"

#include <stdlib.h>

void thread_release(Vm *vm, lua_State *thread) {
    if (UNLIKELY(thread->observer_number != 0)) VM_NOTIFY(vm, on_thread_free, thread);
    if (thread->stack != NULL) heap_free_block(vm, thread->stack, stack_size(thread) * sizeof(Value));
    heap_free_block(vm, thread->continuations, thread->continuation_capacity * sizeof(Continuation));
#ifdef LUA_USE_APICHECK
    free(thread->room_ends);
#endif
}
