// The bytes of a chunk, gathered from a lua_Reader as they are needed.
//
// A program can see how often its reader is called. So, as on Lua 5.4, it is not called past a syntax error or past the
// end of a binary chunk.
//
// Invariants:
//   - A zero follows the bytes.
//   - Once the chunk is being built, a block that the bytes have outgrown is kept, so no pointer into it dangles.
#ifndef TYCHO_VM_CHUNK_INPUT_H
#define TYCHO_VM_CHUNK_INPUT_H

#include "vm/object/state.h"

typedef struct InputBlock InputBlock;

// The first two fields are set, and the rest start as zeros.
typedef struct ChunkInput {
    lua_Reader reader;
    void *reader_data;
    char *bytes;
    size_t length;
    bool has_ended;
    InputBlock *block; // holds `bytes`
} ChunkInput;

// These two call the reader, which may run any code. So they can collect, raise and move the stack.

// Appends one piece, or returns false at the end. `depth` is how many levels the caller has recursed on the C stack.
bool input_read_piece(lua_State *L, ChunkInput *input, uint32_t depth);

// Reads to the end, for a reader that nobody can watch. Nothing may point into the bytes yet.
void input_read_rest(lua_State *L, ChunkInput *input);

void input_free(Vm *vm, ChunkInput *input);

#endif
