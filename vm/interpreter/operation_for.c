// Setting up a numeric loop.
//
// An integer loop keeps its position, then its last value if it counts up by one or else the steps left, then its step.
// Either way it cannot overflow. A float loop keeps its position, limit and step.
#include "vm/interpreter/operation.h"

#include "vm/execute/error.h"
#include "vm/execute/type_error.h"
#include "vm/object/arithmetic.h"
#include "vm/text/number.h"

enum { POSITION, LIMIT, STEP, VARIABLE };

static Value read_number(lua_State *L, const Value *operand, const char *role) {
    Value number;
    if (!value_to_number(operand, &number))
        error_raise(L, "bad 'for' %s (number expected, got %s)", role, value_type_name(L->vm, operand));
    return number;
}

// Finds the last integer that does not pass `limit`. Fails if every integer passes it.
static bool clip_limit(Value limit, bool counts_up, int64_t *out) {
    if (limit.tag == TAG_INTEGER) return number_to_integer(&limit, out);
    double number = limit.as.number;
    if (float_to_integer(counts_up ? floor(number) : ceil(number), out)) return true;
    *out = counts_up ? INT64_MAX : INT64_MIN;
    return counts_up ? number > 0 : !(number > 0);
}

static bool prepare_integers(lua_State *L, Value *state, bool has_unit_step) {
    int64_t start = state[POSITION].as.integer;
    int64_t step = state[STEP].as.integer;
    if (step == 0) error_raise(L, "'for' step is zero");
    int64_t last = 0;
    if (!clip_limit(read_number(L, &state[LIMIT], "limit"), step > 0, &last)) return false;
    if (step > 0 ? start > last : start < last) return false;
    uint64_t steps_left = step > 0 ? ((uint64_t)last - (uint64_t)start) / (uint64_t)step
                                   : ((uint64_t)start - (uint64_t)last) / (0 - (uint64_t)step);
    value_set_integer(&state[LIMIT], has_unit_step ? last : (int64_t)steps_left);
    return true;
}

static bool prepare_floats(lua_State *L, Value *state) {
    Value limit = read_number(L, &state[LIMIT], "limit");
    Value step = read_number(L, &state[STEP], "step");
    Value start = read_number(L, &state[POSITION], "initial value");
    value_set_float(&state[POSITION], number_as_float(&start));
    value_set_float(&state[LIMIT], number_as_float(&limit));
    value_set_float(&state[STEP], number_as_float(&step));
    if (state[STEP].as.number == 0) error_raise(L, "'for' step is zero");
    if (state[STEP].as.number > 0) return !(state[LIMIT].as.number < state[POSITION].as.number);
    return !(state[POSITION].as.number < state[LIMIT].as.number);
}

Step operation_prepare_for(lua_State *L) {
    Value *state = operand_a(L);
    bool has_unit_step = instruction_b(*L->pc) != 0;
    if (has_unit_step) value_set_integer(&state[STEP], 1);
    bool is_integer = state[POSITION].tag == TAG_INTEGER && state[STEP].tag == TAG_INTEGER;
    if (!(is_integer ? prepare_integers(L, state, has_unit_step) : prepare_floats(L, state))) return operation_jump(L);
    value_copy(&state[VARIABLE], &state[POSITION]);
    return operation_next(L);
}
