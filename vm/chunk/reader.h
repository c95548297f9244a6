// Reads the bytes of a binary chunk, Tycho's or luac5.4's, and the header that both start with.
//
// Anything here can call the chunk's lua_Reader. So it can collect, raise, and move the stack and the bytes.
#ifndef TYCHO_VM_CHUNK_READER_H
#define TYCHO_VM_CHUNK_READER_H

#include "vm/chunk/input.h"
#include "vm/object/strings.h"

#include <string.h>

typedef struct ChunkReader {
    lua_State *L;
    ChunkInput *input;
    const char *start;
    const char *cursor;
    const char *end;
    const String *chunk_name;
    uint32_t depth; // how many functions are being read, one inside the other
} ChunkReader;

// Checks the header, and stops after it. `input` has had its first piece read, and `name` is rooted.
ChunkReader reader_open(lua_State *L, ChunkInput *input, const String *name);

// These throw LUA_ERRSYNTAX. The first takes the formats of lua_pushfstring.
NO_RETURN COLD void reader_fail(const ChunkReader *reader, const char *format, ...);
NO_RETURN COLD void reader_fail_damaged(const ChunkReader *reader, const char *detail);

void reader_read_more(ChunkReader *reader, uint64_t count);

// Fails unless `count` more bytes follow.
ALWAYS_INLINE void reader_need(ChunkReader *reader, uint64_t count) {
    if (UNLIKELY(count > (uint64_t)(reader->end - reader->cursor))) reader_read_more(reader, count);
}

ALWAYS_INLINE const char *reader_take(ChunkReader *reader, uint64_t count) {
    reader_need(reader, count);
    reader->cursor += count;
    return reader->cursor - count;
}

ALWAYS_INLINE uint8_t reader_take_byte(ChunkReader *reader) {
    return (uint8_t)*reader_take(reader, 1);
}

ALWAYS_INLINE uint64_t reader_take_word(ChunkReader *reader) {
    uint64_t word;
    memcpy(&word, reader_take(reader, sizeof word), sizeof word);
    return word;
}

// Counts one more function in `depth`, within what the C stack can take.
void reader_enter_function(ChunkReader *reader);

// Returns a block of zeros, so that the collector may see a prototype's array before it is filled; or NULL for no
// items.
void *reader_new_array(const ChunkReader *reader, uint32_t count, size_t item_bytes);

#endif
