// Inline caches. See site_cache.h.
#include "vm/interpreter/site_cache.h"

#include "base/hash.h"
#include "vm/bytecode/opcodes.h"
#include "vm/object/table.h"

static void count_miss(Vm *vm, const Prototype *prototype, Instruction *pc) {
    uint32_t misses = instruction_x(*pc) + 1;
    *pc = instruction_with_x(*pc, misses);
    bool gave_up = misses == SITE_MAX_MISSES;
    if (vm->callbacks.on_cache_miss == NULL || (misses > 1 && !gave_up)) return;
    const char *reason = gave_up ? "too many table shapes" : "a second table shape";
    vm->callbacks.on_cache_miss(vm, prototype, (uint32_t)(pc - prototype->code), reason, gave_up);
}

void site_cache_shape(lua_State *L, Instruction *pc, int word, Shape *shape, uint32_t slot) {
    if (instruction_x(*pc) == SITE_MAX_MISSES || instruction_shape(pc, word) == shape) return;
    Prototype *prototype = L->base[-1].as.lua_closure->prototype;
    if (pc[word] != 0) count_miss(L->vm, prototype, pc);
    pc[word] = (Payload){.pointer = shape}.bits;
    if (slot != NO_SLOT) *pc = instruction_with_c(*pc, slot * REGISTER_SCALE);
    barrier_object(L->vm, &prototype->header, &shape->header);
}

// The low bits of a constructor's X: 0 until it has run, and then 1 more than the number of measured tables in a row
// that have outgrown their slots.
enum { STATE_SETTLED = 1, STATE_MASK = (1 << SITE_STATE_BITS) - 1 };

enum { MAX_INLINE_ITEMS = 8, MIN_INTERVAL = 32, INTERVAL_BITS = 8 };

static SiteProbe *probe_of(Vm *vm, const Instruction *pc) {
    return &vm->site_probes[(uintptr_t)pc / sizeof(Instruction) % SITE_PROBE_COUNT];
}

static uint32_t slots_used(const Table *table) {
    if (table->shape->count > 0) return table->shape->count;
    return table->array_capacity <= MAX_INLINE_ITEMS ? table->array_capacity : 0;
}

// One small table lowers the guess, but only a run of large ones raises it: where classes share a constructor, idle
// slots in the small objects would cost more than a block for each large one.
uint32_t site_plan_table(Vm *vm, Instruction *pc, uint32_t known_count) {
    uint32_t state = instruction_x(*pc) & STATE_MASK;
    uint32_t planned = site_slot_count(*pc);
    const SiteProbe *probe = probe_of(vm, pc);
    if (state == 0) {
        state = STATE_SETTLED;
    } else if (probe->site == pc) {
        uint32_t used = slots_used(probe->table);
        bool is_taken = used <= planned || state == STATE_MASK;
        planned = is_taken ? used : planned;
        state = is_taken ? STATE_SETTLED : state + 1;
    }
    if (planned < known_count) planned = known_count;
    *pc = instruction_with_x(*pc, planned << SITE_STATE_BITS | state);
    return planned;
}

void site_note_table(Vm *vm, const Instruction *pc, const Table *table) {
    *probe_of(vm, pc) = (SiteProbe){pc, table};
    // The interval varies, so that it cannot keep in step with a loop and always miss one of its constructors.
    if (vm->site_countdown < 0)
        vm->site_countdown = MIN_INTERVAL + (int32_t)(++vm->site_round * HASH_MULTIPLIER >> (64 - INTERVAL_BITS));
}
