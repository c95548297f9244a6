// Walks a stack frame by frame. See machine_stack.h.
//
// Tables can be wrong: hand-written code may lack rows, and a switch of fibers has none that could be right. So a
// return address counts only if a call comes just before it.
#include "profiler/unwind/machine_stack.h"

#include "base/executable.h"
#include "base/thread.h"
#include "profiler/unwind/instructions.h"
#include "profiler/unwind/known_walks.h"
#include "profiler/unwind/libraries.h"
#include "profiler/unwind/row_cache.h"

#include <errno.h>

// Tycho's own frames count as steps too, and there are several for each of the 200 levels of C calls.
enum { MAX_STEPS = 8192, MODULE_COUNT = 6 };

static CodeRange own_code;
static Module permanent_modules[PERMANENT_CODE_COUNT]; // any other must be identified afresh in each walk

typedef struct Walk {
    Memory memory;
    Registers registers;
    bool is_interrupted;  // the instruction pointer is exact, and not a return address
    bool was_interrupted; // so it was in the frame before
    bool is_own_frame;    // the next one, whatever its address
    bool was_own_frame;
    bool holds_code; // the stack is the walker's own, so the code on it stays loaded
    uint32_t module_count;
    Module modules[MODULE_COUNT];
    MachineStack *stack;
    KnownWalk *record; // or NULL

    // Set once a frame pointer has been worked out from a prologue. If no root confirms it, the stack ends here.
    bool is_unconfirmed;
    uint32_t confirmed_count;
    uintptr_t confirmed_stack_pointer;
} Walk;

typedef enum { STEP_TAKEN, STEP_AT_ROOT, STEP_CUT, STEP_FULL } Step;

bool machine_code_is_own(uintptr_t address) {
    return own_code.start <= address && address < own_code.end;
}

static const Module *search_modules(const Module *modules, size_t count, uintptr_t address) {
    for (const Module *module = modules; module < modules + count; module++) {
        if (module->start <= address && address < module->end) return module;
    }
    return NULL;
}

static const Module *find_module(Walk *walk, uintptr_t address) {
    const Module *known = search_modules(permanent_modules, PERMANENT_CODE_COUNT, address);
    if (known == NULL) known = search_modules(walk->modules, MODULE_COUNT, address);
    if (known != NULL) return known;
    Module *module = &walk->modules[walk->module_count % MODULE_COUNT];
    Memory apart = {0}; // so that the stack's blocks are not forgotten
    bool is_found = walk->holds_code ? libraries_find_held_module(&apart, address, module)
                                     : libraries_find_module(&walk->memory, address, module);
    if (!is_found) return NULL;
    walk->module_count++;
    return module;
}

static UnwindTable table_of(Walk *walk, const Module *module) {
    return (UnwindTable){&walk->memory, module->unwind_index};
}

static CodeAddress place_in(const Module *module, uintptr_t address) {
    if (module == NULL || module->library == 0) return (CodeAddress){0};
    return (CodeAddress){module->library, (uint32_t)(address - module->load_address)};
}

static bool find_row(Walk *walk, const Module *module, uintptr_t address, Row *out) {
    CodeAddress place = place_in(module, address);
    if (module->is_identified && row_cache_find(place, out)) return true;
    if (!unwind_table_find_row(table_of(walk, module), address, out)) return false;
    out->ends_call = instructions_follow_call(&walk->memory, address + 1);
    if (module->is_identified) row_cache_add(place, out);
    return true;
}

// The functions that the loader calls first and last have no tables, and their first instruction takes a page fault.
static bool is_loader_entry(Walk *walk, const Module *module, uintptr_t address) {
    enum { TAG_INIT = 12, TAG_FINI = 13 };
    uintptr_t offset = address - module->load_address;
    return module_read_dynamic(&walk->memory, module, TAG_INIT) == offset ||
           module_read_dynamic(&walk->memory, module, TAG_FINI) == offset;
}

static bool find_row_without_table(Walk *walk, const Module *module, uintptr_t address, Row *out) {
    if (!walk->is_interrupted) return false;
    if (!instructions_are_frameless(&walk->memory, address) && !is_loader_entry(walk, module, address)) return false;
    *out = instructions_make_frameless_row();
    return true;
}

// The first function of a fiber is made to return to 0, or to the start of a function that never called it. But a
// function that is interrupted while it switches stacks may seem to as well.
static bool ends_fiber(Walk *walk, uintptr_t address) {
    if (walk->was_interrupted) return false;
    if (address == 0) return true;
    const Module *module = find_module(walk, address);
    CodeRange function;
    return module != NULL && unwind_table_find_function(table_of(walk, module), address, &function) &&
           function.start == address;
}

static bool add_frame(Walk *walk, const Module *module, uintptr_t address) {
    MachineStack *stack = walk->stack;
    stack->cut_stack_pointer = walk->registers.values[REGISTER_STACK];
    bool is_own = walk->is_own_frame || machine_code_is_own(address);
    walk->is_own_frame = false;
    bool calls_own = walk->was_own_frame;
    walk->was_own_frame = is_own;
    if (is_own) return true;
    if (stack->count == MAX_MACHINE_FRAMES) return false;
    stack->frames[stack->count++] = (MachineFrame){place_in(module, address), stack->cut_stack_pointer, calls_own};
    return true;
}

// The system does not tell a blocked thread's frame pointer, and the functions below this one have not saved it.
static void recover_frame_pointer(Walk *walk, const Module *module, uintptr_t address, const Row *row) {
    Registers *registers = &walk->registers;
    CodeRange function;
    uintptr_t bytes = 0;
    if (walk->is_unconfirmed || !unwind_table_find_function(table_of(walk, module), address, &function) ||
        !instructions_measure_frame(&walk->memory, function, row, &bytes)) {
        return;
    }
    // The end of a fiber is too easily mistaken to count as a root here.
    uintptr_t frame_pointer = registers->values[REGISTER_STACK] + bytes;
    uint64_t return_address = 0;
    if (!memory_load(&walk->memory, frame_pointer + 8, 8, &return_address) ||
        !instructions_follow_call(&walk->memory, return_address)) {
        return;
    }
    registers->values[REGISTER_FRAME] = frame_pointer;
    registers->known |= UINT32_C(1) << REGISTER_FRAME;
    walk->is_unconfirmed = true;
    walk->confirmed_count = walk->stack->count;
    walk->confirmed_stack_pointer = walk->stack->cut_stack_pointer;
}

// Whether the caller that has just been found did call the function at `address`. A function that was reached by a
// tail call fails this too, so it is no test for every frame.
static bool was_called(Walk *walk, const Module *module, uintptr_t address) {
    CodeRange function;
    return unwind_table_find_function(table_of(walk, module), address, &function) &&
           instructions_find_callee(&walk->memory, walk->registers.instruction_pointer) == function.start;
}

static Step go_to_caller(Walk *walk, const Module *module, uintptr_t address, const Row *row) {
    Registers *registers = &walk->registers;
    uintptr_t stack_pointer = registers->values[REGISTER_STACK], instruction_pointer = registers->instruction_pointer;
    bool needs_frame_pointer = row->frame_address.kind == RULE_REGISTER && row->frame_address.source == REGISTER_FRAME;
    if (needs_frame_pointer && (registers->known >> REGISTER_FRAME & 1) == 0) {
        recover_frame_pointer(walk, module, address, row);
    }
#ifdef __x86_64__
    // The stubs of the PLT have one row, whose expression asks where in a stub the processor is.
    registers->values[REGISTER_COUNT - 1] = instruction_pointer;
    registers->known |= UINT32_C(1) << (REGISTER_COUNT - 1);
#endif
    if (!unwind_table_step(table_of(walk, module), row, registers)) return STEP_CUT;
    if (walk->record != NULL) known_walk_add_step(walk->record, row, registers);
    registers->instruction_pointer = instructions_strip_signature(registers->instruction_pointer);
    // Only an interrupted function can have no frame at all. The stack may go on at a lower address, after a signal on
    // an alternate stack or a call on another.
    bool has_moved = registers->values[REGISTER_STACK] != stack_pointer;
    if (!has_moved && (!walk->is_interrupted || registers->instruction_pointer == instruction_pointer)) return STEP_CUT;
    // The end of a throw overwrites this function's return address, from the function itself or from one that it calls.
    bool is_near_interruption = walk->is_interrupted || walk->was_interrupted;
    if (is_near_interruption && instructions_may_catch(row) && !was_called(walk, module, address)) return STEP_CUT;
    walk->was_interrupted = walk->is_interrupted;
    walk->is_interrupted = row->is_signal_frame;
    return STEP_TAKEN;
}

// If the address is in code that Tycho has generated, goes on as if it were in the stand-in for that.
static bool enter_stand_in(Walk *walk, uintptr_t address) {
    Registers *registers = &walk->registers;
    uintptr_t frame = registers->values[REGISTER_FRAME] - GENERATED_FRAME_DISTANCE;
    uint64_t entry = 0, stand_in = 0;
    if ((registers->known >> REGISTER_FRAME & 1) == 0 || frame < registers->values[REGISTER_STACK] ||
        !memory_load(&walk->memory, frame + offsetof(GeneratedFrame, entry), 8, &entry) ||
        !memory_load(&walk->memory, frame + offsetof(GeneratedFrame, stand_in), 8, &stand_in) ||
        !machine_code_is_own(stand_in) || (address > entry ? address - entry : entry - address) > MAX_GENERATED_BYTES) {
        return false;
    }
    registers->instruction_pointer = stand_in;
    walk->is_interrupted = true;
    return true;
}

static Step take_step(Walk *walk) {
    uintptr_t pointer = walk->registers.instruction_pointer;
    if (code_is_fiber_exit(pointer)) return STEP_AT_ROOT;
    // A call that never returns may be the last instruction of its function.
    uintptr_t address = walk->is_interrupted ? pointer : pointer - 1;
    const Module *module = find_module(walk, address);
    if (module == NULL && enter_stand_in(walk, address)) return STEP_TAKEN;
    Row row;
    bool has_row = module != NULL &&
                   (find_row(walk, module, address, &row) || find_row_without_table(walk, module, address, &row));
    bool is_real = walk->is_interrupted || (has_row ? row.ends_call || row.is_signal_frame || row.is_outermost
                                                    : instructions_follow_call(&walk->memory, pointer));
    if (!is_real) return ends_fiber(walk, pointer) ? STEP_AT_ROOT : STEP_CUT;
    if (!add_frame(walk, module, has_row && row.is_signal_frame ? pointer : address)) return STEP_FULL;
    if (!has_row) return STEP_CUT;
    return row.is_outermost ? STEP_AT_ROOT : go_to_caller(walk, module, address, &row);
}

static void start_stack(MachineStack *stack, uintptr_t stack_pointer) {
    stack->count = 0;
    stack->is_cut = true;
    stack->cut_stack_pointer = stack_pointer;
}

static void run(Walk *walk, MachineStack *stack) {
    int error = errno;
    walk->stack = stack;
    walk->is_interrupted = true;
    start_stack(stack, walk->registers.values[REGISTER_STACK]);
    Step step = STEP_TAKEN;
    for (int count = 0; count < MAX_STEPS && step == STEP_TAKEN; count++) step = take_step(walk);
    stack->is_cut = step != STEP_AT_ROOT;
    if (step == STEP_CUT && walk->is_unconfirmed) {
        stack->count = walk->confirmed_count;
        stack->cut_stack_pointer = walk->confirmed_stack_pointer;
    }
    errno = error;
}

static void find_permanent_code(void) {
    Memory memory = {0};
    uintptr_t addresses[PERMANENT_CODE_COUNT];
    code_list_permanent(addresses);
    for (size_t index = 0; index < PERMANENT_CODE_COUNT; index++) {
        Module *module = &permanent_modules[index];
        module->is_identified = libraries_find_module(&memory, addresses[index], module) && module->library != 0;
    }
    LoadedCode own = code_find_own();
    own_code = (CodeRange){own.start, own.end};
}

bool machine_stack_prepare(void) {
    static Once once;
    int error = errno;
    bool can_read = code_prepare();
    if (can_read) once_run(&once, find_permanent_code);
    errno = error;
    return can_read;
}

NEVER_INLINE void machine_stack_read_own(MachineStack *out) {
    Walk walk = {.is_own_frame = true, .holds_code = true};
    memory_note_readable(&walk.memory, (uintptr_t)&walk);
    code_read_own_registers(&walk.registers);
    run(&walk, out);
}

NEVER_INLINE void machine_stack_read_own_again(MachineStack *out) {
    Registers registers = {0};
    code_read_own_registers(&registers);
    if (known_walks_repeat(&registers, out)) return;
    Walk walk = {.registers = registers, .is_own_frame = true, .holds_code = true};
    memory_note_readable(&walk.memory, (uintptr_t)&walk);
    walk.record = known_walks_begin(&registers);
    run(&walk, out);
    if (walk.record != NULL) known_walk_end(walk.record, out);
}

void machine_stack_read_interrupted(const void *context, MachineStack *out) {
    Walk walk = {0};
    code_read_interrupted_registers(context, &walk.registers);
    run(&walk, out);
}

void machine_stack_read_blocked(uintptr_t instruction_pointer, uintptr_t stack_pointer, MachineStack *out) {
    int error = errno;
    MemoryCopies copies;
    start_stack(out, stack_pointer);
    if (memory_reader_open(&copies.reader)) {
        Walk walk = {.memory.copies = &copies};
        walk.registers.instruction_pointer = instruction_pointer;
        walk.registers.values[REGISTER_STACK] = stack_pointer;
        walk.registers.known = UINT32_C(1) << REGISTER_STACK;
        run(&walk, out);
        memory_reader_close(&copies.reader);
    }
    errno = error;
}
