// The records of functions and frames. See functions.h.
#include "vm/jit/functions.h"

#include "base/hash.h"
#include "vm/execute/call.h"
#include "vm/heap/barrier.h"
#include "vm/jit/compiler.h"
#include "vm/jit/events.h"

JitFunction *function_find_or_add(Compiler *c, Prototype *prototype) {
    if (prototype->jit != NULL) return function_of(prototype);
    JitFunction *function = compiler_allocate(c, sizeof *function);
    function->record.prototype = prototype;
    function->root = (JitFrame){.function = function, .slot = FUNCTION_SLOT};
    function->refusal = prototype->code_length > MAX_COMPILED_WORDS          ? "it is too long"
                        : prototype->register_count > MAX_COMPILED_REGISTERS ? "it has too many registers"
                                                                             : NULL;
    function->next = c->jit->first_function;
    c->jit->first_function = function;
    prototype->jit = &function->record;
    if (function->refusal != NULL) events_report_refusal(c->vm, prototype, function->refusal);
    return function;
}

bool function_analyze(Compiler *c, JitFunction *function) {
    if (function->entries != NULL || function->refusal != NULL) return function->refusal == NULL;
    const Prototype *prototype = function->record.prototype;
    size_t length = prototype->code_length;
    function->words = compiler_allocate(c, length * sizeof *function->words);
    function->refusal = analyze_function(prototype, function->words, &function->facts);
    if (function->refusal != NULL) {
        events_report_refusal(c->vm, prototype, function->refusal);
        return false;
    }
    function->loops = compiler_allocate(c, (function->facts.loop_count + 1U) * sizeof(JitLoop *));
    function->root.versions = compiler_allocate(c, length * sizeof *function->root.versions);
    function->entries = compiler_allocate(c, length * sizeof *function->entries);
    events_report_start(c->vm, prototype);
    return true;
}

void function_keep(Compiler *c, Object *object) {
    JitRecord *record = &context_root(&c->context)->function->record;
    if (object == &record->prototype->header) return;
    // Most repeats are found here. The rest only take room.
    uint64_t hash = ((uintptr_t)object + (uintptr_t)record) * HASH_MULTIPLIER;
    KeptObject *kept = &c->jit->kept[(hash >> 32) % KEPT_OBJECT_COUNT];
    if (kept->object == object && kept->keeper == record) return;
    JitReference *reference = compiler_allocate(c, sizeof *reference);
    *reference = (JitReference){object, record->references};
    record->references = reference;
    *kept = (KeptObject){object, record};
    barrier_object(c->vm, &record->prototype->header, object);
}

JitFrame *frame_find_or_add(Compiler *c, JitFrame wanted) {
    JitFrame *parent = wanted.parent;
    for (JitFrame *frame = parent->first_child; frame != NULL; frame = frame->next_sibling) {
        if (frame->call_offset == wanted.call_offset && frame->function == wanted.function &&
            frame->slot == wanted.slot && frame->kind == wanted.kind && frame->is_tail == wanted.is_tail)
            return frame;
    }
    if (wanted.function != NULL)
        wanted.versions =
            compiler_allocate(c, wanted.function->record.prototype->code_length * sizeof *wanted.versions);
    wanted.depth = parent->depth + 1;
    wanted.next_sibling = parent->first_child;
    JitFrame *frame = compiler_allocate(c, sizeof *frame);
    *frame = wanted;
    return parent->first_child = frame;
}

Link frame_link(const JitFrame *frame) {
    static const Finish finishes[] = {[CALLED_TO_STORE] = FINISH_BY_STORING,
                                      [CALLED_TO_DISCARD] = FINISH_BY_DISCARDING,
                                      [CALLED_TO_TEST] = FINISH_GENERALLY};
    Instruction *pc = frame_pc(frame->parent, frame->call_offset);
    uint32_t distance = frame->slot - frame->parent->slot;
    Link link = frame->kind == CALLED_PLAINLY ? link_from_pc(pc)
                : frame->kind == CALLED_BY_PCALL
                    ? link_special(LINK_PCALL, distance - 1 - instruction_register_a(*pc))
                    : link_with_status(link_special(LINK_METAMETHOD, distance), finishes[frame->kind]);
    return link | (frame->is_tail ? LINK_IS_TAIL : 0) | TAG_LUA_CLOSURE;
}
