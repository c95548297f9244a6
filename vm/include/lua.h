/* The Lua 5.4 C API, source- and binary-compatible with Lua 5.4.8. Section 4 of the Lua manual is its reference.
 *
 * Thread: a state and its coroutines belong to one thread at a time. Separate states share nothing.
 * Function names stand in parentheses so that a host may wrap them in macros of the same name. */
#ifndef lua_h
#define lua_h

#include <stdarg.h>
#include <stddef.h>

#include "luaconf.h"

/* ---- Versions ---- */

#define TYCHO_VERSION "0.1.0"

/* The release of Lua whose behaviour Tycho follows. */
#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "4"
#define LUA_VERSION_RELEASE "8"
#define LUA_VERSION_NUM 504
#define LUA_VERSION_RELEASE_NUM 50408
#define LUA_VERSION "Lua 5.4"
#define LUA_RELEASE "Lua 5.4.8"
#define LUA_AUTHORS "The Tycho authors"
#define LUA_COPYRIGHT "Tycho " TYCHO_VERSION " (" LUA_VERSION ")"

/* The first bytes of a dumped chunk. */
#define LUA_SIGNATURE "\x1bLua"

LUA_API const char lua_ident[];

/* ---- Types ---- */

typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;

typedef LUA_INTEGER lua_Integer;
typedef LUA_UNSIGNED lua_Unsigned;
typedef LUA_NUMBER lua_Number;
typedef LUA_KCONTEXT lua_KContext;

/* Finds its arguments on the stack, pushes its results, and returns their count. */
typedef int (*lua_CFunction)(lua_State *L);
/* Carries on for a C function whose frame was lost to a yield. */
typedef int (*lua_KFunction)(lua_State *L, int status, lua_KContext context);
/* Acts as realloc, and as free when `new_size` is 0. */
typedef void *(*lua_Alloc)(void *user_data, void *block, size_t old_size, size_t new_size);
/* Gives the next piece of a chunk, or NULL at its end. */
typedef const char *(*lua_Reader)(lua_State *L, void *user_data, size_t *size);
/* Takes the next piece of a dump. A nonzero result stops it. */
typedef int (*lua_Writer)(lua_State *L, const void *bytes, size_t size, void *user_data);
typedef void (*lua_WarnFunction)(void *user_data, const char *message, int to_be_continued);
typedef void (*lua_Hook)(lua_State *L, lua_Debug *record);

#ifdef LUA_USER_H
#include LUA_USER_H
#endif

/* ---- States ---- */

LUA_API lua_State *(lua_newstate)(lua_Alloc allocator, void *user_data);
LUA_API void(lua_close)(lua_State *L);
LUA_API lua_Number(lua_version)(lua_State *L);
LUA_API lua_CFunction(lua_atpanic)(lua_State *L, lua_CFunction handler);
LUA_API lua_Alloc(lua_getallocf)(lua_State *L, void **user_data);
LUA_API void(lua_setallocf)(lua_State *L, lua_Alloc allocator, void *user_data);
LUA_API void(lua_setwarnf)(lua_State *L, lua_WarnFunction function, void *user_data);
LUA_API void(lua_warning)(lua_State *L, const char *message, int to_be_continued);
LUA_API int(lua_setcstacklimit)(lua_State *L, unsigned int limit); /* deprecated; changes nothing */

#define lua_getextraspace(L) ((void *)((char *)(L)-LUA_EXTRASPACE))

/* ---- The stack ---- */

#define LUA_MINSTACK 20 /* free slots that a C function starts with */

#define LUA_REGISTRYINDEX (-LUAI_MAXSTACK - 1000)
#define lua_upvalueindex(position) (LUA_REGISTRYINDEX - (position))

/* Entries that every registry has. */
#define LUA_RIDX_MAINTHREAD 1
#define LUA_RIDX_GLOBALS 2
#define LUA_RIDX_LAST LUA_RIDX_GLOBALS

LUA_API int(lua_checkstack)(lua_State *L, int extra_slots);
LUA_API int(lua_gettop)(lua_State *L);
LUA_API void(lua_settop)(lua_State *L, int index);
LUA_API int(lua_absindex)(lua_State *L, int index);
LUA_API void(lua_copy)(lua_State *L, int from_index, int to_index);
LUA_API void(lua_rotate)(lua_State *L, int index, int distance);
LUA_API void(lua_xmove)(lua_State *from, lua_State *to, int count);
LUA_API void(lua_toclose)(lua_State *L, int index);
LUA_API void(lua_closeslot)(lua_State *L, int index);

#define lua_pop(L, count) lua_settop(L, -(count)-1)
#define lua_insert(L, index) lua_rotate(L, (index), 1)
#define lua_remove(L, index) (lua_rotate(L, (index), -1), lua_pop(L, 1))
#define lua_replace(L, index) (lua_copy(L, -1, (index)), lua_pop(L, 1))

/* ---- Pushing values ---- */

LUA_API void(lua_pushvalue)(lua_State *L, int index);
LUA_API void(lua_pushnil)(lua_State *L);
LUA_API void(lua_pushboolean)(lua_State *L, int truth);
LUA_API void(lua_pushinteger)(lua_State *L, lua_Integer integer);
LUA_API void(lua_pushnumber)(lua_State *L, lua_Number number);
LUA_API void(lua_pushlightuserdata)(lua_State *L, void *pointer);
LUA_API const char *(lua_pushstring)(lua_State *L, const char *text);
LUA_API const char *(lua_pushlstring)(lua_State *L, const char *bytes, size_t length);
LUA_API const char *(lua_pushfstring)(lua_State *L, const char *format, ...);
LUA_API const char *(lua_pushvfstring)(lua_State *L, const char *format, va_list arguments);
LUA_API void(lua_pushcclosure)(lua_State *L, lua_CFunction function, int upvalue_count);
LUA_API int(lua_pushthread)(lua_State *L);
LUA_API void(lua_createtable)(lua_State *L, int array_size, int field_count);
LUA_API void *(lua_newuserdatauv)(lua_State *L, size_t size, int user_value_count);
/* Pushes the number that `text` spells and returns its size with the terminator, or returns 0. */
LUA_API size_t(lua_stringtonumber)(lua_State *L, const char *text);

#define lua_pushliteral(L, literal) lua_pushstring(L, "" literal)
#define lua_pushcfunction(L, function) lua_pushcclosure(L, (function), 0)
#define lua_pushglobaltable(L) ((void)lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS))
#define lua_newtable(L) lua_createtable(L, 0, 0)
#define lua_newuserdata(L, size) lua_newuserdatauv(L, (size), 1)

/* ---- Reading values ---- */

#define LUA_TNONE (-1)
#define LUA_TNIL 0
#define LUA_TBOOLEAN 1
#define LUA_TLIGHTUSERDATA 2
#define LUA_TNUMBER 3
#define LUA_TSTRING 4
#define LUA_TTABLE 5
#define LUA_TFUNCTION 6
#define LUA_TUSERDATA 7
#define LUA_TTHREAD 8
#define LUA_NUMTYPES 9
#define LUA_NUMTAGS LUA_NUMTYPES

LUA_API int(lua_type)(lua_State *L, int index);
LUA_API const char *(lua_typename)(lua_State *L, int type);

LUA_API int(lua_isinteger)(lua_State *L, int index);
LUA_API int(lua_isnumber)(lua_State *L, int index); /* or a string that spells one */
LUA_API int(lua_isstring)(lua_State *L, int index); /* or a number */
LUA_API int(lua_iscfunction)(lua_State *L, int index);
LUA_API int(lua_isuserdata)(lua_State *L, int index); /* full or light */

#define lua_isnone(L, index) (lua_type(L, (index)) == LUA_TNONE)
#define lua_isnil(L, index) (lua_type(L, (index)) == LUA_TNIL)
#define lua_isnoneornil(L, index) (lua_type(L, (index)) <= LUA_TNIL)
#define lua_isboolean(L, index) (lua_type(L, (index)) == LUA_TBOOLEAN)
#define lua_islightuserdata(L, index) (lua_type(L, (index)) == LUA_TLIGHTUSERDATA)
#define lua_istable(L, index) (lua_type(L, (index)) == LUA_TTABLE)
#define lua_isfunction(L, index) (lua_type(L, (index)) == LUA_TFUNCTION)
#define lua_isthread(L, index) (lua_type(L, (index)) == LUA_TTHREAD)

LUA_API int(lua_toboolean)(lua_State *L, int index);
LUA_API lua_Integer(lua_tointegerx)(lua_State *L, int index, int *converted);
LUA_API lua_Number(lua_tonumberx)(lua_State *L, int index, int *converted);
/* Turns a number into a string in its slot. The bytes stay put for as long as the string is reachable. */
LUA_API const char *(lua_tolstring)(lua_State *L, int index, size_t *length);
LUA_API lua_CFunction(lua_tocfunction)(lua_State *L, int index);
LUA_API void *(lua_touserdata)(lua_State *L, int index);
LUA_API lua_State *(lua_tothread)(lua_State *L, int index);
LUA_API const void *(lua_topointer)(lua_State *L, int index);

#define lua_tointeger(L, index) lua_tointegerx(L, (index), NULL)
#define lua_tonumber(L, index) lua_tonumberx(L, (index), NULL)
#define lua_tostring(L, index) lua_tolstring(L, (index), NULL)

/* ---- Operators ---- */

/* For lua_arith. */
#define LUA_OPADD 0
#define LUA_OPSUB 1
#define LUA_OPMUL 2
#define LUA_OPMOD 3
#define LUA_OPPOW 4
#define LUA_OPDIV 5
#define LUA_OPIDIV 6
#define LUA_OPBAND 7
#define LUA_OPBOR 8
#define LUA_OPBXOR 9
#define LUA_OPSHL 10
#define LUA_OPSHR 11
#define LUA_OPUNM 12
#define LUA_OPBNOT 13

/* For lua_compare. */
#define LUA_OPEQ 0
#define LUA_OPLT 1
#define LUA_OPLE 2

LUA_API void(lua_arith)(lua_State *L, int operation);
LUA_API int(lua_compare)(lua_State *L, int left_index, int right_index, int operation);
LUA_API void(lua_concat)(lua_State *L, int count);
LUA_API void(lua_len)(lua_State *L, int index);
LUA_API int(lua_rawequal)(lua_State *L, int left_index, int right_index);
LUA_API lua_Unsigned(lua_rawlen)(lua_State *L, int index);

/* ---- Tables, globals and userdata. Getters push a value and return its type; setters pop one. ---- */

LUA_API int(lua_gettable)(lua_State *L, int index);
LUA_API void(lua_settable)(lua_State *L, int index);
LUA_API int(lua_getfield)(lua_State *L, int index, const char *key);
LUA_API void(lua_setfield)(lua_State *L, int index, const char *key);
LUA_API int(lua_geti)(lua_State *L, int index, lua_Integer key);
LUA_API void(lua_seti)(lua_State *L, int index, lua_Integer key);
LUA_API int(lua_getglobal)(lua_State *L, const char *name);
LUA_API void(lua_setglobal)(lua_State *L, const char *name);

LUA_API int(lua_rawget)(lua_State *L, int index);
LUA_API void(lua_rawset)(lua_State *L, int index);
LUA_API int(lua_rawgeti)(lua_State *L, int index, lua_Integer key);
LUA_API void(lua_rawseti)(lua_State *L, int index, lua_Integer key);
LUA_API int(lua_rawgetp)(lua_State *L, int index, const void *key);
LUA_API void(lua_rawsetp)(lua_State *L, int index, const void *key);
LUA_API int(lua_next)(lua_State *L, int index);

LUA_API int(lua_getmetatable)(lua_State *L, int index); /* pushes nothing and returns 0 if there is none */
LUA_API int(lua_setmetatable)(lua_State *L, int index);
LUA_API int(lua_getiuservalue)(lua_State *L, int index, int position);
LUA_API int(lua_setiuservalue)(lua_State *L, int index, int position);

#define lua_getuservalue(L, index) lua_getiuservalue(L, (index), 1)
#define lua_setuservalue(L, index) lua_setiuservalue(L, (index), 1)
#define lua_register(L, name, function) (lua_pushcfunction(L, (function)), lua_setglobal(L, (name)))

/* ---- Loading, calling and errors ---- */

#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5

#define LUA_MULTRET (-1) /* as a result count: keep them all */

LUA_API int(lua_load)(lua_State *L, lua_Reader reader, void *user_data, const char *chunk_name, const char *mode);
LUA_API int(lua_dump)(lua_State *L, lua_Writer writer, void *user_data, int strip);
LUA_API void(lua_callk)(lua_State *L, int argument_count, int result_count, lua_KContext context,
                        lua_KFunction continuation);
LUA_API int(lua_pcallk)(lua_State *L, int argument_count, int result_count, int handler_index, lua_KContext context,
                        lua_KFunction continuation);
LUA_API int(lua_error)(lua_State *L); /* never returns */

#define lua_call(L, arguments, results) lua_callk(L, (arguments), (results), 0, NULL)
#define lua_pcall(L, arguments, results, handler) lua_pcallk(L, (arguments), (results), (handler), 0, NULL)

/* ---- Coroutines ---- */

LUA_API lua_State *(lua_newthread)(lua_State *L);
LUA_API int(lua_resume)(lua_State *L, lua_State *from, int argument_count, int *result_count);
LUA_API int(lua_yieldk)(lua_State *L, int result_count, lua_KContext context, lua_KFunction continuation);
LUA_API int(lua_status)(lua_State *L);
LUA_API int(lua_isyieldable)(lua_State *L);
LUA_API int(lua_closethread)(lua_State *L, lua_State *from);
LUA_API int(lua_resetthread)(lua_State *L); /* deprecated; lua_closethread(L, NULL) */

#define lua_yield(L, results) lua_yieldk(L, (results), 0, NULL)

/* ---- The collector. The comments list each request's further int arguments. ---- */

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5       /* kilobytes */
#define LUA_GCSETPAUSE 6   /* pause */
#define LUA_GCSETSTEPMUL 7 /* step multiplier */
#define LUA_GCISRUNNING 9
#define LUA_GCGEN 10 /* minor multiplier, major multiplier */
#define LUA_GCINC 11 /* pause, step multiplier, step size */

LUA_API int(lua_gc)(lua_State *L, int request, ...);

/* ---- Debugging ---- */

#define LUA_HOOKCALL 0
#define LUA_HOOKRET 1
#define LUA_HOOKLINE 2
#define LUA_HOOKCOUNT 3
#define LUA_HOOKTAILCALL 4

#define LUA_MASKCALL (1 << LUA_HOOKCALL)
#define LUA_MASKRET (1 << LUA_HOOKRET)
#define LUA_MASKLINE (1 << LUA_HOOKLINE)
#define LUA_MASKCOUNT (1 << LUA_HOOKCOUNT)

/* Each comment starts with the lua_getinfo option that fills the field. */
struct lua_Debug {
    int event;
    const char *name;           /* n: or NULL */
    const char *namewhat;       /* n: "global", "local", "method", "field", "upvalue" or "" */
    const char *what;           /* S: "Lua", "C" or "main" */
    const char *source;         /* S: the chunk name */
    size_t srclen;              /* S */
    int currentline;            /* l: or -1 */
    int linedefined;            /* S */
    int lastlinedefined;        /* S */
    unsigned char nups;         /* u */
    unsigned char nparams;      /* u */
    char isvararg;              /* u */
    char istailcall;            /* t */
    unsigned short ftransfer;   /* r: the first argument or result, in a call or return hook */
    unsigned short ntransfer;   /* r */
    char short_src[LUA_IDSIZE]; /* S: the chunk name as messages show it */
    intptr_t private_frame;     /* the VM's own: which frame this record describes */
};

LUA_API int(lua_getstack)(lua_State *L, int level, lua_Debug *record);
LUA_API int(lua_getinfo)(lua_State *L, const char *options, lua_Debug *record);
LUA_API const char *(lua_getlocal)(lua_State *L, const lua_Debug *record, int position);
LUA_API const char *(lua_setlocal)(lua_State *L, const lua_Debug *record, int position);

LUA_API const char *(lua_getupvalue)(lua_State *L, int function_index, int position);
LUA_API const char *(lua_setupvalue)(lua_State *L, int function_index, int position);
LUA_API void *(lua_upvalueid)(lua_State *L, int function_index, int position);
LUA_API void(lua_upvaluejoin)(lua_State *L, int target_index, int target_position, int source_index,
                              int source_position);

LUA_API void(lua_sethook)(lua_State *L, lua_Hook hook, int mask, int count); /* safe in a signal handler */
LUA_API lua_Hook(lua_gethook)(lua_State *L);
LUA_API int(lua_gethookmask)(lua_State *L);
LUA_API int(lua_gethookcount)(lua_State *L);

#ifdef LUA_COMPAT_APIINTCASTS
#define lua_pushunsigned(L, integer) lua_pushinteger(L, (lua_Integer)(integer))
#define lua_tounsignedx(L, index, converted) ((lua_Unsigned)lua_tointegerx(L, (index), (converted)))
#define lua_tounsigned(L, index) lua_tounsignedx(L, (index), NULL)
#endif

#endif
