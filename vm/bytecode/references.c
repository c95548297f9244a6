// The objects that code refers to. See references.h.
#include "vm/bytecode/references.h"

#include "vm/bytecode/opcodes.h"

void code_visit_references(const Prototype *prototype, ReferenceVisitor visit, void *context) {
    for (const Instruction *pc = prototype->code, *end = pc + prototype->code_length; pc < end;
         pc += instruction_length(*pc)) {
        for (int index = instruction_object_count(*pc); index > 0; index--) {
            if (pc[index] != 0) visit(instruction_word(pc, index).object, context);
        }
    }
}
