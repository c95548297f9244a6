// The bytes of a chunk, gathered from a lua_Reader as they are needed.
//
// A program can see how often its reader is called. So, as on Lua 5.4, it is not called past a syntax error or past the
// end of a binary chunk.
//
// Invariant: a zero follows the bytes.
#ifndef TYCHO_VM_CHUNK_INPUT_H
#define TYCHO_VM_CHUNK_INPUT_H

#include "vm/object/state.h"

// Starts as zeros but for a reader and its data, or else for all of the bytes and `has_ended`.
typedef struct ChunkInput {
    lua_Reader reader;
    void *reader_data;
    const char *bytes;
    size_t length;
    bool has_ended;
    char *block; // holds the bytes that came from the reader
    size_t capacity;
} ChunkInput;

// These two call the reader, which may run any code. So they can collect, raise, and move the stack and the bytes.

// Appends one piece, or returns false at the end. `depth` is how many levels the caller has recursed on the C stack.
bool input_read_piece(lua_State *L, ChunkInput *input, uint32_t depth);

// Reads to the end, for a reader that nobody can watch.
void input_read_rest(lua_State *L, ChunkInput *input);

void input_free(Vm *vm, ChunkInput *input);

#endif
