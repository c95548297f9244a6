// The bytes of a chunk. See input.h.
#include "vm/chunk/input.h"

#include "vm/execute/c_stack_switch.h"
#include "vm/execute/stack.h"
#include "vm/heap/allocate.h"

#include <string.h>

static void grow(lua_State *L, ChunkInput *input, size_t extra) {
    enum { SMALL_INPUT_BYTES = 16 * 1024 }; // past this, spare room counts against a host's budget
    size_t step = input->length / (input->length < SMALL_INPUT_BYTES ? 2 : 8);
    size_t capacity = input->length + (extra > step ? extra : step) + 1;
    input->bytes = input->block = heap_resize_block(L, input->block, input->capacity, capacity);
    input->capacity = capacity;
}

static bool append_piece(lua_State *L, ChunkInput *input) {
    if (input->has_ended) return false;
    size_t size = 0;
    const char *piece = input->reader(L, input->reader_data, &size);
    thread_restore(L);
    if (piece == NULL) size = 0;
    if (size >= input->capacity - input->length) grow(L, input, size);
    if (size > 0) memcpy(input->block + input->length, piece, size);
    input->length += size;
    input->block[input->length] = '\0';
    input->has_ended = size == 0;
    return size > 0;
}

bool input_read_piece(lua_State *L, ChunkInput *input, uint32_t depth) {
    // The reader may load a chunk of its own, on top of the C stack that this one takes.
    uint32_t outer = L->vm->c_depth, deepest = outer < MAX_C_DEPTH ? MAX_C_DEPTH - 1 : outer;
    stack_ensure(L, LUA_MINSTACK);
    L->vm->c_depth = outer + depth < deepest ? outer + depth : deepest;
    bool has_read = append_piece(L, input);
    L->vm->c_depth = outer;
    return has_read;
}

void input_read_rest(lua_State *L, ChunkInput *input) {
    while (append_piece(L, input)) continue;
}

void input_free(Vm *vm, ChunkInput *input) {
    heap_free_block(vm, input->block, input->capacity);
}
