// Reads the bytes and the header of a binary chunk. See reader.h.
#include "vm/chunk/reader.h"

#include "vm/chunk/chunk_format.h"
#include "vm/execute/error.h"
#include "vm/execute/stack.h"
#include "vm/execute/string_format.h"
#include "vm/heap/allocate.h"

#include <stdarg.h>

void reader_fail(const ChunkReader *reader, const char *format, ...) {
    const char *name = reader->chunk_name->bytes;
    if (name[0] == LUA_SIGNATURE[0]) name = "binary string";
    name += name[0] == '@' || name[0] == '=';
    stack_ensure(reader->L, LUA_MINSTACK);
    va_list arguments;
    va_start(arguments, format);
    const char *reason = string_push_format_list(reader->L, format, arguments);
    va_end(arguments);
    string_push_format(reader->L, "%s: bad binary format (%s)", name, reason);
    error_throw(reader->L, LUA_ERRSYNTAX);
}

void reader_fail_damaged(const ChunkReader *reader, const char *detail) {
    reader_fail(reader, "damaged chunk: %s", detail);
}

void reader_read_more(ChunkReader *reader, uint64_t count) {
    enum { OWN_LEVELS = 2 }; // a loader takes as much C stack as this many calls
    ChunkInput *input = reader->input;
    size_t offset = (size_t)(reader->cursor - reader->start);
    while (count > input->length - offset)
        if (!input_read_piece(reader->L, input, reader->depth + OWN_LEVELS)) reader_fail(reader, "truncated chunk");
    reader->start = input->bytes;
    reader->cursor = input->bytes + offset;
    reader->end = input->bytes + input->length;
}

void reader_enter_function(ChunkReader *reader) {
    if (++reader->depth > MAX_C_DEPTH) reader_fail_damaged(reader, "functions nested too deeply");
}

void *reader_new_array(const ChunkReader *reader, uint32_t count, size_t item_bytes) {
    return count == 0 ? NULL : memset(heap_new_block(reader->L, count * item_bytes), 0, count * item_bytes);
}

static bool is_reversed(const char *found, const char *expected, size_t length) {
    for (size_t index = 0; index < length; index++)
        if (found[index] != expected[length - 1 - index]) return false;
    return true;
}

// Says what made the chunk, where the piece of the header that differs shows that.
static NO_RETURN COLD void fail_header(const ChunkReader *reader, HeaderPiece piece, const char *expected,
                                       size_t length, const char *complaint) {
    enum { FIRST_VERSION = 0x40, LAST_VERSION = 0x69 };
    const char *found = reader->cursor - length;
    int byte = (uint8_t)found[0];
    if (piece == HEADER_SIGNATURE && memcmp(found, "\033LJ", strlen("\033LJ")) == 0)
        reader_fail(reader, "version mismatch: made for LuaJIT, not Lua 5.4");
    if (piece == HEADER_VERSION && byte >= FIRST_VERSION && byte <= LAST_VERSION)
        reader_fail(reader, "%s: made for Lua %d.%d, not Lua 5.4", complaint, byte / 16, byte % 16);
    if (piece == HEADER_SIZE) reader_fail(reader, "%s: made for %d bytes, not %d", complaint, byte, expected[0]);
    if (piece == HEADER_NUMBER && is_reversed(found, expected, length))
        reader_fail(reader, "%s: made for big-endian byte order, not little-endian", complaint);
    reader_fail(reader, "%s", complaint);
}

static void expect_piece(ChunkReader *reader, HeaderPiece piece, const char *bytes, size_t length,
                         const char *complaint) {
    if (memcmp(reader_take(reader, length), bytes, length) != 0) fail_header(reader, piece, bytes, length, complaint);
}

#define HEADER_AS_CHECK(piece, bytes, complaint) \
    expect_piece(&reader, HEADER_##piece, bytes, sizeof(bytes) - 1, complaint);

ChunkReader reader_open(lua_State *L, ChunkInput *input, const String *name) {
    ChunkReader reader = {L, input, input->bytes, input->bytes, input->bytes + input->length, name, 0};
    CHUNK_HEADER_LIST(HEADER_AS_CHECK)
    return reader;
}
