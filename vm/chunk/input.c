// The bytes of a chunk. See input.h.
#include "vm/chunk/input.h"

#include "vm/execute/c_stack_switch.h"
#include "vm/execute/stack.h"
#include "vm/heap/allocate.h"

#include <string.h>

enum { SMALL_INPUT_BYTES = 16 * 1024, SLICE_BYTES = 4096 };

// What the block is to grow to, for `extra` more bytes.
static size_t grown_capacity(const ChunkInput *input, size_t extra) {
    size_t step = input->length / (input->length < SMALL_INPUT_BYTES ? 2 : 8);
    return input->length + (extra > step ? extra : step) + 1;
}

static void append(lua_State *L, ChunkInput *input, const char *bytes, size_t size, size_t most_capacity) {
    if (size >= input->capacity - input->length) {
        size_t capacity = grown_capacity(input, size);
        if (capacity > most_capacity) capacity = most_capacity;
        input->bytes = input->block = heap_resize_block(L, input->block, input->capacity, capacity);
        input->capacity = capacity;
    }
    if (size > 0) memcpy(input->block + input->length, bytes, size);
    input->length += size;
    input->block[input->length] = '\0';
}

// Only a host with an allocator of its own can set a budget, and only a large source is worth the time.
static bool should_drop_comments(const Vm *vm, const ChunkInput *input, const char *piece, size_t size) {
    if (input->is_filtered) return true;
    return input->length + size > SMALL_INPUT_BYTES && !vm->heap.is_paged && !vm->callbacks.wants_source &&
           (input->length > 0 ? input->bytes : piece)[0] != LUA_SIGNATURE[0];
}

// The bytes that are there already stay as they are, since the lexer may point into them.
static void append_without_comments(lua_State *L, ChunkInput *input, const char *piece, size_t size) {
    if (!input->is_filtered && input->length > 0) comments_pass(&input->comments, input->bytes, input->length);
    input->is_filtered = true;
    size_t most_capacity = grown_capacity(input, size);
    for (size_t done = 0; done < size; done += SLICE_BYTES) {
        size_t start = input->length, count = size - done < SLICE_BYTES ? size - done : SLICE_BYTES;
        append(L, input, piece + done, count, most_capacity);
        input->length = start + comments_drop(&input->comments, input->block + start, count);
        input->block[input->length] = '\0';
    }
}

static bool append_piece(lua_State *L, ChunkInput *input) {
    if (input->has_ended) return false;
    size_t size = 0;
    const char *piece = input->reader(L, input->reader_data, &size);
    thread_restore(L);
    if (piece == NULL) size = 0;
    if (size > 0 && should_drop_comments(L->vm, input, piece, size))
        append_without_comments(L, input, piece, size);
    else
        append(L, input, piece, size, SIZE_MAX);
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
