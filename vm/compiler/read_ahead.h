// Has the reader supply one token at a time, so that the lexer itself never runs out of text in the middle of one.
#ifndef TYCHO_VM_COMPILER_READ_AHEAD_H
#define TYCHO_VM_COMPILER_READ_AHEAD_H

#include "vm/chunk/input.h"

// Reads until the input holds the blanks and comments from `offset`, the token after them and one more byte, or has
// ended. `depth` is as for input_read_piece. Can collect, raise and move the stack.
void read_ahead_token(lua_State *L, ChunkInput *input, size_t offset, uint32_t depth);

#endif
