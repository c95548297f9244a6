// Compiling each kind of instruction.
//
// A function here that returns bool either compiles the present instruction and says where to go on, or returns false
// having changed no live slot. The instruction then gets its general form, under any guards that were emitted.
//
// Each looks at `c->attempt`. A first form expects just what the hints show, and later ones expect less.
#ifndef TYCHO_VM_JIT_INSTRUCTIONS_INSTRUCTIONS_H
#define TYCHO_VM_JIT_INSTRUCTIONS_INSTRUCTIONS_H

#include "vm/jit/exits.h"
#include "vm/jit/memos.h"
#include "vm/jit/recent.h"
#include "vm/jit/slots.h"
#include "vm/object/table.h"

enum {
    TYPED_ATTEMPTS = 2, // that guard the tag of a value which is only loaded
    MAX_ATTEMPTS = 6,
};

// Installs compile_instruction and compile_results.
void instructions_install(Compiler *c);

// While a tracer has a frame open, goes to the last form, which reports a call or a return.
void guard_untraced(Compiler *c);

// ---- general.c: calls of C ----

// Calls a helper for the instruction, with the slots below `end` in the stack. With `runs_code`, forgets all that other
// code could change.
void call_helper(Compiler *c, HelperKind kind, uint32_t number, uint32_t end, bool runs_code);

bool compile_generally(Compiler *c);
bool compile_for_interpreter(Compiler *c); // which does this one instruction, and goes on from there

// For what follows a call.
void forget_after_other_code(Compiler *c);

// Calls a function that cannot raise, collect or run other code. An argument is an immediate, a scratch register, VM,
// or memory whose address is passed. The result is in SCRATCH or FLOAT_SCRATCH.
typedef void (*AnyFunction)(void);
void call_pure(Compiler *c, AnyFunction function, const Operand *arguments, uint32_t count);
#define CALL_PURE(c, function, ...) \
    call_pure(c, (AnyFunction)(function), (Operand[]){__VA_ARGS__}, sizeof((Operand[]){__VA_ARGS__}) / sizeof(Operand))

void call_routine(Compiler *c, Routine routine);

// ---- arithmetic.c ----

bool compile_arithmetic(Compiler *c);

// The slot holds a number. One that has to be converted goes to `scratch`.
Operand float_operand(Compiler *c, uint32_t slot, Register scratch);

// Guards that a float has an integer value, and puts that in `temporary`. Returns false if its hint has none.
bool convert_to_integer(Compiler *c, uint32_t slot, uint32_t temporary);

// Guards that a float rounds to an integer, as its hint does, and sets `slot` to that.
void round_to_integer(Compiler *c, uint32_t number, FloatFunction direction, uint32_t slot);

// Sets `result` to a C function of one float, or of two unless `second` is NO_SECOND. It takes any `builtin` first.
enum { NO_SECOND = MAX_SLOTS };
void call_float_function(Compiler *c, AnyFunction function, const Builtin *builtin, uint32_t result, uint32_t first,
                         uint32_t second);

// ---- branches.c ----

typedef enum { UNLIKELY_TO_HOLD, LIKELY_TO_HOLD, MAY_HOLD } Expectation;

// Goes to the first offset if the test holds, and otherwise to the second.
bool branch(Compiler *c, Test test, Expectation expectation, uint32_t if_holds, uint32_t otherwise);

// For a comparison: whether it jumps when that is true.
bool jumps_if_true(Instruction word);

// Guards that a number can be compared as a float. Returns false if its hint cannot.
bool guard_exact_as_float(Compiler *c, uint32_t slot);

bool compile_test(Compiler *c);
bool compile_comparison(Compiler *c);
bool branch_on_truth(Compiler *c, uint32_t slot, bool jumps_if_true); // with no guard

// ---- loops.c ----

bool compile_for_prepare(Compiler *c);
bool compile_for_step(Compiler *c);
bool compile_iterate_prepare(Compiler *c);
void note_iteration_start(Compiler *c); // which its general form does not
bool compile_iterate_call(Compiler *c);
bool compile_iterate_loop(Compiler *c);

// ---- lookups.c: what reads and writes of tables share ----

// A table's hint, with the shape that is known.
Table *peek_table(Compiler *c, uint32_t slot);

// These two leave in SCRATCH the address of the key's Value, or of nil_value.
void find_in_hash(Compiler *c, Register table, const String *key);
void find_string(Compiler *c, uint32_t table_slot, uint32_t key_slot);

// Guards that a table's array has an item for the key, which is an integer plus `bias`. Unless `moves_hint`, it must
// lie below the length hint. Returns where it is, from SCRATCH.
Operand reach_item(Compiler *c, uint32_t table_slot, uint32_t key_slot, int64_t bias, bool moves_hint);

// Likewise with no guard, for an item that recent_find knows. It takes both scratch registers.
Operand address_item(Compiler *c, uint32_t table_slot, uint32_t key_slot);

// These guard that such a key is outside the array. The second also guards that the table has no hash to hold it.
void guard_not_item(Compiler *c, uint32_t table_slot, uint32_t key_slot, int64_t bias);
void guard_past_items(Compiler *c, uint32_t table_slot, uint32_t key_slot, int64_t bias);

// Guards that a table or a userdata has no such metamethod. Returns false if its hint has.
bool guard_lacks(Compiler *c, uint32_t table_slot, Metamethod name);

// Guards that a table or a userdata has a metamethod with that tag, and loads it. Returns false if it has not.
bool load_metamethod(Compiler *c, uint32_t owner_slot, Metamethod name, Tag wanted, uint32_t to);

// Guards that the Value is like `hint`, as far as this attempt cares. Returns its tag, or TAG_UNKNOWN.
Tag guard_value(Compiler *c, Operand value, Value hint);

// Sets a slot from the Value that guard_value has returned `tag` for.
void load_value(Compiler *c, uint32_t slot, Operand value, Tag tag, Value hint);

// After the slot's value has been stored in `owner`.
void emit_barrier(Compiler *c, Register owner, uint32_t slot);

// Leaves `#` of a table in SCRATCH, where its length hint is the answer.
void guard_plain_length(Compiler *c, uint32_t table_slot);
bool has_plain_length(const Vm *vm, const Table *table);

// ---- reads.c, writes.c, upvalues.c and constructors.c ----

bool compile_get(Compiler *c, uint32_t object, uint32_t key);
bool compile_length(Compiler *c);
bool compile_set(Compiler *c, uint32_t object, uint32_t key, uint32_t value);

bool compile_get_upvalue(Compiler *c, uint32_t to); // which goes on nowhere
bool compile_set_upvalue(Compiler *c);
bool compile_close(Compiler *c);
void close_upvalues(Compiler *c, uint32_t first_slot);

static inline Operand upvalue_of(Register closure, uint32_t index) {
    return in_memory(closure, (int64_t)(offsetof(LuaClosure, upvalues) + index * sizeof(Upvalue *)));
}

bool compile_constructor(Compiler *c);
bool compile_closure(Compiler *c);
void initialize_field(Compiler *c, Operand field, uint32_t slot); // as field_initialize

// ---- calls.c, returns.c, builtins.c and varargs.c ----

bool compile_call(Compiler *c);

// Calls the function in `slot`, for the present instruction. Its arguments follow it.
bool compile_call_of(Compiler *c, uint32_t slot, uint32_t count);

// `third` may be NO_SECOND.
bool compile_metamethod(Compiler *c, uint32_t owner, Metamethod name, CallKind kind, uint32_t first, uint32_t second,
                        uint32_t third);

// Has the code know where the instruction's open list ends. Returns false if it cannot.
bool guard_open_end(Compiler *c);

// Guards that the root has no variable to close, and closes its upvalues, if the instruction says that it may have to.
bool guard_nothing_to_close(Compiler *c);
void close_for_return(Compiler *c);

// Guards that no recording waits for the root's end, as one may for a main chunk's. Returns false if one does.
bool guard_unwatched(Compiler *c);

// Moves BASE back to where a vararg root was called. The old one is left in RESULT_COUNT.
void leave_varargs(Compiler *c);

bool compile_return(Compiler *c);
void compile_results(Compiler *c);

// Ends a call instruction whose `count` results start at its function's slot.
bool finish_call(Compiler *c, uint32_t slot, uint32_t count);

bool compile_builtin(Compiler *c, const Builtin *builtin, uint32_t slot, uint32_t count);
bool compile_vararg(Compiler *c);

static inline int32_t wanted_by(Instruction word) {
    return (int32_t)instruction_c(word) - 1;
}

static inline bool tag_is_number(Tag tag) {
    return tag == TAG_INTEGER || tag == TAG_FLOAT;
}

static inline bool tag_is_function(Tag tag) {
    return value_is_function(&(Value){.tag = tag});
}

static inline bool tag_is_string(Tag tag) {
    return tag == TAG_SHORT_STRING || tag == TAG_LONG_STRING;
}

static inline bool polls_lines(const Compiler *c) {
    return c->jit->mode & MODE_POLLS_LINES;
}

#endif
