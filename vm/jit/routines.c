// The shared pieces of machine code. See routines.h.
#include "vm/jit/routines.h"

#include "vm/heap/barrier.h"
#include "vm/jit/functions.h"
#include "vm/object/index_cache.h"
#include "vm/object/table.h"

// Registers that a routine saves before it uses them.
enum { FIRST_SPARE = RESULT_COUNT, SECOND_SPARE = HELPER_NUMBER };

static Operand scratch(void) {
    return in_register(SCRATCH);
}

// Calls a function of the VM and the two arguments, and returns its result.
static void end_in_c(Jit *jit, Assembler *as, uintptr_t function) {
    emit_move(as, ASSEMBLER_OWN, immediate((int64_t)function));
    emit_jump_through(as, near_code(as, &jit->functions[FUNCTION_CALL_PRESERVING]));
}

// ---- The barrier ----

static MACHINE_CALL void note_store(Vm *vm, Object *owner, Object *target) {
    barrier_store(vm, owner, target);
}

static void write_barrier(Jit *jit, Assembler *as) {
    Jump is_white =
        emit_jump_if(as, (Test){FIELD(SECOND_SCRATCH, Object, color), SHARES_BITS, immediate(COLOR_WHITES), BYTE});
    Jump is_surveyed =
        emit_jump_if(as, (Test){FIELD(VM, Vm, heap.barrier_color), NOT_EQUAL, immediate(COLOR_BLACK), BYTE});
    emit_return(as);
    jump_land_here(as, is_white);
    jump_land_here(as, is_surveyed);
    end_in_c(jit, as, (uintptr_t)note_store);
}

// ---- Finding a string ----

// As table_find_hashed_string, with FIRST_SPARE saved.
static void find_in_nodes(Assembler *as, Jump *out_absent) {
    emit_load(as, FIRST_SPARE, FIELD(SCRATCH, Table, node_mask), FOUR_BYTES);
    emit_integer(as, AND, FIRST_SPARE, in_register(FIRST_SPARE), FIELD(SECOND_SCRATCH, String, hash));
    emit_address(as, FIRST_SPARE, indexed(FIRST_SPARE, FIRST_SPARE, 1, 0));
    emit_move(as, SCRATCH, FIELD(SCRATCH, Table, nodes));
    CodeOffset step = as->at;
    emit_address(as, SCRATCH, indexed(SCRATCH, FIRST_SPARE, 3, 0));
    Jump other_key = emit_jump_if(as, words_are(FIELD(SCRATCH, Node, key), NOT_EQUAL, in_register(SECOND_SCRATCH)));
    Jump other_tag =
        emit_jump_if(as, (Test){FIELD(SCRATCH, Node, value.key_tag), NOT_EQUAL, immediate(TAG_SHORT_STRING), BYTE});
    emit_pop(as, FIRST_SPARE);
    emit_return(as);
    jump_land_here(as, other_key);
    jump_land_here(as, other_tag);
    emit_load_signed(as, FIRST_SPARE, FIELD(SCRATCH, Node, value.aux));
    jump_set_target(as, emit_jump_if(as, words_are(in_register(FIRST_SPARE), NOT_EQUAL, immediate(0))), step);
    *out_absent = emit_plain_jump(as);
}

// As shape_find. The table waits on the C stack, so that SCRATCH can hold its shape's keys.
static void find_in_shape(Assembler *as) {
    emit_push(as, SECOND_SPARE);
    emit_push(as, SCRATCH);
    emit_move(as, SCRATCH, FIELD(FIRST_SPARE, Shape, list));
    emit_load(as, FIRST_SPARE, FIELD(FIRST_SPARE, Shape, count), BYTE);
    emit_load(as, SECOND_SPARE, FIELD(SECOND_SCRATCH, String, hash), FOUR_BYTES);
    CodeOffset probe = as->at;
    emit_integer(as, AND, SECOND_SPARE, in_register(SECOND_SPARE), immediate(KEY_INDEX_SIZE - 1));
    emit_load(as, ASSEMBLER_OWN, indexed(SCRATCH, SECOND_SPARE, 0, offsetof(KeyList, index)), BYTE);
    Jump absent = emit_jump_if(as, words_are(in_register(ASSEMBLER_OWN), NOT_BELOW, in_register(FIRST_SPARE)));
    emit_integer(as, ADD, SECOND_SPARE, in_register(SECOND_SPARE), immediate(1));
    Test differs =
        words_are(indexed(SCRATCH, ASSEMBLER_OWN, 3, offsetof(KeyList, keys)), NOT_EQUAL, in_register(SECOND_SCRATCH));
    jump_set_target(as, emit_jump_if(as, differs), probe);
    emit_pop(as, SCRATCH);
    emit_move(as, SCRATCH, FIELD(SCRATCH, Table, fields));
    emit_address(as, ASSEMBLER_OWN, indexed(ASSEMBLER_OWN, ASSEMBLER_OWN, 0, 0));
    emit_address(as, SCRATCH, indexed(SCRATCH, ASSEMBLER_OWN, 3, 0));
    emit_pop(as, SECOND_SPARE);
    emit_pop(as, FIRST_SPARE);
    emit_return(as);
    jump_land_here(as, absent);
    emit_pop(as, SCRATCH);
    emit_pop(as, SECOND_SPARE);
}

static void write_find_string(Jit *jit, Assembler *as) {
    (void)jit;
    emit_push(as, FIRST_SPARE);
    emit_move(as, FIRST_SPARE, FIELD(SCRATCH, Table, shape));
    Jump has_shape = emit_jump_if(as, words_are(in_register(FIRST_SPARE), NOT_EQUAL, FIELD(VM, Vm, hash_shape))),
         absent;
    find_in_nodes(as, &absent);
    jump_land_here(as, has_shape);
    find_in_shape(as);
    jump_land_here(as, absent);
    emit_move(as, SCRATCH, address_of(&nil_value));
    emit_pop(as, FIRST_SPARE);
    emit_return(as);
}

// ---- Inheriting ----

static const Value not_in_tables = {.tag = NOT_IN_TABLES};

static MACHINE_CALL const Value *search_inherited(Vm *vm, Table *metatable, const String *key) {
    const Value *found = index_cache_search(vm, metatable, key);
    return found != NULL ? found : &not_in_tables;
}

// As index_cache_find.
static void write_find_inherited(Jit *jit, Assembler *as) {
    _Static_assert(sizeof(IndexCacheEntry) == 3 * sizeof(Payload), "an entry's address takes two scaled additions");
    Jump has_none = emit_jump_if(as, words_are(scratch(), EQUAL, immediate(0)));
    emit_push(as, FIRST_SPARE);
    emit_address(as, FIRST_SPARE, indexed(SECOND_SCRATCH, SECOND_SCRATCH, 0, 0));
    emit_integer(as, XOR, FIRST_SPARE, in_register(FIRST_SPARE), scratch());
    emit_shift(as, SHIFT_RIGHT, FIRST_SPARE, in_register(FIRST_SPARE), immediate(4));
    emit_integer(as, AND, FIRST_SPARE, in_register(FIRST_SPARE), immediate(INDEX_CACHE_SIZE - 1));
    emit_integer(as, MULTIPLY, FIRST_SPARE, in_register(FIRST_SPARE), immediate(sizeof(IndexCacheEntry)));
    emit_integer(as, ADD, FIRST_SPARE, in_register(FIRST_SPARE), FIELD(VM, Vm, index_cache));
    Jump misses[3];
    misses[0] = emit_jump_if(as, words_are(FIELD(FIRST_SPARE, IndexCacheEntry, metatable), NOT_EQUAL, scratch()));
    misses[1] =
        emit_jump_if(as, words_are(FIELD(FIRST_SPARE, IndexCacheEntry, key), NOT_EQUAL, in_register(SECOND_SCRATCH)));
    emit_move(as, FIRST_SPARE, FIELD(FIRST_SPARE, IndexCacheEntry, value));
    Jump is_nil = emit_jump_if(as, (Test){FIELD(FIRST_SPARE, Value, tag), EQUAL, immediate(TAG_NIL), BYTE});
    CodeOffset hit = as->at;
    emit_move(as, SCRATCH, in_register(FIRST_SPARE));
    emit_pop(as, FIRST_SPARE);
    emit_return(as);
    jump_land_here(as, is_nil);
    misses[2] = emit_jump_if(as, words_are(in_register(FIRST_SPARE), NOT_EQUAL, address_of(&nil_value)));
    jump_set_target(as, emit_plain_jump(as), hit);
    for (size_t index = 0; index < sizeof misses / sizeof *misses; index++) jump_land_here(as, misses[index]);
    emit_pop(as, FIRST_SPARE);
    end_in_c(jit, as, (uintptr_t)search_inherited);
    jump_land_here(as, has_none);
    emit_move(as, SCRATCH, address_of(&nil_value));
    emit_return(as);
}

static MACHINE_CALL const Value *fill_cell(Vm *vm, Table *metatable, IndexCell *cell) {
    const Value *found = metatable != NULL ? index_cache_fill_cell(vm, cell, metatable) : &nil_value;
    return found != NULL ? found : &not_in_tables;
}

static void write_miss_cell(Jit *jit, Assembler *as) {
    Jump is_empty =
        emit_jump_if(as, words_are(FIELD(SECOND_SCRATCH, IndexCell, metatable), EQUAL, immediate(EMPTY_INDEX_CELL)));
    emit_move(as, SECOND_SCRATCH, FIELD(SECOND_SCRATCH, IndexCell, key));
    jump_set_target(as, emit_plain_jump(as), jit->routines[ROUTINE_FIND_INHERITED]);
    jump_land_here(as, is_empty);
    end_in_c(jit, as, (uintptr_t)fill_cell);
}

// ---- Returning with no return address ----

// As return_plainly in helpers.c, for a caller that wants at most one result.
static void write_go_on(Jit *jit, Assembler *as) {
    enum { OPERAND_C_OFFSET = 2, OPERAND_A_OFFSET = 6 }; // in an instruction
    enum { PC = FIRST_FREE_AFTER_CALL, CALLER, CODE, PROTOTYPE, MAX_JUMPS = 6 };
    Jump others[MAX_JUMPS], *other = others;
    Operand result = in_memory(BASE, -(int64_t)sizeof(Value)), code = in_register(CODE);
    emit_move(as, SCRATCH, near_code(as, (const void *)&jit->next_code));
    CodeOffset again = as->at;
    emit_push(as, SCRATCH);
    emit_call_through(as, scratch());
    emit_pop(as, ASSEMBLER_OWN);

    emit_move(as, PC, offset_by(result, offsetof(Value, link)));
    *other++ = emit_jump_if(as, (Test){in_register(PC), SHARES_BITS, immediate(LINK_IS_SPECIAL), FOUR_BYTES});
    *other++ = emit_jump_if(as, (Test){FIELD(VM, Vm, requests), NOT_EQUAL, immediate(0), FOUR_BYTES});
    emit_shift(as, SHIFT_RIGHT, PC, in_register(PC), immediate(8));
    emit_integer(as, AND, PC, in_register(PC), immediate(-(int64_t)sizeof(Instruction)));
    emit_load(as, CODE, in_memory(PC, OPERAND_C_OFFSET), TWO_BYTES);
    emit_integer(as, SUBTRACT, CODE, code, immediate(1));
    *other++ = emit_jump_if(as, words_are(code, ABOVE, immediate(1)));
    emit_load(as, CODE, in_memory(PC, OPERAND_A_OFFSET), TWO_BYTES);
    emit_address(as, CALLER, result);
    emit_integer(as, SUBTRACT, CALLER, in_register(CALLER), code);

    emit_move(as, PROTOTYPE, in_memory(CALLER, -(int64_t)sizeof(Value)));
    emit_move(as, PROTOTYPE, FIELD(PROTOTYPE, LuaClosure, prototype));
    emit_move(as, CODE, FIELD(PROTOTYPE, Prototype, jit));
    *other++ = emit_jump_if(as, words_are(code, EQUAL, immediate(0)));
    emit_move(as, CODE, FIELD(CODE, JitFunction, entries));
    *other++ = emit_jump_if(as, words_are(code, EQUAL, immediate(0)));
    emit_integer(as, SUBTRACT, PC, in_register(PC), FIELD(PROTOTYPE, Prototype, code));
    emit_shift(as, SHIFT_RIGHT, PC, in_register(PC), immediate(3));
    emit_load(as, CODE, indexed(CODE, PC, 2, sizeof(CodeOffset)), FOUR_BYTES);
    *other++ = emit_jump_if(as, words_are(code, EQUAL, immediate(0)));

    emit_store(as, result, in_register(RESULT_PAYLOAD), WORD);
    emit_store(as, offset_by(result, offsetof(Value, tag)), in_register(RESULT_TAG), BYTE);
    emit_move(as, BASE, in_register(CALLER));
    emit_address(as, SCRATCH, in_memory(NO_REGISTER, 0));
    emit_integer(as, ADD, SCRATCH, scratch(), code);
    jump_set_target(as, emit_plain_jump(as), again);
    while (other > others) jump_land_here(as, *--other);
    emit_return(as);
}

// ---- All of them ----

static void write_exit(Jit *jit, Assembler *as) {
    emit_jump_through(as, near_code(as, &jit->functions[FUNCTION_EXIT]));
}

void routines_install(Jit *jit) {
    static void (*const writers[ROUTINE_COUNT])(Jit *, Assembler *) = {
        write_exit, write_barrier, write_find_string, write_find_inherited, write_miss_cell, write_go_on};
    enum { ALIGNMENT = 32 };
    for (size_t kind = 0; kind < HELPER_COUNT; kind++) jit->helpers[kind] = helper_functions[kind];
    jit->functions[FUNCTION_CALL_HELPER] = (uintptr_t)machine_call_helper;
    jit->functions[FUNCTION_CALL_PRESERVING] = (uintptr_t)machine_call_preserving;
    jit->functions[FUNCTION_EXIT] = (uintptr_t)machine_exit;
    Assembler as = {jit->memory.writable, jit->memory.code, jit->hot_end};
    for (size_t routine = 0; routine < ROUTINE_COUNT; routine++) {
        jit->routines[routine] = as.at = (as.at + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        writers[routine](jit, &as);
    }
    jit->first_hot = as.at;
    space_set_ends(jit, as.at, jit->cold_end);
}
