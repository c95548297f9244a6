// Making, interning and comparing strings. See strings.h.
#include "vm/object/strings.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "vm/heap/allocate.h"
#include "vm/heap/barrier.h"
#include "vm/object/thread.h"

// Keeps a string's tag apart from the 0 of an empty slot.
static const uint32_t hash_marker = 1U << 31;

// Text is read as a first and a last piece of one `width`, which may overlap, and any words between them. string_create
// branches on the length once, and the rest of its work is compiled for each width. Past two bytes, a text is longer
// than its pieces.
ALWAYS_INLINE uint64_t load_piece(const char *bytes, size_t width) {
    uint64_t piece = 0;
    memcpy(&piece, bytes, width);
    return piece;
}

// Keys that differ only in their first byte, such as `x` and `y`, collide in a table on lua5.4 whatever its seed is, or
// never do. That can decide when the table grows, so they do the same here: that byte is added last, and is not mixed.
ALWAYS_INLINE uint32_t hash_pieces(uint64_t seed, const char *bytes, size_t length, size_t width) {
    // Both factors carry the seed, so that no chosen input can zero a product.
    uint64_t state = seed + length;
    uint64_t other_seed = seed * HASH_MULTIPLIER;
    for (size_t at = 8; width == 8 && at + 8 < length; at += 16) {
        size_t second = at + 16 < length ? at + 8 : length - 8;
        state = hash_mix(bytes_load_8(bytes + at) ^ state, bytes_load_8(bytes + second) ^ other_seed);
    }
    uint64_t first = load_piece(bytes, width);
    uint64_t last = width <= 2 && length == width ? 0 : load_piece(bytes + length - width, width);
    uint64_t mixed = hash_mix((first & ~(uint64_t)UINT8_MAX) ^ state, last ^ other_seed);
    return ((uint32_t)(mixed * HASH_MULTIPLIER >> 32) + (uint8_t)first * (uint32_t)(HASH_MULTIPLIER >> 32)) |
           hash_marker;
}

ALWAYS_INLINE bool pieces_equal(const char *left, const char *right, size_t length, size_t width) {
    uint64_t differences = (load_piece(left, width) ^ load_piece(right, width)) |
                           (load_piece(left + length - width, width) ^ load_piece(right + length - width, width));
    for (size_t at = 8; width == 8 && at + 8 < length; at += 8)
        differences |= bytes_load_8(left + at) ^ bytes_load_8(right + at);
    return differences == 0;
}

// Modules often push the text of a string that they have just popped, which works on lua5.4. So a string that is made
// from bytes takes its copy first, and lets the collector work afterwards.
static String *pace_keeping(lua_State *L, String *string) {
    stack_push_object(L, &string->header);
    heap_pace(L, 0);
    L->top--;
    return string;
}

ALWAYS_INLINE String *add_short(StringSet *set, Object *cell, const char *bytes, size_t length, uint32_t hash) {
    String *string = (String *)cell;
    string->hash = hash;
    string->length = length;
    set->count++;
    string_segment_insert(string_set_segment(set, hash), string, hash);
    bytes_copy_short(string->bytes, bytes, length);
    string->bytes[length] = '\0';
    return string;
}

static NEVER_INLINE String *create_short_slowly(lua_State *L, const char *bytes, size_t length, uint32_t hash) {
    StringSet *set = &L->vm->strings;
    const StringSegment *segment = string_set_segment(set, hash);
    if (segment->count >= segment->limit) string_set_grow(L, hash);
    Object *cell = heap_new_object_unpaced(L, TAG_SHORT_STRING, sizeof(String) + length + 1);
    return pace_keeping(L, add_short(set, cell, bytes, length, hash));
}

static NEVER_INLINE String *create_short(lua_State *L, const char *bytes, size_t length, uint32_t hash) {
    Vm *vm = L->vm;
    const StringSegment *segment = string_set_segment(&vm->strings, hash);
    Object *cell =
        segment->count < segment->limit ? heap_try_new_object(vm, TAG_SHORT_STRING, sizeof(String) + length + 1) : NULL;
    if (UNLIKELY(cell == NULL)) return create_short_slowly(L, bytes, length, hash);
    return add_short(&vm->strings, cell, bytes, length, hash);
}

// It may be dead and waiting for the sweep.
ALWAYS_INLINE String *revive(const Heap *heap, String *string) {
    if (UNLIKELY(object_is_dead(heap, &string->header))) string->header.color = heap->white;
    return string;
}

static NEVER_INLINE String *search_all_buckets(lua_State *L, const char *bytes, size_t length, uint32_t hash) {
    StringSegment *segment = string_set_segment(&L->vm->strings, hash);
    for (uint32_t distance = 0; distance <= segment->mask; distance++) {
        const StringBucket *bucket = &segment->buckets[(hash + distance) & segment->mask];
        for (SlotMask slots = bucket_find_candidates(bucket, hash); slots != 0; slots &= slots - 1) {
            String *string = string_segment_slots(segment, segment->mask, hash + distance)[slot_mask_first(slots)];
            if (string->hash == hash && string->length == length && bytes_equal_short(string->bytes, bytes, length))
                return revive(&L->vm->heap, string);
        }
        if (bucket->overflow_count == 0) break;
    }
    return create_short(L, bytes, length, hash);
}

// Most strings are the first candidate in their home bucket, or else that bucket shows that they are new.
ALWAYS_INLINE String *intern(lua_State *L, const char *bytes, size_t length, size_t width) {
    const Vm *vm = L->vm;
    uint32_t hash = hash_pieces(vm->seed, bytes, length, width);
    StringSegment *segment = string_set_segment(&vm->strings, hash);
    const StringBucket *bucket = &segment->buckets[hash & vm->strings.bucket_mask];
    String **strings = string_segment_slots(segment, vm->strings.bucket_mask, hash);
    __builtin_prefetch(&strings[1]);
    SlotMask slots = bucket_find_candidates(bucket, hash);
    if (slots != 0) {
        String *string = strings[slot_mask_first(slots)];
        if (LIKELY(string->length == length && pieces_equal(string->bytes, bytes, length, width)))
            return revive(&vm->heap, string);
    } else if (LIKELY(bucket->overflow_count == 0)) {
        return create_short(L, bytes, length, hash);
    }
    return search_all_buckets(L, bytes, length, hash);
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

static NEVER_INLINE String *create_long(lua_State *L, const char *bytes, size_t length) {
    String *string = string_create_long_unpaced(L, length);
    memcpy(string->bytes, bytes, length);
    return L->vm->heap.budget > 0 ? string : pace_keeping(L, string);
}

static NEVER_INLINE String *create_byte_string(lua_State *L, uint8_t byte) {
    String *string = intern(L, &(char){(char)byte}, 1, 1);
    L->vm->byte_strings[byte] = string;
    return string;
}

String *string_create(lua_State *L, const char *bytes, size_t length) {
    if (length > 8)
        return length <= MAX_SHORT_STRING_LENGTH ? intern(L, bytes, length, 8) : create_long(L, bytes, length);
    if (length > 4) return intern(L, bytes, length, 4);
    if (length > 1) return intern(L, bytes, length, 2);
    if (length == 0) return intern(L, "", 0, 0);
    String *known = L->vm->byte_strings[(uint8_t)bytes[0]];
    return LIKELY(known != NULL) ? known : create_byte_string(L, (uint8_t)bytes[0]);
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
    if (!string->header.extra) string->hash = hash_pieces(vm->seed, string->bytes, string->length, 8);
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
