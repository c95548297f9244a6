// The math library, with the functions that Lua 5.3 compatibility adds.
//
// Thread: the state's own.
#include <math.h>
#include <time.h>

#include "vm/stdlib/library.h"

// ---- Functions of floats ----

static inline double to_degrees(double radians) {
    return radians * (180 / M_PI);
}

static inline double to_radians(double degrees) {
    return degrees * (M_PI / 180);
}

// Each row is a name in the library, and the C function of one double behind it.
#define FLOAT_FUNCTIONS(X) \
    X(acos, acos)          \
    X(asin, asin)          \
    X(cos, cos)            \
    X(cosh, cosh)          \
    X(deg, to_degrees)     \
    X(exp, exp)            \
    X(log10, log10)        \
    X(rad, to_radians)     \
    X(sin, sin)            \
    X(sinh, sinh)          \
    X(sqrt, sqrt)          \
    X(tan, tan)            \
    X(tanh, tanh)

#define AS_FUNCTION(name, function)                              \
    static int math_##name(lua_State *L) {                       \
        return result_float(L, function(argument_number(L, 1))); \
    }
FLOAT_FUNCTIONS(AS_FUNCTION)

static int math_atan(lua_State *L) {
    lua_Number y = argument_number(L, 1);
    return result_float(L, atan2(y, luaL_optnumber(L, 2, 1)));
}

static int math_log(lua_State *L) {
    lua_Number x = argument_number(L, 1);
    if (lua_isnoneornil(L, 2)) return result_float(L, log(x));
    lua_Number base = argument_number(L, 2);
    return result_float(L, base == 2 ? log2(x) : base == 10 ? log10(x) : log(x) / log(base));
}

static int math_pow(lua_State *L) {
    lua_Number base = argument_number(L, 1);
    return result_float(L, pow(base, argument_number(L, 2)));
}

static int math_frexp(lua_State *L) {
    int exponent = 0;
    result_float(L, frexp(argument_number(L, 1), &exponent));
    return 1 + result_integer(L, exponent);
}

static int math_ldexp(lua_State *L) {
    lua_Number mantissa = argument_number(L, 1);
    return result_float(L, ldexp(mantissa, (int)argument_integer(L, 2)));
}

// ---- Functions that keep integers as integers ----

// Pushes argument 1 rounded, as an integer if one can hold it.
static inline int result_rounded(lua_State *L, double (*round_float)(double)) {
    if (lua_isinteger(L, 1)) return result_integer(L, argument_integer(L, 1));
    lua_Number whole = round_float(argument_number(L, 1));
    lua_Integer integer = 0;
    return lua_numbertointeger(whole, &integer) ? result_integer(L, integer) : result_float(L, whole);
}

static int math_floor(lua_State *L) {
    return result_rounded(L, floor);
}

static int math_ceil(lua_State *L) {
    return result_rounded(L, ceil);
}

static int math_modf(lua_State *L) {
    lua_Number number = argument_number(L, 1), whole = trunc(number);
    result_rounded(L, trunc);
    return 1 + result_float(L, number == whole ? 0 : number - whole); // infinity has no fraction either
}

static int math_abs(lua_State *L) {
    if (!lua_isinteger(L, 1)) return result_float(L, fabs(argument_number(L, 1)));
    lua_Integer integer = argument_integer(L, 1);
    return result_integer(L, integer < 0 ? luaL_intop(-, 0, integer) : integer);
}

static int math_fmod(lua_State *L) {
    if (!lua_isinteger(L, 1) || !lua_isinteger(L, 2)) {
        lua_Number divisor = argument_number(L, 2);
        return result_float(L, fmod(argument_number(L, 1), divisor));
    }
    lua_Integer divisor = argument_integer(L, 2);
    argument_require(L, divisor != 0, 2, "zero");
    return result_integer(L, divisor == -1 ? 0 : argument_integer(L, 1) % divisor); // C traps on mininteger % -1
}

static int result_extreme(lua_State *L, bool wants_largest) {
    luaL_checkany(L, 1);
    int best = 1;
    for (int other = 2; other <= lua_gettop(L); other++) {
        if (lua_compare(L, wants_largest ? best : other, wants_largest ? other : best, LUA_OPLT)) best = other;
    }
    lua_settop(L, best);
    return 1;
}

static int math_max(lua_State *L) {
    return result_extreme(L, true);
}

static int math_min(lua_State *L) {
    return result_extreme(L, false);
}

static int math_tointeger(lua_State *L) {
    luaL_checkany(L, 1);
    int converted = 0;
    lua_Integer integer = lua_tointegerx(L, 1, &converted);
    return converted ? result_integer(L, integer) : result_nil(L);
}

static int math_type(lua_State *L) {
    luaL_checkany(L, 1);
    if (lua_type(L, 1) != LUA_TNUMBER) return result_nil(L);
    return result_string(L, lua_isinteger(L, 1) ? "integer" : "float");
}

static int math_ult(lua_State *L) {
    lua_Unsigned left = (lua_Unsigned)argument_integer(L, 1);
    return result_boolean(L, left < (lua_Unsigned)argument_integer(L, 2));
}

// ---- Random numbers: xoshiro256**, seeded and reduced so that a seed gives the sequence it gives on Lua 5.4 ----

typedef struct {
    uint64_t words[4];
} Generator;

static inline uint64_t rotate_left(uint64_t word, int distance) {
    return word << distance | word >> (64 - distance);
}

static inline uint64_t generator_next(Generator *generator) {
    uint64_t a = generator->words[0], b = generator->words[1], c = generator->words[2], d = generator->words[3];
    *generator = (Generator){{a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 17), rotate_left(b ^ d, 45)}};
    return rotate_left(b * 5, 7) * 9;
}

// Draws again rather than divide, so that every result is equally likely.
static inline lua_Integer generator_next_between(Generator *generator, uint64_t bits, lua_Integer low,
                                                 lua_Integer high) {
    uint64_t span = (uint64_t)high - (uint64_t)low;
    uint64_t mask = span == 0 ? 0 : UINT64_MAX >> __builtin_clzll(span);
    while ((bits & mask) > span) bits = generator_next(generator);
    return (lua_Integer)((uint64_t)low + (bits & mask));
}

static void generator_seed(Generator *generator, lua_Integer first, lua_Integer second) {
    *generator = (Generator){{(uint64_t)first, 0xFF, (uint64_t)second, 0}};
    for (int round = 0; round < 16; round++) generator_next(generator); // spreads the seed over the whole state
}

static lua_Integer read_clock_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (lua_Integer)((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
}

static int math_random(lua_State *L) {
    Generator *generator = lua_touserdata(L, lua_upvalueindex(1));
    uint64_t bits = generator_next(generator);
    int count = lua_gettop(L);
    if (count == 0) return result_float(L, (double)(bits >> 11) * 0x1p-53);
    if (count > 2) library_fail(L, "wrong number of arguments");
    lua_Integer low = count == 2 ? argument_integer(L, 1) : 1, high = argument_integer(L, count);
    if (count == 1 && high == 0) return result_integer(L, (lua_Integer)bits);
    argument_require(L, low <= high, 1, "interval is empty");
    return result_integer(L, generator_next_between(generator, bits, low, high));
}

static int math_randomseed(lua_State *L) {
    bool is_chosen = !lua_isnone(L, 1);
    lua_Integer first = is_chosen ? argument_integer(L, 1) : read_clock_nanoseconds();
    lua_Integer second = is_chosen ? argument_integer_or(L, 2, 0) : (lua_Integer)(uintptr_t)L;
    generator_seed(lua_touserdata(L, lua_upvalueindex(1)), first, second);
    result_integer(L, first);
    return 1 + result_integer(L, second);
}

// ---- The library ----

#define AS_ENTRY(name, function) {#name, math_##name},
static const luaL_Reg functions[] = {
    {"abs", math_abs},
    {"atan", math_atan},
    {"atan2", math_atan},
    {"ceil", math_ceil},
    {"floor", math_floor},
    {"fmod", math_fmod},
    {"frexp", math_frexp},
    {"ldexp", math_ldexp},
    {"log", math_log},
    {"max", math_max},
    {"min", math_min},
    {"modf", math_modf},
    {"pow", math_pow},
    {"tointeger", math_tointeger},
    {"type", math_type},
    {"ult", math_ult},
    FLOAT_FUNCTIONS(AS_ENTRY){NULL, NULL},
};

static const luaL_Reg random_functions[] = {{"random", math_random}, {"randomseed", math_randomseed}, {NULL, NULL}};

int luaopen_math(lua_State *L) {
    luaL_newlib(L, functions);
    generator_seed(lua_newuserdatauv(L, sizeof(Generator), 0), read_clock_nanoseconds(), (lua_Integer)(uintptr_t)L);
    luaL_setfuncs(L, random_functions, 1);
    lua_pushnumber(L, M_PI);
    lua_setfield(L, -2, "pi");
    lua_pushnumber(L, HUGE_VAL);
    lua_setfield(L, -2, "huge");
    lua_pushinteger(L, LUA_MININTEGER);
    lua_setfield(L, -2, "mininteger");
    lua_pushinteger(L, LUA_MAXINTEGER);
    lua_setfield(L, -2, "maxinteger");
    return 1;
}
