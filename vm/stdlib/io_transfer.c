// Reads and writes Lua values on an open file. See io_transfer.h.
//
// Thread: the state's own, though other threads may use the same FILE.
// Invariants:
//   - Nothing that can raise runs while a FILE is locked.
//   - A finalizer may close the file whenever memory is allocated, so the FILE is fetched again after that.
#include "vm/stdlib/io_transfer.h"

#include <ctype.h>
#include <errno.h>

#include "base/c_library.h"
#include "base/fast_stdio.h"
#include "vm/text/digits.h"

enum {
    MAX_NUMERAL_LENGTH = 200,
    MAX_UNRESERVED_READ = 1 << 30, // a larger count gets its memory first, and fails as on lua5.4 if there is none
};

static inline FILE *file_of(lua_State *L, const luaL_Stream *stream) {
    if (UNLIKELY(!stream->closef)) library_fail(L, "attempt to use a closed file");
    return stream->f;
}

typedef enum { LINE_UNFINISHED, LINE_ENDED, LINE_AT_END_OF_FILE } LineProgress;

// Moves bytes into the free part of `line`, up to and including a line break.
static LineProgress fill_line(FILE *file, luaL_Buffer *line) {
    while (line->n < line->size) {
        size_t length = stdio_take_buffered_line(file, line->b + line->n, line->size - line->n);
        line->n += length;
        if (length == 0) {
            int byte = stream_get_locked(file);
            if (byte == EOF) return LINE_AT_END_OF_FILE;
            line->b[line->n++] = (char)byte;
        }
        if (line->b[line->n - 1] == '\n') return LINE_ENDED;
    }
    return LINE_UNFINISHED;
}

// Each reader pushes one value, and returns whether that is what was asked for.

static bool read_line(lua_State *L, const luaL_Stream *stream, bool keeps_break) {
    luaL_Buffer line;
    buffer_start(L, &line);
    LineProgress progress = LINE_UNFINISHED;
    while (progress == LINE_UNFINISHED) {
        buffer_reserve(&line, 1);
        FILE *file = file_of(L, stream);
        bool is_locked = stdio_lock(file);
        progress = fill_line(file, &line);
        if (is_locked) stream_unlock(file);
    }
    bool found = line.n > 0;
    if (progress == LINE_ENDED && !keeps_break) line.n--;
    result_buffer(&line);
    return found;
}

// Beyond `reserved` bytes, memory grows with what arrives, so a generous limit costs nothing.
static bool read_up_to(lua_State *L, const luaL_Stream *stream, size_t limit, size_t reserved) {
    luaL_Buffer content;
    buffer_start(L, &content);
    buffer_reserve(&content, reserved);
    for (bool is_full = true; is_full && content.n < limit;) {
        size_t missing = limit - content.n, step = content.n + BUFSIZ * 8;
        if (content.n == 0 && missing > step) step = content.size;
        size_t wanted = missing < step ? missing : step;
        char *out = buffer_reserve(&content, wanted);
        size_t received = fread(out, 1, wanted, file_of(L, stream));
        content.n += received;
        is_full = received == wanted;
    }
    bool found = content.n > 0;
    result_buffer(&content);
    return found;
}

static bool read_nothing(lua_State *L, FILE *file) {
    bool has_more = ungetc(getc(file), file) != EOF;
    result_bytes(L, "", 0);
    return has_more;
}

typedef struct {
    FILE *file;
    int next; // read, but not yet taken
    size_t length;
    char text[MAX_NUMERAL_LENGTH + 1];
    bool is_too_long;
} Numeral;

static bool take_any_of(Numeral *numeral, const char *choices) {
    while (*choices && *choices != numeral->next) choices++;
    if (!*choices) return false;
    numeral->is_too_long = numeral->length == MAX_NUMERAL_LENGTH;
    if (numeral->is_too_long) return false;
    numeral->text[numeral->length++] = *choices;
    numeral->next = stream_get_locked(numeral->file);
    return true;
}

static bool take_all_of(Numeral *numeral, const char *choices) {
    size_t before = numeral->length;
    while (take_any_of(numeral, choices)) continue;
    return numeral->length > before;
}

// Takes the longest run of bytes that could begin a numeral, since stdio can put only one back.
static bool read_number(lua_State *L, FILE *file) {
    static const char decimal[] = "0123456789", hexadecimal[] = "0123456789abcdefABCDEF";
    const char points[] = {'.', locale_decimal_mark()[0], '\0'};
    Numeral numeral;
    numeral.file = file;
    numeral.length = 0;
    numeral.is_too_long = false;

    stream_lock(file);
    do numeral.next = stream_get_locked(file);
    while (isspace(numeral.next));
    take_any_of(&numeral, "+-");
    bool has_zero = take_any_of(&numeral, "0");
    bool is_hexadecimal = has_zero && take_any_of(&numeral, "xX");
    const char *digits = is_hexadecimal ? hexadecimal : decimal;
    bool has_digits = take_all_of(&numeral, digits) || (has_zero && !is_hexadecimal);
    if (take_any_of(&numeral, points)) has_digits |= take_all_of(&numeral, digits);
    if (has_digits && take_any_of(&numeral, is_hexadecimal ? "pP" : "eE")) {
        take_any_of(&numeral, "+-");
        take_all_of(&numeral, decimal);
    }
    ungetc(numeral.next, file);
    stream_unlock(file);

    numeral.text[numeral.length] = '\0';
    if (!numeral.is_too_long && lua_stringtonumber(L, numeral.text)) return true;
    result_nil(L);
    return false;
}

static bool read_by_format(lua_State *L, const luaL_Stream *stream, int argument) {
    if (value_is_number(argument_value(L, argument))) {
        size_t count = (size_t)argument_integer(L, argument);
        if (count == 0) return read_nothing(L, file_of(L, stream));
        return read_up_to(L, stream, count, count > MAX_UNRESERVED_READ ? count : 0);
    }
    const char *format = argument_text(L, argument).bytes;
    switch (format[format[0] == '*']) { // before Lua 5.3, formats began with a star
    case 'l': return read_line(L, stream, false);
    case 'L': return read_line(L, stream, true);
    case 'n': return read_number(L, file_of(L, stream));
    case 'a': read_up_to(L, stream, SIZE_MAX, 0); return true;
    default: argument_fail(L, argument, "invalid format");
    }
}

int io_transfer_read(lua_State *L, const luaL_Stream *stream, int first, int last) {
    stdio_clear_flags(stream->f);
    errno = 0;
    int count = 1;
    bool succeeded = first > last ? read_line(L, stream, false) : read_by_format(L, stream, first);
    for (; succeeded && first + count <= last; count++) {
        luaL_checkstack(L, LUA_MINSTACK, "too many arguments");
        succeeded = read_by_format(L, stream, first + count);
    }
    if (stream->closef && stdio_has_error(stream->f)) return luaL_fileresult(L, false, NULL);
    if (!succeeded) {
        lua_pop(L, 1);
        result_nil(L);
    }
    return count;
}

// Unlike tostring, this adds no ".0" to a whole float.
static NEVER_INLINE bool write_number(lua_State *L, FILE *file, int argument) {
    char scratch[DIGITS_CAPACITY], *end = scratch + sizeof scratch, *start;
    if (argument_has_tag(L, argument, TAG_INTEGER)) {
        start = digits_signed(end, argument_integer(L, argument));
    } else {
        lua_Number number = argument_number(L, argument);
        start = digits_general(end, number, 14);
        if (!start) return fprintf(file, LUA_NUMBER_FMT, number) > 0;
        if (__builtin_signbit(number)) *--start = '-';
    }
    return stdio_write(file, start, (size_t)(end - start));
}

bool io_transfer_write(lua_State *L, const luaL_Stream *stream, int first, int last) {
    bool succeeded = true;
    for (int argument = first; argument <= last; argument++) {
        if (value_is_number(argument_value(L, argument))) {
            succeeded &= write_number(L, stream->f, argument);
        } else {
            Text text = argument_text(L, argument);
            succeeded = succeeded && stdio_write(stream->f, text.bytes, text.length);
        }
    }
    return succeeded;
}
