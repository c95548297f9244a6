// Making, interning and comparing strings. See strings.h.
#include "vm/object/strings.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "vm/heap/allocate.h"
#include "vm/object/thread.h"

// Keeps a hash apart from the 0 of an empty slot.
static const uint32_t hash_marker = 1U << 31;

ALWAYS_INLINE uint32_t mix_bytes(uint64_t seed, const char *bytes, size_t length) {
    // Both factors carry the seed, so that no chosen input can zero a product.
    uint64_t state = seed + length;
    uint64_t other_seed = seed * HASH_MULTIPLIER;
    uint64_t first = 0;
    uint64_t second = 0;
    if (length >= 8) {
        for (; length > 16; bytes += 16, length -= 16)
            state = hash_mix(bytes_load_8(bytes) ^ state, bytes_load_8(bytes + 8) ^ other_seed);
        first = bytes_load_8(length >= 8 ? bytes : bytes + length - 8);
        second = bytes_load_8(bytes + length - 8);
    } else if (length >= 4) {
        first = bytes_load_4(bytes) << 8;
        second = bytes_load_4(bytes + length - 4);
    } else if (length > 0) {
        first = (uint64_t)(uint8_t)bytes[0] << 8 | (uint64_t)(uint8_t)bytes[length / 2] << 16;
        second = (uint8_t)bytes[length - 1];
    }
    uint64_t mixed = hash_mix(first ^ state, second ^ other_seed);
    return (uint32_t)(mixed * HASH_MULTIPLIER >> 32);
}

// Keys that differ only in their first byte, such as `x` and `y`, collide in a table on lua5.4 whatever its seed is, or
// never do. That can decide when the table grows, so they do the same here.
ALWAYS_INLINE uint32_t hash_bytes_of(uint64_t seed, const char *bytes, size_t length) {
    if (UNLIKELY(length == 0)) return (uint32_t)seed | hash_marker;
    return (mix_bytes(seed, bytes + 1, length - 1) + (uint8_t)bytes[0] * (uint32_t)(HASH_MULTIPLIER >> 32)) |
           hash_marker;
}

// Modules often push the text of a string that they have just popped, which works on lua5.4. So a string that is made
// from bytes takes its copy first, and lets the collector work afterwards.
static String *pace_keeping(lua_State *L, String *string) {
    stack_push_object(L, &string->header);
    heap_pace(L, 0);
    L->top--;
    return string;
}

static String *intern(lua_State *L, const char *bytes, size_t length) {
    Vm *vm = L->vm;
    StringSet *set = &vm->strings;
    uint32_t hash = hash_bytes_of(vm->seed, bytes, length);
    // Most sets are one segment, which can then be found without waiting for the hash.
    StringSegment *segment = set->directory[0];
    if (set->mask != 0) {
        segment = string_set_segment(set, hash);
        string_set_prefetch(set, hash);
    }
    uint32_t mask = set->slot_mask;
    for (uint32_t slot = hash & mask; segment->hashes[slot] != 0; slot = (slot + 1) & mask) {
        if (segment->hashes[slot] != hash) continue;
        String *string = string_segment_strings(segment, mask)[slot];
        if (string->length != length || !bytes_equal_short(string->bytes, bytes, length)) continue;
        // It may be dead and waiting for the sweep.
        if (UNLIKELY(string->header.color == (vm->heap.white ^ COLOR_WHITES))) string->header.color = vm->heap.white;
        return string;
    }
    if (UNLIKELY(segment->count >= segment->limit)) segment = string_set_grow(L, hash);
    size_t size = sizeof(String) + length + 1;
    Object *ready = heap_try_new_object(vm, TAG_SHORT_STRING, size);
    String *string = (String *)ready;
    if (UNLIKELY(ready == NULL)) {
        string = (String *)heap_new_object_unpaced(L, TAG_SHORT_STRING, size);
        segment = string_set_segment(set, hash);
    }
    string->hash = hash;
    string->length = length;
    bytes_copy_short(string->bytes, bytes, length);
    string->bytes[length] = '\0';
    string_segment_insert(segment, string, hash);
    set->count++;
    return LIKELY(ready != NULL) ? string : pace_keeping(L, string);
}

ALWAYS_INLINE size_t long_string_size(lua_State *L, size_t length) {
    if (length >= SIZE_MAX - sizeof(String)) vm_raise_memory_error(L);
    return sizeof(String) + length + 1;
}

ALWAYS_INLINE String *long_string_initialize(Object *object, size_t length) {
    String *string = (String *)object;
    string->length = length;
    string->bytes[length] = '\0';
    return string;
}

String *string_create_long(lua_State *L, size_t length) {
    return long_string_initialize(heap_new_object(L, TAG_LONG_STRING, long_string_size(L, length)), length);
}

String *string_create_long_unpaced(lua_State *L, size_t length) {
    size_t size = long_string_size(L, length);
    Object *ready = heap_try_new_object(L->vm, TAG_LONG_STRING, size);
    return long_string_initialize(ready != NULL ? ready : heap_new_object_unpaced(L, TAG_LONG_STRING, size), length);
}

String *string_create(lua_State *L, const char *bytes, size_t length) {
    if (length == 1) {
        String **known = &L->vm->byte_strings[(uint8_t)bytes[0]];
        if (UNLIKELY(*known == NULL)) *known = intern(L, bytes, 1);
        return *known;
    }
    if (length <= MAX_SHORT_STRING_LENGTH) return intern(L, bytes, length);
    String *string = string_create_long_unpaced(L, length);
    memcpy(string->bytes, bytes, length);
    return L->vm->heap.budget > 0 ? string : pace_keeping(L, string);
}

// Hosts pass the same literals again and again, so the address is a good guess at the string.
String *string_create_from_c(lua_State *L, const char *text) {
    String **guess = &L->vm->c_strings[((uintptr_t)text * HASH_MULTIPLIER >> 32) % C_STRING_CACHE_SIZE];
    if (*guess != NULL && (*guess)->bytes[0] == text[0] && strcmp((*guess)->bytes, text) == 0) return *guess;
    String *string = string_create(L, text, strlen(text));
    *guess = string;
    return string;
}

uint32_t string_hash_long(const Vm *vm, String *string) {
    if (!string->header.extra) string->hash = hash_bytes_of(vm->seed, string->bytes, string->length);
    string->header.extra = true;
    return string->hash;
}

bool string_long_equal(const String *left, const String *right) {
    return left == right || (left->length == right->length && memcmp(left->bytes, right->bytes, left->length) == 0);
}

int string_compare(const String *left, const String *right) {
    const char *left_part = left->bytes;
    const char *right_part = right->bytes;
    for (;;) {
        int order = strcoll(left_part, right_part);
        if (order != 0) return order;
        left_part += strlen(left_part) + 1;
        right_part += strlen(right_part) + 1;
        bool left_ended = left_part > left->bytes + left->length;
        bool right_ended = right_part > right->bytes + right->length;
        if (left_ended || right_ended) return right_ended - left_ended;
    }
}
