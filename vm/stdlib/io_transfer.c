// Reads and writes Lua values on an open file. See io_transfer.h.
//
// Thread: the state's own, though other threads may use the same FILE.
// Invariants:
//   - Nothing that can raise runs while a FILE is locked.
//   - A finalizer may close the file whenever memory is allocated, so the FILE is fetched again after that.
#include "vm/stdlib/io_transfer.h"

#include <ctype.h>
#include <errno.h>
#include <langinfo.h>
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

#include "vm/runtime/digits.h"

enum { MAX_NUMERAL_LENGTH = 200 };

static inline FILE *file_of(lua_State *L, const luaL_Stream *stream) {
    if (UNLIKELY(!stream->closef)) library_fail(L, "attempt to use a closed file");
    return stream->f;
}

// glibc's getc and putc macros are compiled into programs, which makes the pointers that they move part of its ABI.
// Moving them by many bytes at once is what makes lines fast. Elsewhere, these find nothing and stdio does the work.
#ifdef __GLIBC__
static inline Text peek_input(const FILE *file) {
    ptrdiff_t length = file->_IO_read_end - file->_IO_read_ptr;
    return (Text){file->_IO_read_ptr, length > 0 ? (size_t)length : 0};
}

static inline void consume_input(FILE *file, size_t length) {
    file->_IO_read_ptr += length;
}

static inline bool try_buffer_output(FILE *file, Text text) {
    if (file->_IO_write_end - file->_IO_write_ptr <= (ptrdiff_t)text.length) return false;
    bytes_copy(file->_IO_write_ptr, text.bytes, text.length);
    file->_IO_write_ptr += text.length;
    return true;
}
#else
#define peek_input(file) ((Text){"", 0})
#define consume_input(file, length) ((void)0)
#define try_buffer_output(file, text) false
#endif

// Returns whether it had to lock, which it need not while the process has one thread.
static inline bool lock_file(FILE *file) {
#if __has_include(<sys/single_threaded.h>)
    if (__libc_single_threaded) return false;
#endif
    flockfile(file);
    return true;
}

typedef enum { LINE_UNFINISHED, LINE_ENDED, LINE_AT_END_OF_FILE } LineProgress;

// Moves bytes into the free part of `line`, up to and including a line break.
static LineProgress fill_line(FILE *file, luaL_Buffer *line) {
    while (line->n < line->size) {
        Text input = peek_input(file);
        if (input.length == 0) {
            int byte = getc_unlocked(file);
            if (byte == EOF) return LINE_AT_END_OF_FILE;
            line->b[line->n++] = (char)byte;
            if (byte == '\n') return LINE_ENDED;
            continue;
        }
        if (input.length > line->size - line->n) input.length = line->size - line->n;
        const char *line_break = memchr(input.bytes, '\n', input.length);
        if (line_break) input.length = (size_t)(line_break - input.bytes) + 1;
        memcpy(line->b + line->n, input.bytes, input.length);
        line->n += input.length;
        consume_input(file, input.length);
        if (line_break) return LINE_ENDED;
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
        bool is_locked = lock_file(file);
        progress = fill_line(file, &line);
        if (is_locked) funlockfile(file);
    }
    bool found = line.n > 0;
    if (progress == LINE_ENDED && !keeps_break) line.n--;
    result_buffer(&line);
    return found;
}

// Memory grows with what arrives, so a generous limit costs nothing.
static bool read_up_to(lua_State *L, const luaL_Stream *stream, size_t limit) {
    luaL_Buffer content;
    buffer_start(L, &content);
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
    numeral->next = getc_unlocked(numeral->file);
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
    const char points[] = {'.', nl_langinfo(RADIXCHAR)[0], '\0'};
    Numeral numeral;
    numeral.file = file;
    numeral.length = 0;
    numeral.is_too_long = false;

    flockfile(file);
    do numeral.next = getc_unlocked(file);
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
    funlockfile(file);

    numeral.text[numeral.length] = '\0';
    if (!numeral.is_too_long && lua_stringtonumber(L, numeral.text)) return true;
    result_nil(L);
    return false;
}

static bool read_by_format(lua_State *L, const luaL_Stream *stream, int argument) {
    if (value_is_number(argument_value(L, argument))) {
        size_t count = (size_t)argument_integer(L, argument);
        return count == 0 ? read_nothing(L, file_of(L, stream)) : read_up_to(L, stream, count);
    }
    const char *format = argument_text(L, argument).bytes;
    switch (format[format[0] == '*']) { // before Lua 5.3, formats began with a star
    case 'l': return read_line(L, stream, false);
    case 'L': return read_line(L, stream, true);
    case 'n': return read_number(L, file_of(L, stream));
    case 'a': read_up_to(L, stream, SIZE_MAX); return true;
    default: argument_fail(L, argument, "invalid format");
    }
}

int io_transfer_read(lua_State *L, const luaL_Stream *stream, int first, int last) {
    if (ferror_unlocked(stream->f) || feof_unlocked(stream->f)) clearerr(stream->f);
    errno = 0;
    int count = 1;
    bool succeeded = first > last ? read_line(L, stream, false) : read_by_format(L, stream, first);
    for (; succeeded && first + count <= last; count++) {
        luaL_checkstack(L, LUA_MINSTACK, "too many arguments");
        succeeded = read_by_format(L, stream, first + count);
    }
    if (stream->closef && ferror_unlocked(stream->f)) return luaL_fileresult(L, false, NULL);
    if (!succeeded) {
        lua_pop(L, 1);
        result_nil(L);
    }
    return count;
}

static inline bool write_text(FILE *file, Text text) {
    bool is_locked = lock_file(file);
    bool is_buffered = try_buffer_output(file, text);
    if (is_locked) funlockfile(file);
    return is_buffered || fwrite(text.bytes, 1, text.length, file) == text.length;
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
    return write_text(file, (Text){start, (size_t)(end - start)});
}

bool io_transfer_write(lua_State *L, const luaL_Stream *stream, int first, int last) {
    bool succeeded = true;
    for (int argument = first; argument <= last; argument++) {
        if (value_is_number(argument_value(L, argument))) {
            succeeded &= write_number(L, stream->f, argument);
        } else {
            Text text = argument_text(L, argument);
            succeeded = succeeded && write_text(stream->f, text);
        }
    }
    return succeeded;
}
