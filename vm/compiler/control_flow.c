// Gotos, breaks and returns, and what each must close on its way out.
//
// Code is emitted before the rest of its block has been read, so a variable may turn out to be captured after a jump
// or return that leaves its scope. A forward goto therefore closes where it lands. A return is emitted in its quick
// form, and rewritten if a jump backward lets it run after the capture.
#include "vm/compiler/parser.h"

const Label *flow_find_label(const Parser *parser, const String *name) {
    for (uint32_t index = parser->function->body.label_count; index < parser->labels.count; index++)
        if (parser->labels.items[index].name == name) return &parser->labels.items[index];
    return NULL;
}

static void check_label_count(Parser *parser, uint32_t count) {
    _Static_assert(MAX_LABELS == 32767, "the message gives the limit");
    if (count == MAX_LABELS) parser_fail_resource(parser, "too many labels/gotos (limit is 32767)");
}

// Resolves the gotos from `first_goto` that wait for `label`, which is at the current offset.
static bool land_gotos(Parser *parser, const Label *label, uint32_t first_goto) {
    FunctionScope *function = parser->function;
    bool needs_close = false;
    uint32_t kept = first_goto;
    for (uint32_t index = first_goto; index < parser->gotos.count; index++) {
        const Label *waiting = &parser->gotos.items[index];
        if (waiting->name != label->name) {
            parser->gotos.items[kept++] = *waiting;
            continue;
        }
        if (waiting->variable_count < label->variable_count)
            lexer_fail(&parser->lexer, "<goto %s> at line %d jumps into the scope of local '%s'", label->name->bytes,
                       (int)waiting->line, parser->variables.items[waiting->variable_count].name->bytes);
        jumps_land_here(&function->emitter, waiting->jumps);
        needs_close |= waiting->needs_close;
    }
    parser->gotos.count = kept;
    if (needs_close) {
        emitter_need_registers(&function->emitter, function->register_count + 1);
        emit(&function->emitter, parser->lexer.previous_line, make_r(OP_CLOSE, function->register_count));
    }
    return needs_close;
}

void flow_add_label(Parser *parser, String *name, int32_t line, bool ends_block) {
    FunctionScope *function = parser->function;
    const Label *twin = flow_find_label(parser, name);
    if (twin != NULL) lexer_fail(&parser->lexer, "label '%s' already defined on line %d", name->bytes, (int)twin->line);
    check_label_count(parser, parser->labels.count);
    Label label = {name, line, ends_block ? function->block->variable_count : parser->variables.count,
                   function->register_count, .offset = emitter_target(&function->emitter)};
    *VECTOR_APPEND(parser->workspace.L, parser->labels) = label;
    land_gotos(parser, &label, function->block->goto_count);
}

bool flow_land_breaks(Parser *parser, uint32_t first_goto) {
    return land_gotos(parser, &(Label){.name = NULL}, first_goto);
}

void flow_add_forward_goto(Parser *parser, String *name, int32_t line, JumpList jumps) {
    check_label_count(parser, parser->gotos.count);
    *VECTOR_APPEND(parser->workspace.L, parser->gotos) =
        (Label){name, line, parser->variables.count, parser->function->register_count, .jumps = jumps};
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
    if (parser->gotos.count > function->body.goto_count) {
        const Label *lost = &parser->gotos.items[function->body.goto_count];
        if (lost->name == NULL) lexer_fail(&parser->lexer, "break outside loop at line %d", (int)lost->line);
        lexer_fail(&parser->lexer, "no visible label '%s' for <goto> at line %d", lost->name->bytes, (int)lost->line);
    }
    // Gotos can make loops that overlap, so any return may come after any capture.
    if (function->has_backward_goto && function->has_captured) close_upvalues_in_returns(function, 0);
    emit_return(parser, 0, 0);
}
