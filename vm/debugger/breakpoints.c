// Which instructions a breakpoint on a line marks. See vm/observe/debugger.h.
//
// A line's code may lie in several runs: a call's arguments can be on later lines, and a loop's test comes again after
// its body. The marks go on the first run, and on whatever begins another round of a loop.
#include "vm/bytecode/marks.h"
#include "vm/debugger/debugger_state.h"
#include "vm/heap/pages.h"

// ---- Functions ----

typedef struct Listing {
    FunctionVisitor visit;
    void *context;
} Listing;

static void visit_if_function(Object *object, size_t bytes, void *context) {
    (void)bytes;
    const Listing *listing = context;
    Prototype *prototype = (Prototype *)object;
    if (object->tag == TAG_PROTOTYPE && prototype->is_complete) listing->visit(listing->context, prototype);
}

// The compiler and the loader bound how deeply functions nest.
void observe_list_functions(const Debugger *debugger, const Prototype *root, FunctionVisitor visit, void *context) {
    if (root == NULL) {
        heap_for_each_object(debugger->vm, visit_if_function, &(Listing){visit, context});
        return;
    }
    visit(context, (Prototype *)root);
    for (uint32_t index = 0; index < root->child_count; index++)
        observe_list_functions(debugger, root->children[index], visit, context);
}

void observe_forget_function(Debugger *debugger, uint64_t function_id) {
    StepState *step = &debugger->step;
    if (step->waits_in == NULL || step->waits_in->id != function_id) return;
    step->wait_count = 0;
    steps_stop_waiting(debugger);
}

bool observe_function_spans(const Prototype *prototype, int line) {
    return prototype->first_line == 0 || (prototype->first_line <= line && line <= prototype->last_line);
}

int observe_find_shown_line(const Prototype *prototype, uint32_t offset) {
    Instruction word = prototype->code[offset];
    if (prototype->line_count == 0) return 0;
    if (instruction_opcode(word) == OP_CLOSURE) return prototype->children[instruction_j(word)]->first_line;
    return observe_find_line(prototype, offset);
}

// ---- Lines ----

static uint32_t find_run_end(const Prototype *prototype, uint32_t run) {
    return run + 1 < prototype->line_count ? prototype->lines[run + 1].offset : prototype->code_length;
}

static Opcode opcode_at(const Prototype *prototype, uint32_t offset) {
    return instruction_opcode(prototype->code[offset]);
}

static uint32_t offset_after(const Prototype *prototype, uint32_t offset) {
    return offset + instruction_length(prototype->code[offset]);
}

// A function is made on the line of its `end`, where a breakpoint is meant for that function's own return.
static uint32_t skip_closures(const Prototype *prototype, uint32_t run) {
    uint32_t offset = prototype->lines[run].offset, end = find_run_end(prototype, run);
    while (offset < end && opcode_at(prototype, offset) == OP_CLOSURE) offset++;
    return offset;
}

// Whether the run is the store of `function a.b()`. A breakpoint there is meant for the calls of that function.
static bool stores_definition(const Prototype *prototype, uint32_t run) {
    const LineRun *lines = prototype->lines;
    Opcode opcode = opcode_at(prototype, lines[run].offset);
    bool is_store =
        opcode == OP_SET_GLOBAL || opcode == OP_SET_FIELD || opcode == OP_SET_UPVALUE_FIELD || opcode == OP_SET_UPVALUE;
    return is_store && run > 0 && lines[run - 1].line > lines[run].line &&
           skip_closures(prototype, run - 1) == lines[run].offset;
}

static bool is_breakable(const Prototype *prototype, int line) {
    bool has_code = false;
    for (uint32_t run = 0; run < prototype->line_count; run++) {
        if (prototype->lines[run].line != line) continue;
        if (stores_definition(prototype, run)) return false;
        has_code |= skip_closures(prototype, run) < find_run_end(prototype, run);
    }
    return has_code;
}

int observe_find_breakable_line(const Prototype *prototype, int line) {
    for (int64_t first = line;;) {
        int found = 0;
        for (uint32_t run = 0; run < prototype->line_count; run++) {
            int other = prototype->lines[run].line;
            if (other >= first && other > 0 && (found == 0 || other < found)) found = other;
        }
        if (found == 0 || is_breakable(prototype, found)) return found;
        first = (int64_t)found + 1;
    }
}

static bool mark_run(Vm *vm, Prototype *prototype, uint32_t start, uint32_t end, bool is_first, bool is_set) {
    bool has_memory = !is_first || marks_change(vm, prototype, start, MARK_BREAKPOINT, is_set);
    for (uint32_t offset = start; offset < end && has_memory; offset = offset_after(prototype, offset)) {
        Opcode opcode = opcode_at(prototype, offset);
        int64_t distance = 0;
        if (!instruction_find_jump(prototype->code + offset, &distance)) continue;
        bool is_test = opcode != OP_JUMP && opcode != OP_JUMP_FAR;
        if (opcode == OP_ITERATE_PREPARE) {
            has_memory = marks_change(vm, prototype, offset, MARK_BREAKPOINT, is_set);
        } else if (distance <= 0 && offset + distance >= start) {
            has_memory = marks_change(vm, prototype, (uint32_t)(offset + distance), MARK_BREAKPOINT, is_set);
        } else if (distance <= 0 && is_test) {
            has_memory = marks_change(vm, prototype, start, MARK_BREAKPOINT, is_set);
        }
    }
    return has_memory;
}

// Only a function's first mark needs memory, so a failure leaves none behind.
bool observe_set_breakpoint(Debugger *debugger, Prototype *prototype, int line, bool is_set) {
    if (debugger->step.waits_in == prototype) steps_stop_waiting(debugger);
    debugger->entered_loop = NULL;
    bool is_first = true;
    for (uint32_t run = 0; run < prototype->line_count; run++) {
        if (prototype->lines[run].line != line) continue;
        uint32_t start = skip_closures(prototype, run), end = find_run_end(prototype, run);
        if (start == end) continue;
        if (!mark_run(debugger->vm, prototype, start, end, is_first, is_set)) return false;
        is_first = false;
    }
    return true;
}

// A generic loop starts by jumping to its call of the iterator, which has a mark for the later rounds. So the jump has
// one too, which only notes that this is the first round.
bool breakpoints_are_hit(Debugger *debugger, const Frame *frame) {
    const Prototype *prototype = frame_prototype(frame);
    uint32_t offset = frame_offset(frame);
    if (!marks_have(prototype, offset, MARK_BREAKPOINT) || steps_wait_at(&debugger->step, prototype, offset))
        return false;
    if (frame->pc == debugger->entered_loop) {
        debugger->entered_loop = NULL;
        return false;
    }
    if (instruction_opcode(*frame->pc) != OP_ITERATE_PREPARE) return true;
    const LineRun *run = prototype_find_run(prototype, offset);
    uint32_t call = offset + (uint32_t)instruction_j(*frame->pc);
    if (prototype_find_line(prototype, call) == run->line && marks_have(prototype, call, MARK_BREAKPOINT))
        debugger->entered_loop = prototype->code + call;
    return run->offset == offset;
}
