// Keeps each state's recently used patterns compiled.
//
// Thread: the state's own.
// Invariants:
//   - An entry keeps its key alive, and strings never move, so an equal address means an equal pattern.
//   - Every entry was compiled under the locale that `locale` identifies. The host can change it at any time.
#include "base/os.h"
#include "vm/stdlib/pattern.h"

enum {
    SLOT_BITS = 7,
    WINDOW = 4, // a key may be in its own slot or the next few, so that a loop's patterns do not evict each other
    ENTRY_COUNT = (1 << SLOT_BITS) + WINDOW - 1,
    MAX_CACHED_LENGTH = 512, // bounds the memory that the cache can hold on to
};

// The bytes of the userdata in SLOT_PATTERN_CACHE. Its user value N holds the pattern for key N, and that holds the
// key.
typedef struct {
    uintptr_t locale;
    uint32_t eviction_count;
    const String *keys[ENTRY_COUNT];
    PatternClasses classes;
} PatternCache;

ALWAYS_INLINE PatternCache *cache_of(Userdata *holder) {
    return (PatternCache *)&holder->values[ENTRY_COUNT];
}

ALWAYS_INLINE bool is_usable(Userdata *holder) {
    return holder != NULL && cache_of(holder)->locale == os_identify_locale();
}

ALWAYS_INLINE int home_slot(const String *key) {
    return (int)((uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - SLOT_BITS));
}

// The userdata of the pattern for `key`, or NULL.
ALWAYS_INLINE Userdata *find_compiled(const Vm *vm, const String *key) {
    Userdata *holder = vm->library_data[SLOT_PATTERN_CACHE];
    if (UNLIKELY(!is_usable(holder))) return NULL;
    for (int slot = home_slot(key), end = slot + WINDOW; slot < end; slot++) {
        if (cache_of(holder)->keys[slot] == key) return holder->values[slot].as.userdata;
    }
    return NULL;
}

// Pushes the pattern.
static NEVER_INLINE const Pattern *compile_and_store(lua_State *L, String *key, bool can_anchor) {
    Vm *vm = L->vm;
    if (!is_usable(vm->library_data[SLOT_PATTERN_CACHE])) {
        vm->library_data[SLOT_PATTERN_CACHE] = userdata_create(L, sizeof(PatternCache), ENTRY_COUNT);
        *cache_of(vm->library_data[SLOT_PATTERN_CACHE]) = (PatternCache){.locale = os_identify_locale()};
    }
    Userdata *holder = vm->library_data[SLOT_PATTERN_CACHE];
    PatternCache *cache = cache_of(holder);
    const Pattern *pattern = pattern_compile(L, text_of(key), can_anchor, &cache->classes);
    if (!can_anchor || key->length > MAX_CACHED_LENGTH) return pattern;

    int home = home_slot(key), slot = home;
    while (slot < home + WINDOW && cache->keys[slot]) slot++;
    if (slot == home + WINDOW) slot = home + (int)(cache->eviction_count++ % WINDOW);
    Userdata *compiled = L->top[-1].as.userdata;
    value_set_string(&compiled->values[0], key);
    barrier_value(vm, &compiled->header, &compiled->values[0]);
    cache->keys[slot] = key;
    value_set_object(&holder->values[slot], &compiled->header);
    barrier_value(vm, &holder->header, &holder->values[slot]);
    return pattern;
}

const Pattern *pattern_cache_borrow(lua_State *L, int argument) {
    String *key = L->base[argument - 1].as.string;
    Userdata *compiled = find_compiled(L->vm, key);
    return compiled ? userdata_bytes(compiled) : compile_and_store(L, key, true);
}

const Pattern *pattern_cache_push(lua_State *L, int argument, bool can_anchor) {
    String *key = L->base[argument - 1].as.string;
    // The cache holds only the reading in which '^' anchors.
    if (!can_anchor && key->bytes[0] == '^') return compile_and_store(L, key, false);
    Userdata *compiled = find_compiled(L->vm, key);
    if (!compiled) return compile_and_store(L, key, true);
    stack_push_object(L, &compiled->header);
    return userdata_bytes(compiled);
}
