// Inline caches. See site_cache.h.
#include "vm/interpreter/site_cache.h"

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

// While a constructor measures its tables, X holds a count of its rounds and whether it has seen a table grow.
enum { MEASURING_ROUNDS = 8, ROUND_MASK = 0x0F, HAS_MEASURED = 0x10, SMALL_LIST_CAPACITY = 4 };

static SiteProbe *probe_of(Vm *vm, const Instruction *pc) {
    return &vm->site_probes[(uintptr_t)pc / sizeof(Instruction) % SITE_PROBE_COUNT];
}

static uint32_t slots_used(const Table *table) {
    if (table->shape->count > 0) return table->shape->count;
    return table->array_capacity <= SMALL_LIST_CAPACITY ? table->array_capacity : 0;
}

// It keeps the smallest size that a table grew to. The largest would waste memory where classes share a constructor.
uint32_t site_plan_table(Vm *vm, Instruction *pc, uint32_t known_count) {
    uint32_t state = instruction_x(*pc);
    uint32_t planned = instruction_c(*pc) > known_count ? instruction_c(*pc) : known_count;
    if (state == SITE_SIZE_FIXED) return planned;
    const SiteProbe *probe = probe_of(vm, pc);
    uint32_t used = probe->site == pc ? slots_used(probe->table) : 0;
    if (used > 0 && used >= known_count) {
        planned = (state & HAS_MEASURED) && planned < used ? planned : used;
        state |= HAS_MEASURED;
    }
    state = (state & ROUND_MASK) + 1 == MEASURING_ROUNDS ? SITE_SIZE_FIXED : state + 1;
    *pc = instruction_with_x(instruction_with_c(*pc, planned), state);
    return planned;
}

void site_note_table(Vm *vm, const Instruction *pc, const Table *table) {
    if (instruction_x(*pc) != SITE_SIZE_FIXED) *probe_of(vm, pc) = (SiteProbe){pc, table};
}
