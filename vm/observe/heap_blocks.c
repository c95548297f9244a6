// The blocks that each kind of object owns. See heap_walk.h.
//
// Invariant: these are the blocks that the sweep would free with it, so objects and blocks add up to the heap's count.
#include "vm/observe/heap_walk.h"

#include "vm/execute/stack.h"
#include "vm/heap/code_space.h"
#include "vm/object/function.h"
#include "vm/object/table.h"

typedef struct BlockWalk {
    CellVisitor visit;
    void *context;
} BlockWalk;

static void emit(BlockWalk walk, const void *block, size_t bytes) {
    if (block != NULL) walk.visit(&block_header(block)->header, heap_block_footprint(block, bytes), walk.context);
}

static void walk_table(BlockWalk walk, const Vm *vm, const Table *table) {
    if (table->array != table->inline_slots) emit(walk, table->array, array_block_bytes(table->array_capacity));
    if (table_is_hash(vm, table)) {
        emit(walk, table_hash(table), hash_bytes((size_t)table->node_mask + 1));
    } else if (table->fields != table->inline_slots) {
        emit(walk, table->fields, table->field_capacity * sizeof(Value));
    }
}

static void walk_prototype(BlockWalk walk, const Prototype *prototype) {
    if (prototype->code != NULL) {
        walk.visit(&block_header(prototype->code)->header, code_space_footprint(prototype), walk.context);
    }
    emit(walk, (const void *)prototype->children, prototype->child_count * sizeof(Prototype *));
    emit(walk, prototype->upvalues, prototype->upvalue_count * sizeof(UpvalueInfo));
    emit(walk, prototype->lines, prototype->line_count * sizeof(LineRun));
    emit(walk, prototype->locals, prototype->local_count * sizeof(LocalInfo));
}

static void walk_thread(BlockWalk walk, const lua_State *thread) {
    if (thread->stack != NULL) emit(walk, thread->stack, stack_size(thread) * sizeof(Value));
    emit(walk, thread->continuations, thread->continuation_capacity * sizeof(Continuation));
}

static void walk_vm(BlockWalk walk, const Vm *vm) {
    const StringSet *set = &vm->strings;
    emit(walk, (const void *)set->directory, ((size_t)set->mask + 1) * sizeof(StringSegment *));
    for (uint32_t index = 0; index <= set->mask; index++) {
        const StringSegment *segment = set->directory[index];
        if (index >> segment->depth == 0) emit(walk, segment, string_segment_bytes(segment->mask + 1));
    }
    emit(walk, (const void *)vm->transitions.buckets, ((size_t)vm->transitions.mask + 1) * sizeof(Shape *));
}

bool heap_cell_is_block(const HeapCell *cell) {
    return cell->tag == TAG_BLOCK;
}

void heap_walk_blocks(lua_State *L, const HeapCell *cell, CellVisitor visit, void *context) {
    BlockWalk walk = {visit, context};
    if (cell == NULL) {
        walk_vm(walk, L->vm);
    } else if (cell->tag == TAG_TABLE) {
        walk_table(walk, L->vm, (const Table *)cell);
    } else if (cell->tag == TAG_PROTOTYPE) {
        walk_prototype(walk, (const Prototype *)cell);
    } else if (cell->tag == TAG_THREAD) {
        walk_thread(walk, &((const Thread *)cell)->state);
    }
}
