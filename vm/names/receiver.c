// See receiver.h.
#include "vm/names/receiver.h"

#include "vm/bytecode/names.h"
#include "vm/bytecode/opcodes.h"
#include "vm/object/table.h"

enum { MAX_STEPS = 4 };

static const Value *read_field(const Vm *vm, const Value *table, const Instruction *pc) {
    String *key = instruction_word(pc, 1).string;
    bool can_read = table != NULL && table->tag == TAG_TABLE && key->header.tag == TAG_SHORT_STRING;
    return can_read ? table_find_string(vm, table->as.table, key) : NULL;
}

// What operand B held at `pc`. The registers under the call still have their values, and the rest are worked out again.
static const Value *evaluate_operand(const Vm *vm, const Frame *caller, const Instruction *pc, int steps_left) {
    const Prototype *prototype = frame_prototype(caller);
    uint32_t index = instruction_b(*pc) / REGISTER_SCALE;
    if (caller->base + index < caller->limit) return caller->base + index;
    const Instruction *writer =
        steps_left > 0 ? name_find_writer(prototype, (uint32_t)(pc - prototype->code), index) : NULL;
    if (writer == NULL) return NULL;
    Upvalue *const *upvalues = frame_function(caller)->as.lua_closure->upvalues;
    switch (instruction_opcode(*writer)) {
    case OP_MOVE: return evaluate_operand(vm, caller, writer, steps_left - 1);
    case OP_GET_FIELD: return read_field(vm, evaluate_operand(vm, caller, writer, steps_left - 1), writer);
    case OP_GET_UPVALUE: return upvalues[instruction_b(*writer)]->location;
    case OP_GET_GLOBAL:
    case OP_GET_UPVALUE_FIELD: return read_field(vm, upvalues[instruction_b(*writer)]->location, writer);
    default: return NULL;
    }
}

const Value *receiver_find(const Vm *vm, Frame callee) {
    Link link = frame_function(&callee)->link;
    Frame caller = callee;
    if (link_kind(link) != LINK_INSTRUCTION || link & LINK_IS_TAIL || !frame_step_out(&caller) ||
        !frame_is_lua(&caller))
        return NULL;
    uint32_t index = (uint32_t)(caller.limit - caller.base);
    const Instruction *writer = name_find_writer(frame_prototype(&caller), frame_offset(&caller), index);
    bool is_method =
        writer != NULL && instruction_opcode(*writer) == OP_GET_METHOD && instruction_register_a(*writer) == index;
    return is_method ? evaluate_operand(vm, &caller, writer, MAX_STEPS) : NULL;
}
