// Waits and waiting coroutines. See waits.h.
#include "vm/observe/waits.h"

#include "base/hash.h"
#include "base/os.h"
#include "vm/heap/barrier.h"
#include "vm/object/frame.h"
#include "vm/object/thread.h"
#include "vm/observe/heap_walk.h"
#include "vm/observe/observation_state.h"

#include <stdlib.h>

static void pass_begin(lua_State *L) {
    const Observation *observation = observation_of(L->vm);
    observation->wait_watcher->on_begin(observation->wait_context, L, &L->observer_number);
}

static void pass_end(lua_State *L) {
    const Observation *observation = observation_of(L->vm);
    observation->wait_watcher->on_end(observation->wait_context, L, &L->observer_number);
}

static void pass_free(lua_State *L) {
    const Observation *observation = observation_of(L->vm);
    observation->wait_watcher->on_free(observation->wait_context, L, &L->observer_number);
}

void observe_set_wait_watcher(Observation *observation, const WaitWatcher *watcher, void *context) {
    VmCallbacks *callbacks = &observation->vm->callbacks;
    observation->wait_watcher = watcher;
    observation->wait_context = context;
    callbacks->on_wait_begin = watcher != NULL ? pass_begin : NULL;
    callbacks->on_wait_end = watcher != NULL ? pass_end : NULL;
    callbacks->on_thread_free = watcher != NULL ? pass_free : NULL;
}

void observe_report_waits(Observation *observation, bool reports) {
    observation->vm->switch_dispatch = reports ? NULL : observation->vm->plain_dispatch;
}

// A hook that has asked to yield is still running.
bool observe_is_waiting(const lua_State *coroutine) {
    return coroutine->status == LUA_YIELD && !coroutine->is_in_hook && coroutine->resumer == NULL;
}

uint32_t *observe_coroutine_number(lua_State *coroutine) {
    return &coroutine->observer_number;
}

StackKey observe_find_stack_key(const lua_State *coroutine) {
    StackKey result = {.key = 1};
    Frame frame = frame_top(coroutine);
    do {
        const Value *function = frame_function(&frame);
        if (LIKELY(function->tag == TAG_LUA_CLOSURE)) {
            result.key += frame_prototype(&frame)->id * HASH_MULTIPLIER + frame_offset(&frame);
        } else if (function->tag == TAG_BUILTIN) {
            result.key += function->as.bits;
        } else if (function->tag != TAG_INTERNAL) {
            return (StackKey){0};
        }
        result.key = hash_mix(result.key, HASH_MULTIPLIER);
        result.depth++;
    } while (frame_step_out(&frame));
    return result;
}

bool observe_has_coroutines(lua_State *L) {
    return L->vm->threads != NULL || observe_is_waiting(vm_main_thread(L->vm));
}

// The main thread comes first, since a host may resume that too. What a dead thread points at may have been freed.
static lua_State *find_next_waiting(Vm *vm, lua_State *previous) {
    lua_State *main_thread = vm_main_thread(vm);
    if (previous == NULL && observe_is_waiting(main_thread)) return main_thread;
    Thread *thread = previous == NULL || previous == main_thread ? vm->threads : previous->next_thread;
    while (thread != NULL && (!observe_is_waiting(&thread->state) || object_is_dead(&vm->heap, &thread->header)))
        thread = thread->state.next_thread;
    return thread != NULL ? &thread->state : NULL;
}

void observe_visit_waiting(lua_State *L, WaitCallback visit, void *context) {
    for (lua_State *thread = NULL; (thread = find_next_waiting(L->vm, thread)) != NULL;)
        visit(context, thread, &thread->observer_number);
}

// The marks are cleared before any visit, since naming a function may search the heap.
bool observe_visit_live_waiting(lua_State *L, WaitCallback visit, void *context) {
    size_t count = 0;
    for (lua_State *thread = NULL; (thread = find_next_waiting(L->vm, thread)) != NULL;) count++;
    if (count == 0) return true;
    bool *are_live = malloc(count * sizeof *are_live);
    if (are_live == NULL || !heap_walk_begin(L)) {
        free(are_live);
        return false;
    }
    lua_State *thread = NULL;
    for (size_t index = 0; index < count; index++) {
        thread = find_next_waiting(L->vm, thread);
        are_live[index] = heap_cell_is_live(&thread_of(thread)->header);
    }
    heap_walk_end(L);
    thread = NULL;
    for (size_t index = 0; index < count; index++) {
        thread = find_next_waiting(L->vm, thread);
        if (are_live[index]) visit(context, thread, &thread->observer_number);
    }
    free(are_live);
    return true;
}

void observe_begin_coroutine_epoch(lua_State *L) {
    L->vm->thread_epoch++;
}

bool observe_is_new_coroutine(const lua_State *coroutine) {
    return coroutine->epoch == coroutine->vm->thread_epoch;
}

// ---- From outside ----

enum { COPIED_SLOTS = 256, CACHED_CALLS = 64, MAX_OUTSIDE_THREADS = 1 << 24 };

// Each copy takes system calls, so a stack is copied whole, and the instructions that call are remembered.
typedef struct OutsideReader {
    MemoryReader memory;
    Value slots[COPIED_SLOTS];
    const Instruction *call_addresses[CACHED_CALLS];
    Instruction calls[CACHED_CALLS];
} OutsideReader;

static bool peek_call(OutsideReader *reader, const Instruction *pc, Instruction *out) {
    size_t entry = (uintptr_t)pc / sizeof *pc % CACHED_CALLS;
    if (reader->call_addresses[entry] != pc) {
        if (!memory_reader_copy(&reader->memory, out, pc, sizeof *pc)) return false;
        reader->call_addresses[entry] = pc;
        reader->calls[entry] = *out;
    }
    *out = reader->calls[entry];
    return true;
}

// Follows frame_step_out through a copy. Returns 0 if the stack is too large, or is not whole.
static uint64_t hash_frames(OutsideReader *reader, const lua_State *thread) {
    uintptr_t count = ((uintptr_t)thread->base - (uintptr_t)thread->stack) / sizeof(Value);
    if (count > COPIED_SLOTS ||
        !memory_reader_copy(&reader->memory, reader->slots, thread->stack, count * sizeof(Value)))
        return 0;
    uint64_t hash = 1;
    const Instruction *pc = thread->pc;
    for (int64_t base = (int64_t)count, limit = base + 1; base > 0 && base < limit;) {
        const Value *function = &reader->slots[base - 1];
        if (function->tag != TAG_INTERNAL)
            hash = hash_mix(hash + (function->tag == TAG_LUA_CLOSURE ? (uintptr_t)pc : function->as.bits),
                            HASH_MULTIPLIER);
        int64_t origin = base - 1 - (link_kind(function->link) == LINK_VARARG ? link_distance(function->link) : 0);
        if (origin < 0) return 0;
        Link link = reader->slots[origin].link;
        if (link_kind(link) == LINK_BOTTOM) return hash;
        limit = base;
        if (link_kind(link) == LINK_INSTRUCTION) {
            Instruction call = 0;
            pc = link_pc(link);
            if (!peek_call(reader, pc, &call)) return 0;
            base = origin - (int64_t)(instruction_a(call) / sizeof(Value));
        } else {
            base = origin + 1 - link_distance(link);
            if (link_kind(link) >= LINK_METAMETHOD && origin > 0) pc = reader->slots[origin - 1].as.pc;
        }
    }
    return 0;
}

bool observe_visit_waiting_from_outside(const Observation *observation, OutsideWaitVisitor visit, void *context) {
    OutsideReader reader = {0};
    if (!memory_reader_open(&reader.memory)) return false;
    const Vm *vm = observation->vm;
    const Thread *thread = &vm->main_thread;
    Thread *first = NULL;
    bool goes_on = memory_reader_copy(&reader.memory, (void *)&first, (const void *)&vm->threads, sizeof(Thread *));
    for (uint32_t count = 0; goes_on && thread != NULL; count++) {
        Thread copy;
        goes_on = count < MAX_OUTSIDE_THREADS && memory_reader_copy(&reader.memory, &copy, thread, sizeof copy) &&
                  copy.header.tag == TAG_THREAD;
        if (!goes_on) break;
        if (copy.state.status == LUA_YIELD) {
            uint64_t key = hash_frames(&reader, &copy.state);
            goes_on = visit(context, &thread->state, copy.state.observer_number, key != 0 ? key : (uintptr_t)thread);
        }
        thread = count == 0 ? first : copy.state.next_thread;
    }
    memory_reader_close(&reader.memory);
    return goes_on;
}
