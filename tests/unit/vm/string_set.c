// The set of short strings, as it grows, splits, overflows its buckets and shrinks.
#include "vm/object/state.h"

#include "tests/unit/vm/support.h"

#include <string.h>

// Every string can be reached from its home, and each bucket knows how many have passed it.
static void check_segment(StringSegment *segment) {
    uint32_t passed[1 << SEGMENT_BUCKET_BITS] = {0};
    uint32_t count = 0;
    for (uint32_t index = 0; index <= segment->mask; index++) {
        for (SlotMask slots = bucket_used_slots(&segment->buckets[index]); slots != 0; slots &= slots - 1, count++) {
            const String *string = string_segment_slots(segment, segment->mask, index)[slot_mask_first(slots)];
            cr_assert_eq(segment->buckets[index].tags[slot_mask_first(slots)], string_set_tag(string->hash));
            for (uint32_t at = string->hash; (at & segment->mask) != index; at++) passed[at & segment->mask]++;
        }
    }
    cr_assert_eq(count, segment->count);
    for (uint32_t index = 0; index <= segment->mask; index++)
        cr_assert_eq(segment->buckets[index].overflow_count, passed[index]);
}

static void check_set(lua_State *L) {
    const StringSet *set = &L->vm->strings;
    for (uint32_t index = 0; index <= set->mask; index++) check_segment(set->directory[index]);
}

Test(string_set, strings_stay_unique_while_others_come_and_go) {
    lua_State *L = open_state();
    size_t first_slot_count = L->vm->strings.slot_count;
    run_chunk(L, "function text(n) return ('-'):rep(n % 35) .. n end kept = {} "
                 "function check() for n, s in pairs(kept) do assert(rawequal(s, text(n))) end end");
    run_chunk(L, "for n = 1, 30000 do local s = text(n) if n % 3 == 0 then kept[n] = s end end check()");
    cr_expect_gt(L->vm->strings.mask, 0);
    check_set(L);
    string_set_pack(L->vm);
    run_chunk(L, "check()");
    check_set(L);
    run_chunk(L, "for n = 30, 30000 do kept[n] = nil end for _ = 1, 3 do collectgarbage() end check()");
    check_set(L);
    cr_expect_leq(L->vm->strings.slot_count, 4 * first_slot_count);
    lua_close(L);
}

// Whoever knows the seed can do this. It makes more strings pass a bucket than that can count.
Test(string_set, strings_with_one_home_stay_unique) {
    lua_State *L = open_state();
    lua_newtable(L);
    for (lua_Integer number = 0, count = 0; count < 2 * UINT8_MAX; number++) {
        lua_pushfstring(L, "-%I", number);
        if (L->top[-1].as.string->hash % (1 << SEGMENT_BUCKET_BITS) == 0) lua_rawseti(L, 1, ++count);
        lua_settop(L, 1);
    }
    lua_setglobal(L, "kept");
    run_chunk(L, "for step = 1, 4 do "
                 "  for _, s in pairs(kept) do assert(rawequal(s, '-' .. s:sub(2))) end "
                 "  for i = step, 510, 4 do kept[i] = nil end collectgarbage() "
                 "end");
    lua_close(L);
}

// Text is hashed and compared in pieces that overlap in a different way at each length.
Test(string_set, every_byte_of_every_length_counts) {
    lua_State *L = open_state();
    for (size_t length = 1; length <= MAX_SHORT_STRING_LENGTH; length++) {
        char text[MAX_SHORT_STRING_LENGTH];
        memset(text, 'a', length);
        lua_pushlstring(L, text, length);
        const String *plain = L->top[-1].as.string;
        for (size_t at = 0; at < length; at++) {
            bool hash_differs = false;
            for (text[at] = 'b'; text[at] <= 'e'; text[at]++) {
                cr_assert_eq(memcmp(lua_pushlstring(L, text, length), text, length), 0);
                uint32_t difference = L->top[-1].as.string->hash - plain->hash;
                hash_differs |= difference != 0;
                // As on lua5.4, the first byte decides alone whether two such keys share a home.
                if (at == 0) cr_expect_eq(difference % 4 == 0, (text[0] - 'a') % 4 == 0);
                lua_pop(L, 1);
            }
            cr_expect(hash_differs, "byte %zu of %zu", at, length);
            text[at] = 'a';
        }
        lua_pop(L, 1);
    }
    lua_close(L);
}
