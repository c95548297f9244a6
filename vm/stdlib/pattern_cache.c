// Keeps each state's recently used patterns compiled.
//
// Thread: the state's own.
// Invariants:
//   - An entry's key is the address of a string's bytes. The entry keeps that string alive, and strings never move, so
//     an equal address means an equal pattern.
//   - Every entry was compiled under the locale that `locale` identifies.
#include <ctype.h>

#include "vm/stdlib/pattern.h"

enum {
    SLOT_BITS = 7,
    WINDOW = 4, // a key may be in its own slot or the next few, so that a loop's patterns do not evict each other
    ENTRY_COUNT = (1 << SLOT_BITS) + WINDOW - 1,
    MAX_CACHED_LENGTH = 512, // bounds the memory that the cache can hold on to
};

typedef struct {
    const char *key;
    const Pattern *pattern;
} CacheEntry;

// A userdata in the registry. User value N + 1 is the pattern of entry N, whose own user value is its source.
typedef struct {
    uintptr_t locale;
    uint32_t eviction_count;
    CacheEntry entries[ENTRY_COUNT];
    PatternClasses classes;
} PatternCache;

static const char registry_key = 0;

// Changes when the character classes do. The host can change the locale without telling us, so this must be cheap.
static inline uintptr_t identify_locale(void) {
#ifdef __GLIBC__
    return (uintptr_t)*__ctype_b_loc();
#else
    return (isalpha(0xE9) != 0) + 2 * (isalpha(0xA3) != 0) + 4 * (isupper(0xE1) != 0);
#endif
}

static PatternCache *push_cache(lua_State *L) {
    uintptr_t locale = identify_locale();
    lua_rawgetp(L, LUA_REGISTRYINDEX, &registry_key);
    PatternCache *cache = lua_touserdata(L, -1);
    if (cache && cache->locale == locale) return cache;

    cache = lua_newuserdatauv(L, sizeof *cache, ENTRY_COUNT);
    *cache = (PatternCache){.locale = locale};
    lua_copy(L, -1, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &registry_key);
    return cache;
}

static inline int home_slot(const char *key) {
    return (int)((uint64_t)(uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - SLOT_BITS));
}

static inline const CacheEntry *find_entry(const PatternCache *cache, const char *key) {
    const CacheEntry *entry = &cache->entries[home_slot(key)];
    for (int step = 0; step < WINDOW; step++, entry++) {
        if (entry->key == key) return entry;
    }
    return NULL;
}

// The cache is on top of the stack. Pushes the pattern above it.
static const Pattern *compile_and_store(lua_State *L, PatternCache *cache, int argument, Text source) {
    const Pattern *pattern = pattern_compile(L, source, true, &cache->classes);
    if (source.length > MAX_CACHED_LENGTH) return pattern;

    int home = home_slot(source.bytes), slot = home;
    while (slot < home + WINDOW && cache->entries[slot].key) slot++;
    if (slot == home + WINDOW) slot = home + (int)(cache->eviction_count++ % WINDOW);
    cache->entries[slot] = (CacheEntry){source.bytes, pattern};
    lua_pushvalue(L, argument);
    lua_setiuservalue(L, -2, 1);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, -3, slot + 1);
    return pattern;
}

const Pattern *pattern_cache_borrow(lua_State *L, int argument, Text source) {
    PatternCache *cache = push_cache(L);
    const CacheEntry *entry = find_entry(cache, source.bytes);
    return entry ? entry->pattern : compile_and_store(L, cache, argument, source);
}

const Pattern *pattern_cache_push(lua_State *L, int argument, Text source, bool can_anchor) {
    PatternCache *cache = push_cache(L);
    // The cache holds only the reading in which '^' anchors.
    if (!can_anchor && source.bytes[0] == '^') return pattern_compile(L, source, false, &cache->classes);
    const CacheEntry *entry = find_entry(cache, source.bytes);
    if (!entry) return compile_and_store(L, cache, argument, source);
    lua_getiuservalue(L, -1, (int)(entry - cache->entries) + 1);
    return entry->pattern;
}
