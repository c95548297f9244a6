// The math library, with the functions that Lua 5.3 compatibility adds.
//
// Thread: the state's own.
#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "vm/stdlib/library.h"
#include "vm/stdlib/standard_names.h"
#include "vm/text/number.h"

// ---- For leaves. The setters give true, so that a leaf can be one expression. ----

// Whether the arguments are exactly `wanted` numbers, 1 or 2.
ALWAYS_INLINE bool has_numbers(const Value *slot, uint32_t count, uint32_t wanted) {
    return count == wanted && value_is_number(&slot[1]) && value_is_number(&slot[wanted]);
}

ALWAYS_INLINE bool set_float(Value *slot, double number) {
    value_set_float(slot, number);
    return true;
}

ALWAYS_INLINE bool set_integer(Value *slot, int64_t integer) {
    value_set_integer(slot, integer);
    return true;
}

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
    X(tan, tan)            \
    X(tanh, tanh)

#define AS_FUNCTION(name, function)                                                                 \
    static int math_##name(lua_State *L) {                                                          \
        return result_float(L, function(argument_number(L, 1)));                                    \
    }                                                                                               \
    static bool name##_leaf(lua_State *L, Value *slot, uint32_t count) {                            \
        (void)L;                                                                                    \
        return has_numbers(slot, count, 1) && set_float(slot, function(number_as_float(&slot[1]))); \
    }
FLOAT_FUNCTIONS(AS_FUNCTION)
AS_FUNCTION(sqrt, sqrt)

static int math_atan(lua_State *L) {
    lua_Number y = argument_number(L, 1);
    return result_float(L, atan2(y, argument_is_absent(L, 2) ? 1 : argument_number(L, 2)));
}

static bool atan_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    return has_numbers(slot, count, 2) && set_float(slot, atan2(number_as_float(&slot[1]), number_as_float(&slot[2])));
}

static int math_log(lua_State *L) {
    lua_Number x = argument_number(L, 1);
    if (argument_is_absent(L, 2)) return result_float(L, log(x));
    lua_Number base = argument_number(L, 2);
    return result_float(L, base == 2 ? log2(x) : base == 10 ? log10(x) : log(x) / log(base));
}

static bool log_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    return has_numbers(slot, count, 1) && set_float(slot, log(number_as_float(&slot[1])));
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
    if (argument_has_tag(L, 1, TAG_INTEGER)) return result_integer(L, argument_integer(L, 1));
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

// Without SSE4.1, floor and ceil are slow; truncating and then stepping back by one is not.
ALWAYS_INLINE bool set_rounded(Value *slot, uint32_t count, bool rounds_up) {
    if (count != 1) return false;
    if (slot[1].tag != TAG_FLOAT) return slot[1].tag == TAG_INTEGER && set_integer(slot, slot[1].as.integer);
    double number = slot[1].as.number;
    if (!(fabs(number) < 0x1p63)) return false;
    int64_t truncated = (int64_t)number;
    return set_integer(slot,
                       rounds_up ? truncated + (number > (double)truncated) : truncated - (number < (double)truncated));
}

static bool floor_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    return set_rounded(slot, count, false);
}

static bool ceil_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    return set_rounded(slot, count, true);
}

static int math_modf(lua_State *L) {
    lua_Number number = argument_number(L, 1), whole = trunc(number);
    result_rounded(L, trunc);
    return 1 + result_float(L, number == whole ? 0 : number - whole); // infinity has no fraction either
}

static int math_abs(lua_State *L) {
    if (!argument_has_tag(L, 1, TAG_INTEGER)) return result_float(L, fabs(argument_number(L, 1)));
    lua_Integer integer = argument_integer(L, 1);
    return result_integer(L, integer < 0 ? luaL_intop(-, 0, integer) : integer);
}

static bool abs_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    if (count != 1) return false;
    if (slot[1].tag != TAG_INTEGER) return slot[1].tag == TAG_FLOAT && set_float(slot, fabs(slot[1].as.number));
    return set_integer(slot, slot[1].as.integer < 0 ? integer_subtract(0, slot[1].as.integer) : slot[1].as.integer);
}

static int math_fmod(lua_State *L) {
    if (!argument_has_tag(L, 1, TAG_INTEGER) || !argument_has_tag(L, 2, TAG_INTEGER)) {
        lua_Number divisor = argument_number(L, 2);
        return result_float(L, fmod(argument_number(L, 1), divisor));
    }
    lua_Integer divisor = argument_integer(L, 2);
    argument_require(L, divisor != 0, 2, "zero");
    return result_integer(L, divisor == -1 ? 0 : argument_integer(L, 1) % divisor); // C traps on mininteger % -1
}

static bool fmod_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    if (!has_numbers(slot, count, 2)) return false;
    if (slot[1].tag == TAG_INTEGER && slot[2].tag == TAG_INTEGER) {
        return slot[2].as.integer > 0 && set_integer(slot, slot[1].as.integer % slot[2].as.integer);
    }
    return set_float(slot, fmod(number_as_float(&slot[1]), number_as_float(&slot[2])));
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

static NEVER_INLINE bool set_extreme_of_any(Value *slot, uint32_t count, bool wants_largest) {
    const Value *best = &slot[1];
    if (count == 0 || !value_is_number(best)) return false;
    for (const Value *other = best + 1; other <= slot + count; other++) {
        if (!value_is_number(other)) return false;
        const Value *left = wants_largest ? best : other, *right = wants_largest ? other : best;
        bool are_integers = left->tag == TAG_INTEGER && right->tag == TAG_INTEGER;
        if (are_integers ? left->as.integer < right->as.integer : number_less(left, right)) best = other;
    }
    value_copy(slot, best);
    return true;
}

ALWAYS_INLINE bool set_extreme(Value *slot, uint32_t count, bool wants_largest) {
    if (count == 2 && slot[1].tag == slot[2].tag) {
        Payload first = slot[1].as, second = slot[2].as;
        if (slot[1].tag == TAG_INTEGER) {
            bool takes_second = wants_largest ? first.integer < second.integer : second.integer < first.integer;
            return set_integer(slot, takes_second ? second.integer : first.integer);
        }
        if (slot[1].tag == TAG_FLOAT) {
            bool takes_second = wants_largest ? first.number < second.number : second.number < first.number;
            return set_float(slot, takes_second ? second.number : first.number);
        }
    }
    return set_extreme_of_any(slot, count, wants_largest);
}

static bool max_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    return set_extreme(slot, count, true);
}

static bool min_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    return set_extreme(slot, count, false);
}

static int math_tointeger(lua_State *L) {
    Value number;
    int64_t integer = 0;
    bool is_whole = value_to_number(argument_any(L, 1), &number) && number_to_integer(&number, &integer);
    return is_whole ? result_integer(L, integer) : result_nil(L);
}

static bool tointeger_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    int64_t integer = 0;
    return count == 1 && number_to_integer(&slot[1], &integer) && set_integer(slot, integer);
}

static int math_type(lua_State *L) {
    const Value *value = argument_any(L, 1);
    return result_string(L, value->tag == TAG_INTEGER ? "integer" : value->tag == TAG_FLOAT ? "float" : NULL);
}

static int math_ult(lua_State *L) {
    lua_Unsigned left = (lua_Unsigned)argument_integer(L, 1);
    return result_boolean(L, left < (lua_Unsigned)argument_integer(L, 2));
}

// ---- Random numbers: xoshiro256**, seeded and reduced so that a seed gives the sequence it gives on Lua 5.4 ----

typedef struct Generator {
    uint64_t words[4];
} Generator;

static inline uint64_t rotate_left(uint64_t word, int distance) {
    return word << distance | word >> (64 - distance);
}

ALWAYS_INLINE uint64_t random_bits(Generator *generator) {
    uint64_t *state = generator->words, a = state[0], b = state[1], c = state[2], d = state[3];
    state[0] = a ^ b ^ d;
    state[1] = a ^ b ^ c;
    state[2] = a ^ c ^ (b << 17);
    state[3] = rotate_left(b ^ d, 45);
    return rotate_left(b * 5, 7) * 9;
}

ALWAYS_INLINE double random_fraction(uint64_t bits) {
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

// Draws again rather than divide, so that every result is equally likely.
ALWAYS_INLINE int64_t random_between(Generator *generator, uint64_t bits, int64_t low, int64_t high) {
    uint64_t span = (uint64_t)high - (uint64_t)low;
    uint64_t mask = span == 0 ? 0 : UINT64_MAX >> __builtin_clzll(span);
    while ((bits & mask) > span) bits = random_bits(generator);
    return integer_add(low, (int64_t)(bits & mask));
}

static void random_seed(Generator *generator, int64_t first, int64_t second) {
    memcpy(generator->words, (int64_t[]){first, 0xFF, second, 0}, sizeof generator->words);
    for (int round = 0; round < 16; round++) random_bits(generator); // spreads the seed over the whole state
}

// The userdata has no user values, so its bytes start where those would.
ALWAYS_INLINE Generator *generator_in(Userdata *holder) {
    return (Generator *)holder->values;
}

// Can collect and raise. The result is not rooted.
static Userdata *generator_create(lua_State *L) {
    Userdata *holder = userdata_create(L, sizeof(Generator), 0);
    random_seed(generator_in(holder), clock_unix_nanoseconds(), (intptr_t)holder);
    return holder;
}

// The VM keeps the generator of the library's first opening, where the leaf finds it. Can collect and raise.
static Generator *first_generator(lua_State *L) {
    Userdata **holder = &L->vm->library_data[SLOT_RANDOM_GENERATOR];
    if (UNLIKELY(*holder == NULL)) *holder = generator_create(L);
    return generator_in(*holder);
}

// The functions of any later opening have theirs as an upvalue.
static Generator *find_generator(lua_State *L) {
    Generator *own = lua_touserdata(L, lua_upvalueindex(1));
    return own != NULL ? own : first_generator(L);
}

static int math_random(lua_State *L) {
    Generator *generator = find_generator(L);
    uint64_t bits = random_bits(generator);
    int count = argument_count(L);
    if (count == 0) return result_float(L, random_fraction(bits));
    if (count > 2) library_fail(L, "wrong number of arguments");
    lua_Integer low = count == 2 ? argument_integer(L, 1) : 1, high = argument_integer(L, count);
    if (count == 1 && high == 0) return result_integer(L, (lua_Integer)bits);
    argument_require(L, low <= high, 1, "interval is empty");
    return result_integer(L, random_between(generator, bits, low, high));
}

static bool random_leaf(lua_State *L, Value *slot, uint32_t count) {
    Userdata *holder = L->vm->library_data[SLOT_RANDOM_GENERATOR];
    if (UNLIKELY(holder == NULL)) return false;
    Generator *generator = generator_in(holder);
    if (count == 0) return set_float(slot, random_fraction(random_bits(generator)));
    if (count > 2 || slot[1].tag != TAG_INTEGER || slot[count].tag != TAG_INTEGER) return false;
    int64_t low = count == 2 ? slot[1].as.integer : 1, high = slot[count].as.integer;
    return low <= high && set_integer(slot, random_between(generator, random_bits(generator), low, high));
}

static int math_randomseed(lua_State *L) {
    bool is_chosen = argument_count(L) > 0;
    lua_Integer first = is_chosen ? argument_integer(L, 1) : clock_unix_nanoseconds();
    lua_Integer second = is_chosen ? argument_integer_or(L, 2, 0) : (intptr_t)L;
    random_seed(find_generator(L), first, second);
    result_integer(L, first);
    return 1 + result_integer(L, second);
}

// ---- The library ----

#define AS_ENTRY(name, c_function) {#name, {.function = math_##name, .leaf = name##_leaf, .of_float = (c_function)}},
static const LibraryFunction functions[] = {
    {"abs", {.function = math_abs, .leaf = abs_leaf, .kind = BUILTIN_ABS}},
    {"atan", {.function = math_atan, .leaf = atan_leaf}},
    {"ceil", {.function = math_ceil, .leaf = ceil_leaf, .kind = BUILTIN_CEIL}},
    {"floor", {.function = math_floor, .leaf = floor_leaf, .kind = BUILTIN_FLOOR}},
    {"fmod", {.function = math_fmod, .leaf = fmod_leaf}},
    {"frexp", {.function = math_frexp}},
    {"ldexp", {.function = math_ldexp}},
    {"log", {.function = math_log, .leaf = log_leaf, .of_float = log}},
    {"max", {.function = math_max, .leaf = max_leaf, .kind = BUILTIN_MAX}},
    {"min", {.function = math_min, .leaf = min_leaf, .kind = BUILTIN_MIN}},
    {"modf", {.function = math_modf}},
    {"pow", {.function = math_pow}},
    {"random", {.function = math_random, .leaf = random_leaf}},
    {"randomseed", {.function = math_randomseed}},
    {"sqrt", {.function = math_sqrt, .leaf = sqrt_leaf, .kind = BUILTIN_SQRT}},
    {"tointeger", {.function = math_tointeger, .leaf = tointeger_leaf}},
    {"type", {.function = math_type}},
    {"ult", {.function = math_ult}},
    FLOAT_FUNCTIONS(AS_ENTRY){0},
};

const StandardNames math_names = {"math.", .builtins = functions};

int luaopen_math(lua_State *L) {
    static const luaL_Reg random_functions[] = {{"random", math_random}, {"randomseed", math_randomseed}, {0}};
    library_create(L, functions, 5);
    if (L->vm->library_data[SLOT_RANDOM_GENERATOR] == NULL) {
        first_generator(L); // now, so that math.random never fails for want of memory
    } else {
        stack_push_object(L, &generator_create(L)->header);
        luaL_setfuncs(L, random_functions, 1);
    }
    lua_getfield(L, -1, "atan");
    lua_setfield(L, -2, "atan2");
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
