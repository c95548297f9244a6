// Gotos, breaks and returns, and what each must close on its way out.
//
// Code is emitted before the rest of its block has been read, so a variable may turn out to be captured after a jump
// or return that leaves its scope. A forward goto therefore closes where it lands. A return is emitted in its quick
// form, and rewritten if a jump backward lets it run after the capture.
#include "vm/compiler/parser.h"

#include "base/hash.h"

#include <string.h>

enum { BUCKET_BITS = 8, BUCKET_BYTES = sizeof(uint32_t) << BUCKET_BITS };

static uint32_t *bucket_of(const LabelStack *stack, const String *name) {
    return &stack->buckets[(uintptr_t)name * HASH_MULTIPLIER >> (64 - BUCKET_BITS)];
}

static void push_label(Parser *parser, LabelStack *stack, Label label) {
    _Static_assert(MAX_LABELS == 32767, "the message gives the limit");
    if (stack->live_count == MAX_LABELS) parser_fail_resource(parser, "too many labels/gotos (limit is 32767)");
    lua_State *L = parser->workspace.L;
    if (stack->buckets == NULL) stack->buckets = memset(heap_new_block(L, BUCKET_BYTES), 0, BUCKET_BYTES);
    uint32_t *bucket = bucket_of(stack, label.name);
    label.previous = *bucket;
    *VECTOR_APPEND(L, stack->list) = label;
    *bucket = stack->list.count;
    stack->live_count++;
}

static void free_labels(LabelStack *stack, Vm *vm) {
    VECTOR_FREE(vm, stack->list);
    if (stack->buckets != NULL) heap_free_block(vm, stack->buckets, BUCKET_BYTES);
}

void flow_free(Parser *parser, Vm *vm) {
    free_labels(&parser->labels, vm);
    free_labels(&parser->gotos, vm);
}

void flow_end_block(Parser *parser, bool needs_close) {
    const Block *block = parser->function->block;
    for (uint32_t index = block->goto_count; index < parser->gotos.list.count; index++) {
        Label *waiting = &parser->gotos.list.items[index];
        waiting->needs_close |= needs_close && waiting->register_count > block->register_count;
        waiting->variable_count = block->variable_count;
        waiting->register_count = block->register_count;
    }
    for (LabelStack *labels = &parser->labels; labels->list.count > block->label_count; labels->live_count--) {
        const Label *label = &labels->list.items[--labels->list.count];
        *bucket_of(labels, label->name) = label->previous;
    }
}

const Label *flow_find_label(const Parser *parser, const String *name) {
    const LabelStack *labels = &parser->labels;
    if (labels->live_count == 0) return NULL;
    for (uint32_t position = *bucket_of(labels, name); position > parser->function->body.label_count;) {
        const Label *label = &labels->list.items[position - 1];
        if (label->name == name) return label;
        position = label->previous;
    }
    return NULL;
}

// Resolves the gotos from `first_goto` that wait for `label`, which is at the current offset. Each leaves its chain,
// but stays in the stack while one above it waits.
static bool land_gotos(Parser *parser, const Label *label, uint32_t first_goto) {
    FunctionScope *function = parser->function;
    LabelStack *gotos = &parser->gotos;
    if (gotos->list.count == first_goto) return false;
    bool needs_close = false;
    const Label *into_scope = NULL;
    for (uint32_t *link = bucket_of(gotos, label->name); *link > first_goto;) {
        Label *waiting = &gotos->list.items[*link - 1];
        if (waiting->name != label->name) {
            link = &waiting->previous;
            continue;
        }
        if (waiting->variable_count < label->variable_count) into_scope = waiting;
        jumps_land_here(&function->emitter, waiting->jumps);
        needs_close |= waiting->needs_close;
        waiting->has_landed = true;
        *link = waiting->previous;
        gotos->live_count--;
    }
    if (into_scope != NULL)
        lexer_fail(&parser->lexer, "<goto %s> at line %d jumps into the scope of local '%s'", label->name->bytes,
                   (int)into_scope->line, parser->variables.items[into_scope->variable_count].name->bytes);
    while (gotos->list.count > first_goto && gotos->list.items[gotos->list.count - 1].has_landed) gotos->list.count--;
    if (needs_close) {
        emitter_need_registers(&function->emitter, function->register_count + 1);
        emit(&function->emitter, parser->lexer.previous_line, make_r(OP_CLOSE, function->register_count));
    }
    return needs_close;
}

void flow_add_label(Parser *parser, String *name, int32_t line, bool ends_block) {
    FunctionScope *function = parser->function;
    const Label *duplicate = flow_find_label(parser, name);
    if (duplicate != NULL)
        lexer_fail(&parser->lexer, "label '%s' already defined on line %d", name->bytes, (int)duplicate->line);
    Label label = {.name = name,
                   .line = line,
                   .variable_count = ends_block ? function->block->variable_count : parser->variables.count,
                   .register_count = function->register_count,
                   .offset = emitter_target(&function->emitter)};
    push_label(parser, &parser->labels, label);
    land_gotos(parser, &label, function->block->goto_count);
}

bool flow_land_breaks(Parser *parser, uint32_t first_goto) {
    return land_gotos(parser, &(Label){.name = NULL}, first_goto);
}

void flow_add_forward_goto(Parser *parser, String *name, int32_t line, JumpList jumps) {
    Label waiting = {.name = name,
                     .line = line,
                     .variable_count = parser->variables.count,
                     .register_count = parser->function->register_count,
                     .jumps = jumps};
    push_label(parser, &parser->gotos, waiting);
}

void flow_emit_backward_goto(Parser *parser, const Label *label) {
    FunctionScope *function = parser->function;
    int32_t line = parser->lexer.previous_line;
    if (function->register_count > label->register_count)
        emit(&function->emitter, line, make_r(OP_CLOSE, label->register_count));
    emit_jump_to(&function->emitter, line, OP_JUMP, label->offset);
    function->has_backward_goto = true;
}

// Makes the returns and tail calls from offset `start` on close upvalues.
static void close_upvalues_in_returns(FunctionScope *function, uint32_t start) {
    for (; function->open_returns.count > 0; function->open_returns.count--) {
        uint32_t offset = function->open_returns.items[function->open_returns.count - 1];
        if (offset < start) return;
        Instruction *word = &function->emitter.code.items[offset];
        Opcode opcode = instruction_opcode(*word);
        if (opcode == OP_RETURN_NONE || opcode == OP_RETURN_ONE)
            *word = instruction_make(OP_RETURN, instruction_a(*word), opcode == OP_RETURN_ONE, instruction_c(*word), 0);
        *word = with_x(*word, CLOSE_UPVALUES);
    }
}

void flow_note_loop(Parser *parser, uint32_t start) {
    if (parser->function->captured_count > 0) close_upvalues_in_returns(parser->function, start);
}

static uint32_t close_flags(const FunctionScope *function) {
    return (function->captured_count > 0 ? CLOSE_UPVALUES : 0) | (function->to_close_count > 0 ? CLOSE_VARIABLES : 0);
}

// The latest instruction is a return or a tail call.
static void note_return(Parser *parser) {
    FunctionScope *function = parser->function;
    if (function->captured_count == 0)
        *VECTOR_APPEND(parser->workspace.L, function->open_returns) = function->emitter.last_offset;
}

static void emit_return(Parser *parser, uint32_t first, int count) {
    FunctionScope *function = parser->function;
    uint32_t flags = close_flags(function);
    Instruction word;
    if (count == ALL_VALUES)
        word = make_rnn(OP_RETURN_OPEN, first, 0, function->register_count);
    else if (flags != 0 || count > 1)
        word = make_rnn(OP_RETURN, first, (uint32_t)count, function->register_count);
    else
        word = make_rnn(count == 1 ? OP_RETURN_ONE : OP_RETURN_NONE, first, 0, function->register_count);
    emit(&function->emitter, parser->lexer.previous_line, with_x(word, flags));
}

void flow_emit_return(Parser *parser, uint32_t first, int count) {
    emit_return(parser, first, count);
    note_return(parser);
}

void flow_emit_tail_call(Parser *parser) {
    FunctionScope *function = parser->function;
    Instruction *call = &function->emitter.code.items[function->emitter.last_offset];
    if (function->to_close_count == 0) {
        Opcode opcode = instruction_opcode(*call) == OP_CALL ? OP_TAIL_CALL : OP_TAIL_CALL_OPEN;
        *call = instruction_make(opcode, instruction_a(*call), instruction_b(*call), 0, close_flags(function));
        note_return(parser);
    }
    flow_emit_return(parser, function->register_count, ALL_VALUES);
}

void flow_end_function(Parser *parser) {
    FunctionScope *function = parser->function;
    for (uint32_t index = function->body.goto_count; index < parser->gotos.list.count; index++) {
        const Label *lost = &parser->gotos.list.items[index];
        if (lost->has_landed) continue;
        if (lost->name == NULL) lexer_fail(&parser->lexer, "break outside loop at line %d", (int)lost->line);
        lexer_fail(&parser->lexer, "no visible label '%s' for <goto> at line %d", lost->name->bytes, (int)lost->line);
    }
    // Gotos can make loops that overlap, so any return may come after any capture.
    if (function->has_backward_goto && function->has_captured) close_upvalues_in_returns(function, 0);
    emit_return(parser, 0, 0);
}
