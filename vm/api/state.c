// Making and closing a VM and its threads.
#include "vm/object/state.h"

#include "base/clock.h"
#include "base/hash.h"
#include "vm/api/checks.h"
#include "vm/api/chunk_origin.h"
#include "vm/bytecode/references.h"
#include "vm/events/lifecycle.h"
#include "vm/execute/cleanup.h"
#include "vm/execute/coroutine.h"
#include "vm/execute/error.h"
#include "vm/execute/hooks.h"
#include "vm/execute/stack.h"
#include "vm/execute/trap.h"
#include "vm/heap/collector.h"
#include "vm/heap/pages.h"
#include "vm/interpreter/operation.h"
#include "vm/jit/jit.h"
#include "vm/object/index_cache.h"
#include "vm/object/requests.h"
#include "vm/object/table.h"

#include <stdlib.h>
#include <string.h>

const char lua_ident[] = "$LuaVersion: " LUA_COPYRIGHT " $$LuaAuthors: " LUA_AUTHORS " $";

static uint64_t make_seed(const Vm *vm) {
    uint64_t chosen = lifecycle_choose_hash_seed();
    if (chosen != 0) return hash_mix(hash_mix(chosen, HASH_MULTIPLIER), HASH_MULTIPLIER) | 1;
    // Addresses are randomized by the system, so this differs from run to run at no cost.
    int64_t now = clock_unix_nanoseconds();
    uint64_t mixed = hash_mix((uintptr_t)vm ^ (uint64_t)now << 32, HASH_MULTIPLIER);
    return hash_mix(mixed ^ (uintptr_t)&now, HASH_MULTIPLIER) | 1;
}

static uint16_t read_stress_modes(void) {
    uint16_t modes = 0;
#ifdef TYCHO_STRESS
    static const char *const names[] = {"collect", "stack", "code",    "verify", "malloc",
                                        "sample",  "share", "compile", "discard"};
    const char *list = getenv("TYCHO_STRESS");
    for (size_t bit = 0; list != NULL && bit < sizeof names / sizeof *names; bit++)
        modes |= (uint16_t)((strstr(list, names[bit]) != NULL) << bit);
#endif
    return modes;
}

static void create_registry(lua_State *L) {
    Vm *vm = L->vm;
    Table *registry = table_create(L, L->top, LUA_RIDX_LAST, MAX_SHAPE_FIELDS / 4);
    value_set_table(&vm->registry, registry);
    value_set_object(&registry->array[LUA_RIDX_MAINTHREAD - 1], &vm->main_thread.header);
    // Instructions that read globals expect a hash.
    value_set_table(&registry->array[LUA_RIDX_GLOBALS - 1], table_create(L, L->top, 0, MAX_SHAPE_FIELDS + 1));
    L->top = L->base;
}

static void populate(lua_State *L, void *context) {
    (void)context;
    Vm *vm = L->vm;
    stack_create(L, L);
    string_set_create(L);
    for (int name = 0; name < METAMETHOD_COUNT; name++) {
        vm->metamethod_keys[name] = string_create_from_c(L, metamethod_names[name]);
        vm->metamethod_keys[name]->header.extra = (uint8_t)(name + 1);
    }
    for (int type = 0; type < LUA_NUMTYPES; type++) vm->type_names[type] = string_create_from_c(L, type_name(type));
    shapes_create(L);
    create_registry(L);
    vm->handler_error_message = string_create_from_c(L, "error in error handling");
    vm->memory_message = string_create_from_c(L, "not enough memory");
}

static void vm_destroy(Vm *vm) {
    thread_release(vm, vm_main_thread(vm));
    chunk_origins_release(&vm->chunk_origins);
    shapes_destroy(vm);
    string_set_destroy(vm);
    index_cache_release(vm);
    collector_destroy(vm);
    jit_destroy(vm);
    if (vm->tracked != NULL) atomic_load(&vm_process_callbacks)->on_destroy(vm->tracked);
    heap_host_resize(&vm->heap, vm, sizeof(Vm), 0);
}

lua_State *lua_newstate(lua_Alloc allocate, void *allocator_data) {
    Vm *vm = heap_call_allocator(allocator_data, NULL, LUA_TTHREAD, sizeof(Vm), allocate);
    if (vm == NULL) return NULL;
    memset(vm, 0, sizeof(Vm));
    vm->heap.allocate = allocate;
    vm->heap.allocator_data = allocator_data;
    vm->heap.budget_end = sizeof(Vm);
    collector_initialize(&vm->heap);
    index_cache_release(vm);
    vm->upcalls = (Upcalls){
        .visit_unmarked_in_code = code_visit_unmarked,
        .raise_error = error_raise,
        .raise_memory_error = error_raise_memory,
        .finish_instruction = operation_finish,
    };
    vm->seed = make_seed(vm);
    vm->stress = read_stress_modes();

    // The main thread is a root, and stays black.
    vm->main_thread.header = (Object){.tag = TAG_THREAD, .color = COLOR_BLACK};
    lua_State *L = vm_main_thread(vm);
    L->vm = vm;
    L->non_yieldable = 1;
    L->is_entered_from_c = true;
    vm->running = L;
    jit_set_threshold(vm, VM_IS_STRESSED(vm, STRESS_COMPILE | STRESS_DISCARD) ? 1 : JIT_DEFAULT_THRESHOLD);

    Catcher catcher;
    catcher_push(vm, &catcher, CATCHER_PROTECT, 0);
    int status = pages_initialize(vm) ? throw_guard(&catcher.target, populate, L, NULL) : LUA_ERRMEM;
    vm->catcher = NULL;
    if (status != LUA_OK) {
        vm_destroy(vm);
        return NULL;
    }
    collector_start(vm);
    lifecycle_state_created(L);
    return L;
}

// It may be called from inside any thread's code, as os.exit does, and then never returns there.
void lua_close(lua_State *L) {
    Vm *vm = L->vm;
    L = vm_main_thread(vm);
    lifecycle_state_closing(L);
    vm->catcher = NULL;
    vm->switch_position = 0;
    vm->running = L;
    coroutine_reset(L, NULL);
    L->top = L->base;
    cleanup_finalize_all(L);
    lifecycle_state_closed(L);
    vm->callbacks = (VmCallbacks){0};
    vm_destroy(vm);
}

lua_State *lua_newthread(lua_State *L) {
    CHECK_PUSH(L, 1);
    Vm *vm = L->vm;
    Thread *thread = (Thread *)heap_new_object(L, TAG_THREAD, sizeof(Thread));
    memcpy(thread->extra_space, vm->main_thread.extra_space, LUA_EXTRASPACE);
    lua_State *state = &thread->state;
    memset(state, 0, sizeof *state);
    state->vm = vm;
    state->epoch = vm->thread_epoch;
    state->next_thread = vm->threads;
    vm->threads = thread;
    stack_push_object(L, &thread->header);
    barrier_thread(L);
    stack_create(L, state);
    if (UNLIKELY(hooks_mask(L) != 0)) lua_sethook(state, lua_gethook(L), hooks_mask(L), lua_gethookcount(L));
    vm_safe_point(L);
    return state;
}
