// The C API: the collector's controls, and what else belongs to a whole state.
#include "vm/execute/trap.h"
#include "vm/heap/allocate.h"
#include "vm/heap/collector.h"
#include "vm/heap/pages.h"
#include "vm/object/requests.h"

// Lua 5.4 keeps these percentages in one byte, divided by four, and programs can see that.
static int exchange_percent(int *setting, int percent) {
    int previous = *setting;
    *setting = (uint8_t)(percent / 4) * 4;
    return previous;
}

static int change_mode(Vm *vm, bool is_generational, va_list *arguments) {
    Heap *heap = &vm->heap;
    int previous = heap->is_generational ? LUA_GCGEN : LUA_GCINC;
    int first = va_arg(*arguments, int);
    int second = va_arg(*arguments, int);
    if (is_generational) {
        if (first != 0) heap->minor_percent = (uint8_t)first;
        if (second != 0) exchange_percent(&heap->major_percent, second);
    } else {
        int step_size_log2 = va_arg(*arguments, int);
        if (first != 0) exchange_percent(&heap->pause_percent, first);
        if (second != 0) exchange_percent(&heap->step_multiplier, second);
        if (step_size_log2 != 0) heap->step_size_log2 = (uint8_t)step_size_log2;
    }
    collector_set_generational(vm, is_generational);
    return previous;
}

static void run_cleanup(lua_State *L) {
    vm_safe_point(L->status == LUA_OK ? L : L->vm->running);
}

// A cycle has not ended until its finalizers have been called.
static bool step(lua_State *L, int kilobytes) {
    if (kilobytes < 0 || !collector_step_by_hand(L, (uint64_t)kilobytes * 1024)) return false;
    run_cleanup(L);
    return L->vm->heap.phase == PHASE_IDLE;
}

static int control_collector(lua_State *L, int request, va_list *arguments) {
    Vm *vm = L->vm;
    Heap *heap = &vm->heap;
    switch (request) {
    case LUA_GCSTOP:
    case LUA_GCRESTART: collector_set_stopped(vm, request == LUA_GCSTOP); return 0;
    case LUA_GCCOLLECT: collector_collect(vm); return 0;
    case LUA_GCCOUNT: return (int)(heap_used_bytes(heap) / 1024);
    case LUA_GCCOUNTB: return (int)(heap_used_bytes(heap) % 1024);
    case LUA_GCSTEP: return step(L, va_arg(*arguments, int));
    case LUA_GCSETPAUSE: return exchange_percent(&heap->pause_percent, va_arg(*arguments, int));
    case LUA_GCSETSTEPMUL: return exchange_percent(&heap->step_multiplier, va_arg(*arguments, int));
    case LUA_GCISRUNNING: return heap->paused == 0;
    case LUA_GCGEN:
    case LUA_GCINC: return change_mode(vm, request == LUA_GCGEN, arguments);
    default: return -1;
    }
}

int lua_gc(lua_State *L, int request, ...) {
    if (L->vm->heap.paused & ~PAUSED_BY_USER) return -1;
    va_list arguments;
    va_start(arguments, request);
    int answer = control_collector(L, request, &arguments);
    va_end(arguments);
    if (request != LUA_GCCOUNT && request != LUA_GCCOUNTB) run_cleanup(L);
    return answer;
}

lua_CFunction lua_atpanic(lua_State *L, lua_CFunction panic) {
    lua_CFunction previous = L->vm->panic;
    L->vm->panic = panic;
    return previous;
}

lua_Number lua_version(lua_State *L) {
    (void)L;
    return LUA_VERSION_NUM;
}

lua_Alloc lua_getallocf(lua_State *L, void **out_data) {
    if (out_data != NULL) *out_data = L->vm->heap.allocator_data;
    return L->vm->heap.allocate;
}

void lua_setallocf(lua_State *L, lua_Alloc allocate, void *data) {
    if (allocate != heap_default_allocate) pages_stop(L->vm);
    L->vm->heap.allocate = allocate;
    L->vm->heap.allocator_data = data;
}

void lua_setwarnf(lua_State *L, lua_WarnFunction warn, void *data) {
    L->vm->warn = warn;
    L->vm->warn_data = data;
}

void lua_warning(lua_State *L, const char *message, int continues) {
    vm_warn(L->vm, message, continues != 0);
}

// The limit is fixed, as it has been since Lua 5.4.3.
int lua_setcstacklimit(lua_State *L, unsigned int limit) {
    (void)L;
    (void)limit;
    return MAX_C_DEPTH;
}
