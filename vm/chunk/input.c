// The bytes of a chunk. See input.h.
#include "vm/chunk/input.h"

#include "vm/execute/c_stack_switch.h"
#include "vm/execute/stack.h"
#include "vm/heap/allocate.h"

#include <string.h>

struct InputBlock {
    InputBlock *outgrown;
    size_t capacity;
    char bytes[];
};

static void grow(lua_State *L, ChunkInput *input, size_t extra, bool keeps_outgrown) {
    size_t capacity = input->length + (extra > input->length ? extra : input->length) + 1;
    InputBlock *old = input->block, *block = NULL;
    if (old != NULL && !keeps_outgrown) {
        block = heap_resize_block(L, old, sizeof *old + old->capacity, sizeof *block + capacity);
    } else {
        block = heap_new_block(L, sizeof *block + capacity);
        block->outgrown = old;
        if (old != NULL) memcpy(block->bytes, old->bytes, input->length);
    }
    block->capacity = capacity;
    input->block = block;
    input->bytes = block->bytes;
}

static bool append_piece(lua_State *L, ChunkInput *input, bool keeps_outgrown) {
    if (input->has_ended) return false;
    size_t size = 0;
    const char *piece = input->reader(L, input->reader_data, &size);
    thread_restore(L);
    if (piece == NULL) size = 0;
    if (input->block == NULL || size >= input->block->capacity - input->length) grow(L, input, size, keeps_outgrown);
    if (size > 0) memcpy(input->bytes + input->length, piece, size);
    input->length += size;
    input->bytes[input->length] = '\0';
    input->has_ended = size == 0;
    return size > 0;
}

bool input_read_piece(lua_State *L, ChunkInput *input, uint32_t depth) {
    // The reader may load a chunk of its own, on top of the C stack that this one takes.
    uint32_t outer = L->vm->c_depth, deepest = outer < MAX_C_DEPTH ? MAX_C_DEPTH - 1 : outer;
    stack_ensure(L, LUA_MINSTACK);
    L->vm->c_depth = outer + depth < deepest ? outer + depth : deepest;
    bool has_read = append_piece(L, input, true);
    L->vm->c_depth = outer;
    return has_read;
}

void input_read_rest(lua_State *L, ChunkInput *input) {
    while (append_piece(L, input, false)) continue;
}

void input_free(Vm *vm, ChunkInput *input) {
    while (input->block != NULL) {
        InputBlock *block = input->block;
        input->block = block->outgrown;
        heap_free_block(vm, block, sizeof *block + block->capacity);
    }
}
