// See counters.h.
#include "vm/observe/counters/counters.h"

#include "vm/bytecode/marks.h"
#include "vm/heap/pages.h"
#include "vm/observe/counters/plan.h"
#include "vm/observe/observation_state.h"

#include <stdlib.h>

struct Counters {
    Vm *vm;
    Prototype *prototype;
    Marks *marks;
    CounterPlan plan;
};

static bool change_marks(const Counters *counters, bool is_set) {
    for (uint32_t index = 0; index < counters->plan.count; index++) {
        const Term *term = &counters->plan.terms[index];
        if (term->kind == TERM_NONE) continue;
        if (!marks_change(counters->vm, counters->prototype, term->offset, MARK_COUNTER, is_set)) return false;
    }
    return true;
}

Counters *counters_place(Observation *observation, const Prototype *prototype) {
    Counters *counters = malloc(sizeof *counters);
    if (counters == NULL) return NULL;
    *counters = (Counters){.vm = observation->vm, .prototype = (Prototype *)prototype};
    if (!counter_plan_make(prototype, &counters->plan) || !change_marks(counters, true)) {
        counters_remove(counters);
        return NULL;
    }
    counters->marks = prototype->marks;
    return counters;
}

void counters_remove(Counters *counters) {
    change_marks(counters, false);
    free(counters->plan.terms);
    free(counters);
}

static bool starts_line(const CounterPlan *plan, uint32_t index) {
    return plan->terms[index].line != plan->terms[index - 1].line;
}

uint32_t counters_count_lines(const Counters *counters) {
    uint32_t count = 0;
    for (uint32_t index = 1; index < counters->plan.count; index++) count += starts_line(&counters->plan, index);
    return count;
}

void counters_list_lines(const Counters *counters, int32_t *out_lines) {
    for (uint32_t index = 1; index < counters->plan.count; index++) {
        if (starts_line(&counters->plan, index)) *out_lines++ = counters->plan.terms[index].line;
    }
}

// The interpreter adds with a plain store of the whole word, so another thread reads the old count or the new one.
__attribute__((no_sanitize("thread"))) static NEVER_INLINE int64_t read_counter(const volatile uint64_t *word) {
    return (int64_t)(*word & ~MARK_KINDS);
}

void counters_add_to(const Counters *counters, uint64_t *totals) {
    const CounterPlan *plan = &counters->plan;
    int64_t sum = 0, least = 0;
    for (uint32_t index = 0; index < plan->count; index++) {
        int64_t count = read_counter(&counters->marks->words[plan->terms[index].offset]);
        switch (plan->terms[index].kind) {
        case TERM_NONE: break;
        case TERM_ADD: sum += count; break;
        case TERM_SUBTRACT: sum -= count; break;
        case TERM_AT_LEAST: least = count > least ? count : least; break;
        case TERM_AT_LEAST_ONE: least = least == 0 ? count > 0 : least; break;
        }
        if (index + 1 < plan->count && !starts_line(plan, index + 1)) continue;
        *totals++ += (uint64_t)(sum > least ? sum : least);
        sum = least = 0;
    }
}

int32_t counters_find_last_line(const Prototype *prototype) {
    return prototype->last_line;
}

typedef struct FunctionWalk {
    PrototypeVisitor visit;
    void *context;
} FunctionWalk;

static void visit_if_function(Object *object, size_t bytes, void *context) {
    (void)bytes;
    const FunctionWalk *walk = context;
    const Prototype *prototype = (const Prototype *)object;
    if (object->tag == TAG_PROTOTYPE && prototype->is_complete) walk->visit(prototype, walk->context);
}

void counters_visit_functions(Observation *observation, PrototypeVisitor visit, void *context) {
    heap_for_each_object(observation->vm, visit_if_function, &(FunctionWalk){visit, context});
}

void counters_visit_children(const Prototype *parent, PrototypeVisitor visit, void *context) {
    for (uint32_t index = 0; index < parent->child_count; index++) visit(parent->children[index], context);
}
