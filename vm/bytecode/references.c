// The objects that code refers to. See references.h.
#include "vm/bytecode/references.h"

#include "vm/bytecode/opcodes.h"

void code_visit_unmarked(const Prototype *prototype, ReferenceVisitor visit, void *context) {
    for (const Instruction *pc = prototype->code, *end = pc + prototype->code_length; pc < end;
         pc += instruction_length(*pc)) {
        for (int index = instruction_object_count(*pc); index > 0; index--) {
            Object *object = instruction_word(pc, index).object;
            if (object != NULL && object->color != COLOR_BLACK) visit(object, context);
        }
    }
    if (prototype->jit == NULL) return;
    for (const JitReference *reference = prototype->jit->references; reference != NULL; reference = reference->next) {
        if (reference->object->color != COLOR_BLACK) visit(reference->object, context);
    }
}
