/* The Lua 5.4 auxiliary library, source- and binary-compatible with Lua 5.4.8. Section 5 of the Lua manual is its
 * reference. Threading is as in lua.h. */
#ifndef lauxlib_h
#define lauxlib_h

#include <stddef.h>
#include <stdio.h>

#include "lua.h"
#include "luaconf.h"

/* ---- States and chunks ---- */

#define LUA_ERRFILE (LUA_ERRERR + 1) /* the file could not be opened or read */

/* A state that allocates with realloc, and prints warnings and panics on stderr. NULL if memory ran out. */
LUALIB_API lua_State *(luaL_newstate)(void);

/* A NULL `path` reads standard input. `mode` is "t", "b", "bt" or NULL. */
LUALIB_API int(luaL_loadfilex)(lua_State *L, const char *path, const char *mode);
LUALIB_API int(luaL_loadbufferx)(lua_State *L, const char *bytes, size_t size, const char *name, const char *mode);
LUALIB_API int(luaL_loadstring)(lua_State *L, const char *source);

#define luaL_loadfile(L, path) luaL_loadfilex(L, (path), NULL)
#define luaL_loadbuffer(L, bytes, size, name) luaL_loadbufferx(L, (bytes), (size), (name), NULL)
#define luaL_dofile(L, path) (luaL_loadfile(L, (path)) || lua_pcall(L, 0, LUA_MULTRET, 0))
#define luaL_dostring(L, source) (luaL_loadstring(L, (source)) || lua_pcall(L, 0, LUA_MULTRET, 0))

/* ---- Modules ---- */

#define LUA_GNAME "_G"
#define LUA_LOADED_TABLE "_LOADED"   /* the registry's key for package.loaded */
#define LUA_PRELOAD_TABLE "_PRELOAD" /* the registry's key for package.preload */

/* A list of these ends with a NULL name. A NULL function stores `false`, as a placeholder. */
typedef struct luaL_Reg {
    const char *name;
    lua_CFunction func;
} luaL_Reg;

LUALIB_API void(luaL_setfuncs)(lua_State *L, const luaL_Reg *functions, int upvalue_count);
LUALIB_API void(luaL_requiref)(lua_State *L, const char *name, lua_CFunction open, int as_global);
LUALIB_API int(luaL_getsubtable)(lua_State *L, int index, const char *key);
LUALIB_API void(luaL_checkversion_)(lua_State *L, lua_Number version, size_t number_sizes);

#define LUAL_NUMSIZES (sizeof(lua_Integer) * 16 + sizeof(lua_Number))
#define luaL_checkversion(L) luaL_checkversion_(L, LUA_VERSION_NUM, LUAL_NUMSIZES)
#define luaL_newlibtable(L, functions) lua_createtable(L, 0, sizeof(functions) / sizeof((functions)[0]) - 1)
#define luaL_newlib(L, functions) (luaL_checkversion(L), luaL_newlibtable(L, functions), luaL_setfuncs(L, functions, 0))

/* ---- Errors and results. The first three never return. ---- */

LUALIB_API int(luaL_error)(lua_State *L, const char *format, ...);
LUALIB_API int(luaL_argerror)(lua_State *L, int argument, const char *reason);
LUALIB_API int(luaL_typeerror)(lua_State *L, int argument, const char *expected);
LUALIB_API void(luaL_where)(lua_State *L, int level);
LUALIB_API void(luaL_traceback)(lua_State *L, lua_State *thread, const char *message, int level);
/* Pushes true, or else fail, a message and errno. */
LUALIB_API int(luaL_fileresult)(lua_State *L, int succeeded, const char *path);
/* Pushes what os.execute returns for a wait status. */
LUALIB_API int(luaL_execresult)(lua_State *L, int status);

#define luaL_pushfail(L) lua_pushnil(L)

/* ---- Arguments. The opt forms give `fallback` for nil or no argument. ---- */

LUALIB_API void(luaL_checkany)(lua_State *L, int argument);
LUALIB_API void(luaL_checktype)(lua_State *L, int argument, int type);
LUALIB_API lua_Integer(luaL_checkinteger)(lua_State *L, int argument);
LUALIB_API lua_Integer(luaL_optinteger)(lua_State *L, int argument, lua_Integer fallback);
LUALIB_API lua_Number(luaL_checknumber)(lua_State *L, int argument);
LUALIB_API lua_Number(luaL_optnumber)(lua_State *L, int argument, lua_Number fallback);
LUALIB_API const char *(luaL_checklstring)(lua_State *L, int argument, size_t *length);
LUALIB_API const char *(luaL_optlstring)(lua_State *L, int argument, const char *fallback, size_t *length);
LUALIB_API int(luaL_checkoption)(lua_State *L, int argument, const char *fallback, const char *const names[]);
LUALIB_API void(luaL_checkstack)(lua_State *L, int extra_slots, const char *reason);

#define luaL_checkstring(L, argument) (luaL_checklstring(L, (argument), NULL))
#define luaL_optstring(L, argument, fallback) (luaL_optlstring(L, (argument), (fallback), NULL))
#define luaL_opt(L, check, argument, fallback) (lua_isnoneornil(L, (argument)) ? (fallback) : check(L, (argument)))
#define luaL_argcheck(L, condition, argument, reason) \
    ((void)(luai_likely(condition) || luaL_argerror(L, (argument), (reason))))
#define luaL_argexpected(L, condition, argument, expected) \
    ((void)(luai_likely(condition) || luaL_typeerror(L, (argument), (expected))))

#ifdef LUA_COMPAT_APIINTCASTS
#define luaL_checkint(L, argument) ((int)luaL_checkinteger(L, (argument)))
#define luaL_optint(L, argument, fallback) ((int)luaL_optinteger(L, (argument), (fallback)))
#define luaL_checklong(L, argument) ((long)luaL_checkinteger(L, (argument)))
#define luaL_optlong(L, argument, fallback) ((long)luaL_optinteger(L, (argument), (fallback)))
#define luaL_checkunsigned(L, argument) ((lua_Unsigned)luaL_checkinteger(L, (argument)))
#define luaL_optunsigned(L, argument, fallback) ((lua_Unsigned)luaL_optinteger(L, (argument), (lua_Integer)(fallback)))
#endif

/* ---- Metatables, and userdata types named in the registry ---- */

LUALIB_API int(luaL_newmetatable)(lua_State *L, const char *type_name);
LUALIB_API void(luaL_setmetatable)(lua_State *L, const char *type_name);
LUALIB_API void *(luaL_checkudata)(lua_State *L, int argument, const char *type_name);
LUALIB_API void *(luaL_testudata)(lua_State *L, int index, const char *type_name);
LUALIB_API int(luaL_getmetafield)(lua_State *L, int index, const char *key);
LUALIB_API int(luaL_callmeta)(lua_State *L, int index, const char *key);

#define luaL_getmetatable(L, type_name) (lua_getfield(L, LUA_REGISTRYINDEX, (type_name)))

/* ---- Values ---- */

LUALIB_API lua_Integer(luaL_len)(lua_State *L, int index);
LUALIB_API const char *(luaL_tolstring)(lua_State *L, int index, size_t *length); /* pushes, as tostring does */
LUALIB_API const char *(luaL_gsub)(lua_State *L, const char *text, const char *wanted, const char *replacement);

#define luaL_typename(L, index) lua_typename(L, lua_type(L, (index)))
/* Integer arithmetic that wraps around, as Lua's does. */
#define luaL_intop(operation, left, right) ((lua_Integer)((lua_Unsigned)(left)operation(lua_Unsigned)(right)))

/* ---- References: integer keys that keep values alive ---- */

#define LUA_REFNIL (-1)
#define LUA_NOREF (-2)

LUALIB_API int(luaL_ref)(lua_State *L, int table_index);
LUALIB_API void(luaL_unref)(lua_State *L, int table_index, int reference);

/* ---- String buffers. One takes a stack slot, which must be on top whenever a buffer function is called. ---- */

typedef struct luaL_Buffer {
    char *b;     /* the bytes: `init`, or a block that the slot owns */
    size_t size; /* their capacity */
    size_t n;    /* how many are used */
    lua_State *L;
    union {
        LUAI_MAXALIGN;
        char b[LUAL_BUFFERSIZE];
    } init;
} luaL_Buffer;

LUALIB_API void(luaL_buffinit)(lua_State *L, luaL_Buffer *buffer);
LUALIB_API char *(luaL_buffinitsize)(lua_State *L, luaL_Buffer *buffer, size_t size);
LUALIB_API char *(luaL_prepbuffsize)(luaL_Buffer *buffer, size_t size);
LUALIB_API void(luaL_addstring)(luaL_Buffer *buffer, const char *text);
LUALIB_API void(luaL_addlstring)(luaL_Buffer *buffer, const char *bytes, size_t length);
LUALIB_API void(luaL_addgsub)(luaL_Buffer *buffer, const char *text, const char *wanted, const char *replacement);
LUALIB_API void(luaL_addvalue)(luaL_Buffer *buffer); /* pops a value from above the buffer's slot */
LUALIB_API void(luaL_pushresult)(luaL_Buffer *buffer);
LUALIB_API void(luaL_pushresultsize)(luaL_Buffer *buffer, size_t added);

#define luaL_buffaddr(buffer) ((buffer)->b)
#define luaL_bufflen(buffer) ((buffer)->n)
#define luaL_prepbuffer(buffer) luaL_prepbuffsize((buffer), LUAL_BUFFERSIZE)
#define luaL_addsize(buffer, count) ((buffer)->n += (count))
#define luaL_buffsub(buffer, count) ((buffer)->n -= (count))
#define luaL_addchar(buffer, byte) \
    ((void)((buffer)->n < (buffer)->size || luaL_prepbuffsize((buffer), 1)), ((buffer)->b[(buffer)->n++] = (byte)))

/* ---- Files, as the io library sees them ---- */

#define LUA_FILEHANDLE "FILE*" /* the type name of a userdata that starts with a luaL_Stream */

typedef struct luaL_Stream {
    FILE *f;
    lua_CFunction closef; /* NULL once the file is closed */
} luaL_Stream;

/* ---- Macros that stand-alone interpreters and modules expect ---- */

#ifndef lua_writestring
#define lua_writestring(bytes, length) fwrite((bytes), 1, (length), stdout)
#endif
#ifndef lua_writeline
#define lua_writeline() (lua_writestring("\n", 1), fflush(stdout))
#endif
#ifndef lua_writestringerror
#define lua_writestringerror(format, argument) (fprintf(stderr, (format), (argument)), fflush(stderr))
#endif
#ifndef lua_assert
#define lua_assert(condition) ((void)0)
#endif

#endif
