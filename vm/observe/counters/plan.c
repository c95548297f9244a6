// See plan.h.
#include "vm/observe/counters/plan.h"

#include "base/grow.h"
#include "vm/bytecode/predecessor.h"

#define NOWHERE UINT32_MAX

enum { FALL, JUMP, WAY_COUNT };

typedef struct Edge {
    uint32_t from; // NOWHERE ends a list
    uint32_t way;
} Edge;

// One for each word of the code, though only those that start an instruction are used.
typedef struct Step {
    uint32_t targets[WAY_COUNT]; // or NOWHERE
    Edge first_in;               // only edges that can be reached are listed
    Edge next_in[WAY_COUNT];     // after this one's own, among the edges into their targets
    uint32_t in_count;
    uint32_t counter; // the first instruction that always runs as often as this one
    int32_t line;
    bool is_reachable;
} Step;

typedef struct Planner {
    const Prototype *prototype;
    Step *steps;
    CounterPlan plan;
    uint32_t capacity;
    bool is_out_of_memory;
} Planner;

// ---- The flow graph ----

static Opcode opcode_at(const Planner *planner, uint32_t offset) {
    return instruction_opcode(planner->prototype->code[offset]);
}

static uint32_t after(const Planner *planner, uint32_t offset) {
    return offset + instruction_length(planner->prototype->code[offset]);
}

static Edge next_edge(const Planner *planner, Edge edge) {
    return planner->steps[edge.from].next_in[edge.way];
}

static bool cannot_fail(Opcode opcode) {
    return (opcode >= OP_MOVE && opcode <= OP_SET_UPVALUE) || opcode == OP_NOT || opcode == OP_JUMP;
}

static void describe_steps(Planner *planner) {
    const Prototype *prototype = planner->prototype;
    for (uint32_t offset = 0; offset < prototype->code_length; offset = after(planner, offset)) {
        int64_t distance = 0;
        bool jumps = instruction_find_jump(prototype->code + offset, &distance);
        bool falls = opcode_falls_through(opcode_at(planner, offset));
        planner->steps[offset] = (Step){
            .targets = {falls ? after(planner, offset) : NOWHERE, jumps ? (uint32_t)(offset + distance) : NOWHERE},
            .first_in = {.from = NOWHERE},
            .counter = NOWHERE,
            .line = prototype_find_line(prototype, offset),
        };
    }
}

// Until share_counters runs, `counter` links the steps that wait for their turn here.
static void link_reachable_steps(Planner *planner) {
    Step *steps = planner->steps;
    steps[0].is_reachable = true;
    for (uint32_t waiting = 0; waiting != NOWHERE;) {
        uint32_t from = waiting;
        waiting = steps[from].counter;
        for (uint32_t way = 0; way < WAY_COUNT; way++) {
            if (steps[from].targets[way] == NOWHERE) continue;
            Step *target = &steps[steps[from].targets[way]];
            steps[from].next_in[way] = target->first_in;
            target->first_in = (Edge){from, way};
            target->in_count++;
            if (target->is_reachable) continue;
            target->is_reachable = true;
            target->counter = waiting;
            waiting = steps[from].targets[way];
        }
    }
}

// A mark on an ITERATE_LOOP is not always seen, so it goes by its ITERATE_CALL.
static void share_counters(Planner *planner) {
    for (uint32_t offset = 0; offset < planner->prototype->code_length; offset = after(planner, offset)) {
        Step *step = &planner->steps[offset];
        uint32_t from = step->first_in.from;
        bool shares = step->in_count == 1 && from < offset &&
                      (cannot_fail(opcode_at(planner, from)) || opcode_at(planner, offset) == OP_ITERATE_LOOP);
        step->counter = shares ? planner->steps[from].counter : offset;
    }
}

// ---- Terms ----

static void add_term(Planner *planner, int32_t line, uint32_t offset, TermKind kind) {
    CounterPlan *plan = &planner->plan;
    Term *terms = grow_array(plan->terms, plan->count, &planner->capacity, sizeof *terms);
    if (terms == NULL) {
        planner->is_out_of_memory = true;
        return;
    }
    plan->terms = terms;
    terms[plan->count++] = (Term){line, planner->steps[offset].counter, kind};
}

// Adds or subtracts how often `edge` is taken. For a branch, that is how often it runs, less the other way; and the
// other way is what arrives at its target by no other edge. A tangle of gotos uses up the budget, and gets an estimate.
static void count_edge_in_calls(Planner *planner, Edge edge, bool adds, uint32_t *budget) {
    add_term(planner, LINE_OF_CALLS, edge.from, adds ? TERM_ADD : TERM_SUBTRACT);
    uint32_t other = planner->steps[edge.from].targets[edge.way == FALL ? JUMP : FALL];
    if (other == NOWHERE || other == 0 || planner->steps[other].in_count > *budget) return;
    *budget -= planner->steps[other].in_count;
    add_term(planner, LINE_OF_CALLS, other, adds ? TERM_SUBTRACT : TERM_ADD);
    for (Edge in = planner->steps[other].first_in; in.from != NOWHERE; in = next_edge(planner, in)) {
        if (in.from != edge.from) count_edge_in_calls(planner, in, adds, budget);
    }
}

// A function that starts with a loop also comes to its first instruction by jumping back.
static void plan_calls(Planner *planner) {
    enum { EDGE_BUDGET = 16 };
    add_term(planner, LINE_OF_CALLS, 0, TERM_ADD);
    if (planner->steps[0].in_count > 0) add_term(planner, LINE_OF_CALLS, 0, TERM_AT_LEAST_ONE);
    for (Edge in = planner->steps[0].first_in; in.from != NOWHERE; in = next_edge(planner, in)) {
        uint32_t budget = EDGE_BUDGET;
        count_edge_in_calls(planner, in, false, &budget);
    }
}

// Each entry into a loop leads to its body or its exit, and so does each step. Where nothing else does, that gives the
// number of steps. `back` is the instruction that jumps to the body.
static bool plan_loop_by_its_ends(Planner *planner, int32_t line, uint32_t back) {
    const Step *steps = planner->steps;
    bool is_generic = opcode_at(planner, back) == OP_ITERATE_LOOP;
    uint32_t body = steps[back].targets[JUMP], exit = steps[back].targets[FALL], in_count = is_generic ? 1 : 2;
    if (body == 0 || body > back || steps[body].in_count != in_count || steps[exit].in_count != in_count) return false;
    uint32_t prepare = body - 1;
    bool is_prepared = steps[prepare].is_reachable && steps[prepare].line == line &&
                       opcode_at(planner, prepare) == (is_generic ? OP_ITERATE_PREPARE : OP_FOR_PREPARE) &&
                       steps[prepare].targets[JUMP] == (is_generic ? back - 1 : exit);
    if (!is_prepared) return false;
    add_term(planner, line, body, TERM_ADD);
    add_term(planner, line, exit, TERM_ADD);
    add_term(planner, line, prepare, TERM_SUBTRACT);
    add_term(planner, line, prepare, TERM_AT_LEAST);
    return true;
}

static void plan_reachable_step(Planner *planner, uint32_t offset) {
    const Step *step = &planner->steps[offset];
    Opcode opcode = opcode_at(planner, offset);
    bool begins_line = offset == 0, goes_on_in_line = false;
    uint32_t prepare = NOWHERE;
    for (Edge in = step->first_in; in.from != NOWHERE; in = next_edge(planner, in)) {
        // As for the hooks, two pairs of instructions count as one.
        if (opcode == OP_ITERATE_CALL && opcode_at(planner, in.from) == OP_ITERATE_PREPARE) {
            prepare = in.from;
        } else if (in.from < offset && (planner->steps[in.from].line == step->line ||
                                        instruction_is_tail_call(planner->prototype->code[in.from]))) {
            goes_on_in_line = true;
        } else {
            begins_line = true;
        }
    }
    if (!begins_line) return;
    if (goes_on_in_line) {
        add_term(planner, step->line, offset, TERM_AT_LEAST);
        return;
    }
    bool ends_loop = opcode == OP_FOR_UP || opcode == OP_FOR_STEP || prepare != NOWHERE;
    if (ends_loop && plan_loop_by_its_ends(planner, step->line, offset + (prepare != NOWHERE))) return;
    add_term(planner, step->line, offset, TERM_ADD);
    if (prepare == NOWHERE) return;
    add_term(planner, step->line, prepare, TERM_SUBTRACT);
    if (planner->steps[prepare].line == step->line) add_term(planner, step->line, prepare, TERM_AT_LEAST);
}

static bool is_compilers_own(const Planner *planner, uint32_t offset) {
    Opcode opcode = opcode_at(planner, offset);
    return opcode == OP_JUMP || opcode == OP_JUMP_FAR || opcode == OP_CLOSE || opcode == OP_RETURN_OPEN ||
           after(planner, offset) == planner->prototype->code_length;
}

static void plan_lines(Planner *planner) {
    for (uint32_t offset = 0; offset < planner->prototype->code_length; offset = after(planner, offset)) {
        const Step *step = &planner->steps[offset];
        if (step->line <= LINE_OF_CALLS) continue;
        if (step->is_reachable) {
            plan_reachable_step(planner, offset);
        } else if (!is_compilers_own(planner, offset)) {
            add_term(planner, step->line, offset, TERM_NONE);
        }
    }
}

static int compare_terms(const void *left, const void *right) {
    int32_t left_line = ((const Term *)left)->line, right_line = ((const Term *)right)->line;
    return (left_line > right_line) - (left_line < right_line);
}

bool counter_plan_make(const Prototype *prototype, CounterPlan *out) {
    Planner planner = {.prototype = prototype, .steps = calloc(prototype->code_length, sizeof(Step))};
    if (planner.steps == NULL) return false;
    describe_steps(&planner);
    link_reachable_steps(&planner);
    share_counters(&planner);
    plan_calls(&planner);
    plan_lines(&planner);
    free(planner.steps);
    if (planner.is_out_of_memory) {
        free(planner.plan.terms);
        return false;
    }
    qsort(planner.plan.terms, planner.plan.count, sizeof(Term), compare_terms);
    *out = planner.plan;
    return true;
}
