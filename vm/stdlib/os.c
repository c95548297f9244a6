// The os library.
//
// Thread: the state's own. os.setlocale and os.exit act on the whole process, as they do on Lua 5.4.
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <time.h>

#include "base/c_library.h"
#include "vm/stdlib/library.h"
#include "vm/stdlib/standard_names.h"

enum { MAX_DATE_PIECE = 250, REQUIRED = -1 };

// How a field of a date table maps to a struct tm.
typedef struct {
    const char *key;
    size_t offset;
    int bias;     // the table's value, less the struct's
    int fallback; // for os.time, or REQUIRED
} DateField;

// os.time reads only the first SETTABLE_DATE_FIELDS.
static const DateField date_fields[] = {
    {"year", offsetof(struct tm, tm_year), 1900, REQUIRED},
    {"month", offsetof(struct tm, tm_mon), 1, REQUIRED},
    {"day", offsetof(struct tm, tm_mday), 0, REQUIRED},
    {"hour", offsetof(struct tm, tm_hour), 0, 12},
    {"min", offsetof(struct tm, tm_min), 0, 0},
    {"sec", offsetof(struct tm, tm_sec), 0, 0},
    {"yday", offsetof(struct tm, tm_yday), 1, 0},
    {"wday", offsetof(struct tm, tm_wday), 1, 0},
};

enum { DATE_FIELD_COUNT = sizeof date_fields / sizeof date_fields[0], SETTABLE_DATE_FIELDS = 6 };

static int *date_member(struct tm *date, const DateField *field) {
    return (int *)((char *)date + field->offset);
}

static void store_date(lua_State *L, int table, struct tm *date) {
    for (const DateField *field = date_fields; field < date_fields + DATE_FIELD_COUNT; field++) {
        lua_pushinteger(L, (lua_Integer)*date_member(date, field) + field->bias);
        lua_setfield(L, table, field->key);
    }
    if (date->tm_isdst < 0) return; // unknown
    lua_pushboolean(L, date->tm_isdst);
    lua_setfield(L, table, "isdst");
}

static int fetch_date_field(lua_State *L, int table, const DateField *field) {
    bool is_missing = lua_getfield(L, table, field->key) == LUA_TNIL;
    int is_integer = 0;
    lua_Integer value = lua_tointegerx(L, -1, &is_integer);
    lua_pop(L, 1);
    if (is_missing && field->fallback == REQUIRED) library_fail(L, "field '%s' missing in date table", field->key);
    if (is_missing) return field->fallback;
    if (!is_integer) library_fail(L, "field '%s' is not an integer", field->key);
    int member = 0;
    if (__builtin_sub_overflow(value, field->bias, &member)) library_fail(L, "field '%s' is out-of-bound", field->key);
    return member;
}

static int os_time(lua_State *L) {
    if (lua_isnoneornil(L, 1)) return result_integer(L, time(NULL));
    luaL_checktype(L, 1, LUA_TTABLE);
    struct tm date = {0};
    for (const DateField *field = date_fields; field < date_fields + SETTABLE_DATE_FIELDS; field++) {
        *date_member(&date, field) = fetch_date_field(L, 1, field);
    }
    date.tm_isdst = lua_getfield(L, 1, "isdst") == LUA_TNIL ? -1 : lua_toboolean(L, -1);
    time_t seconds = mktime(&date);
    store_date(L, 1, &date);
    if (seconds == -1) library_fail(L, "time result cannot be represented in this installation");
    return result_integer(L, seconds);
}

static int result_formatted_date(lua_State *L, const char *format, const char *end, const struct tm *date) {
    luaL_Buffer result;
    buffer_start(L, &result);
    while (format < end) {
        if (*format != '%') {
            luaL_addchar(&result, *format++);
            continue;
        }
        size_t length = date_measure_conversion(format);
        if (length == 0) argument_fail(L, 1, lua_pushfstring(L, "invalid conversion specifier '%s'", format));
        char conversion[MAX_DATE_CONVERSION_LENGTH + 1] = {0};
        memcpy(conversion, format, length);
        format += length;
        char *out = buffer_reserve(&result, MAX_DATE_PIECE);
        result.n += date_format(out, MAX_DATE_PIECE, conversion, date);
    }
    return result_buffer(&result);
}

static int os_date(lua_State *L) {
    size_t length = 0;
    const char *format = luaL_optlstring(L, 1, "%c", &length), *end = format + length;
    time_t seconds = lua_isnoneornil(L, 2) ? time(NULL) : argument_integer(L, 2);
    bool is_universal = *format == '!';
    format += is_universal;

    struct tm date;
    if (!date_split(seconds, is_universal, &date)) {
        library_fail(L, "date result cannot be represented in this installation");
    }
    if (strcmp(format, "*t") != 0) return result_formatted_date(L, format, end, &date);
    lua_createtable(L, 0, DATE_FIELD_COUNT + 1);
    store_date(L, lua_gettop(L), &date);
    return 1;
}

static int os_difftime(lua_State *L) {
    time_t later = argument_integer(L, 1), earlier = argument_integer(L, 2);
    return result_float(L, difftime(later, earlier));
}

static int os_clock(lua_State *L) {
    return result_float(L, (lua_Number)clock() / CLOCKS_PER_SEC);
}

static int os_getenv(lua_State *L) {
    return result_string(L, environment_read(argument_text(L, 1).bytes));
}

static int os_remove(lua_State *L) {
    const char *path = argument_text(L, 1).bytes;
    return luaL_fileresult(L, remove(path) == 0, path);
}

static int os_rename(lua_State *L) {
    const char *from = argument_text(L, 1).bytes, *to = argument_text(L, 2).bytes;
    return luaL_fileresult(L, rename(from, to) == 0, NULL);
}

static int os_tmpname(lua_State *L) {
    char path[TEMPORARY_NAME_CAPACITY];
    if (!temporary_name_make(path)) library_fail(L, "unable to generate a unique filename");
    return result_string(L, path);
}

static int os_execute(lua_State *L) {
    const char *command = luaL_optstring(L, 1, NULL);
    errno = 0; // on Windows a command may itself end with -1
    int status = system(command);
    if (status != -1) errno = 0; // what a command that did run left there is no error of ours
    return command ? luaL_execresult(L, status) : result_boolean(L, status != 0);
}

static int os_setlocale(lua_State *L) {
    static const char *const names[] = {"all", "collate", "ctype", "monetary", "numeric", "time", NULL};
    static const int categories[] = {LC_ALL, LC_COLLATE, LC_CTYPE, LC_MONETARY, LC_NUMERIC, LC_TIME};
    const char *locale = luaL_optstring(L, 1, NULL);
    return result_string(L, locale_choose(categories[luaL_checkoption(L, 2, "all", names)], locale));
}

static int os_exit(lua_State *L) {
    int status = lua_toboolean(L, 1) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (!lua_isboolean(L, 1)) status = (int)argument_integer_or(L, 1, EXIT_SUCCESS);
    L->vm->has_called_exit = true;
    if (lua_toboolean(L, 2)) lua_close(L);
    exit(status);
}

static const luaL_Reg functions[] = {
    {"clock", os_clock},         {"date", os_date},     {"difftime", os_difftime}, {"execute", os_execute},
    {"exit", os_exit},           {"getenv", os_getenv}, {"remove", os_remove},     {"rename", os_rename},
    {"setlocale", os_setlocale}, {"time", os_time},     {"tmpname", os_tmpname},   {NULL, NULL},
};

const StandardNames os_names = {"os.", .functions = functions};

int luaopen_os(lua_State *L) {
    library_create_plain(L, functions);
    return 1;
}
