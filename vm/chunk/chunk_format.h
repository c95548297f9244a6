// What dump.c and load.c agree on. docs/bytecode.md describes the format.
//
// People store chunks, so nothing in one may depend on how this build numbers its opcodes or tags.
#ifndef TYCHO_VM_CHUNK_CHUNK_FORMAT_H
#define TYCHO_VM_CHUNK_CHUNK_FORMAT_H

#include "vm/bytecode/opcodes.h"

#include <string.h>

typedef enum { HEADER_SIGNATURE, HEADER_VERSION, HEADER_SIZE, HEADER_NUMBER, HEADER_OTHER } HeaderPiece;

// The header that lua5.4 writes, in the pieces that it checks one by one.
#define CHUNK_HEADER_LIST(X)                                     \
    X(SIGNATURE, LUA_SIGNATURE, "not a binary chunk")            \
    X(VERSION, "\x54", "version mismatch")                       \
    X(OTHER, "\0", "format mismatch")                            \
    X(OTHER, "\x19\x93\r\n\x1a\n", "corrupted chunk")            \
    X(SIZE, "\x04", "Instruction size mismatch")                 \
    X(SIZE, "\x08", "lua_Integer size mismatch")                 \
    X(SIZE, "\x08", "lua_Number size mismatch")                  \
    X(NUMBER, "\x78\x56\0\0\0\0\0\0", "integer format mismatch") \
    X(NUMBER, "\0\0\0\0\0\x28\x77\x40", "float format mismatch")

// Where lua5.4 has an upvalue count and then a size, which never starts with a zero byte.
#define CHUNK_TAG "\xFF\0Tycho"

enum { CHUNK_FORMAT_VERSION = 1, CHUNK_STRING_SLOTS = 512 };

// A string starts with one of these, or with STRING_IN_SLOT + 2 * slot, plus 1 if its bytes follow to fill the slot.
enum { STRING_ABSENT, STRING_IN_SLOT };

// An instruction starts with this and its opcode's definition, or with the number of an earlier definition, from 1.
enum { OPCODE_DEFINITION };

typedef enum { STORED_NIL, STORED_FALSE, STORED_TRUE, STORED_INTEGER, STORED_FLOAT, STORED_STRING } StoredType;

#define CHECKSUM_START UINT64_C(0xCBF29CE484222325)

// Each step is a bijection, so a change within any one word always changes the sum.
ALWAYS_INLINE uint64_t checksum_add_word(uint64_t sum, uint64_t word) {
    uint64_t product = (sum ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return product << 32 | product >> 32;
}

// A last part of a word is padded with zeros, so only the last piece of a chunk may have one.
ALWAYS_INLINE uint64_t checksum_add(uint64_t sum, const char *bytes, size_t length) {
    uint64_t word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        sum = checksum_add_word(sum, word);
    }
    if (length == 0) return sum;
    for (word = 0; length > 0;) word = word << 8 | (uint8_t)bytes[--length];
    return checksum_add_word(sum, word);
}

#endif
