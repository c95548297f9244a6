// Sorts an array of one type by `<`, where no Lua code can watch and ties cannot be told apart.
//
// Thread: the state's own. Only payloads move, and partitioning has no branch that depends on them.
#include "base/c_library.h"
#include "vm/stdlib/table_sort.h"

enum { INSERTION_LIMIT = 12 };

typedef enum { BY_INTEGER, BY_BYTES, BY_LOCALE } Ordering;

ALWAYS_INLINE bool is_less(Payload left, Payload right, Ordering ordering) {
    if (ordering == BY_INTEGER) return left.integer < right.integer;
    const String *first = left.string, *second = right.string;
    if (ordering == BY_LOCALE) return first != second && string_compare(first, second) < 0;
    if (first->bytes[0] != second->bytes[0]) return (uint8_t)first->bytes[0] < (uint8_t)second->bytes[0];
    int order = memcmp(first->bytes, second->bytes, first->length < second->length ? first->length : second->length);
    return order != 0 ? order < 0 : first->length < second->length;
}

ALWAYS_INLINE void exchange(Value *left, Value *right) {
    Payload held = left->as;
    left->as = right->as;
    right->as = held;
}

ALWAYS_INLINE void insertion_sort(Value *start, Value *end, Ordering ordering) {
    for (Value *next = start + 1; next < end; next++) {
        Payload held = next->as;
        Value *gap = next;
        for (; gap > start && is_less(held, gap[-1].as, ordering); gap--) gap->as = gap[-1].as;
        gap->as = held;
    }
}

ALWAYS_INLINE Value *median_of(Value *a, Value *b, Value *c, Ordering ordering) {
    bool a_before_b = is_less(a->as, b->as, ordering);
    if (a_before_b == is_less(b->as, c->as, ordering)) return b;
    return a_before_b == is_less(a->as, c->as, ordering) ? c : a;
}

// The pivot is at `start`. Gathers at the front the items below it, or not above it, and returns its place after them.
ALWAYS_INLINE Value *gather(Value *start, Value *end, bool takes_equal, Ordering ordering) {
    Payload pivot = start->as;
    Value *boundary = start + 1;
    for (Value *next = boundary; next < end; next++) {
        bool is_taken = takes_equal ? !is_less(pivot, next->as, ordering) : is_less(next->as, pivot, ordering);
        exchange(boundary, next);
        boundary += is_taken;
    }
    exchange(start, boundary - 1);
    return boundary - 1;
}

typedef struct {
    Value *start, *end;
    int splits_left;
} Range;

ALWAYS_INLINE bool quick_sort(Value *items, size_t count, Ordering ordering) {
    Range waiting[64]; // the larger side waits, so each is at most half of the one before
    int waiting_count = 0;
    waiting[waiting_count++] = (Range){items, items + count, 3 * (64 - __builtin_clzll(count))};
    while (waiting_count > 0) {
        Range range = waiting[--waiting_count];
        while (range.end - range.start > INSERTION_LIMIT) {
            if (--range.splits_left < 0) return false;
            Value *start = range.start;
            ptrdiff_t quarter = (range.end - start) / 4;
            exchange(start, median_of(start + quarter, start + 2 * quarter, start + 3 * quarter, ordering));
            // Nothing in a range is below the item before it. A pivot equal to that is the least, and its copies are
            // done.
            if (start > items && !is_less(start[-1].as, start->as, ordering)) {
                range.start = gather(start, range.end, true, ordering) + 1;
                continue;
            }
            Value *pivot = gather(start, range.end, false, ordering);
            Range low = {start, pivot, range.splits_left}, high = {pivot + 1, range.end, range.splits_left};
            bool is_low_smaller = pivot - start < range.end - pivot;
            waiting[waiting_count++] = is_low_smaller ? high : low;
            range = is_low_smaller ? low : high;
        }
        insertion_sort(range.start, range.end, ordering);
    }
    return true;
}

static bool sort_integers(Value *items, size_t count) {
    return quick_sort(items, count, BY_INTEGER);
}

// Makes the bits of floats, read as integers, order as the floats do. Doing it again undoes it.
static void flip_negative_floats(Value *items, size_t count) {
    for (size_t index = 0; index < count; index++)
        items[index].as.integer ^= items[index].as.integer < 0 ? INT64_MAX : 0;
}

bool table_sort_uniform(Value *items, size_t count) {
    bool are_strings = value_is_string(items);
    if (!are_strings && !value_is_number(items)) return false;
    for (const Value *item = items; item < items + count; item++) {
        if (are_strings ? !value_is_string(item) : item->tag != items->tag) return false;
        // NaN has no place in the order, and -0.0 ties with 0.0 but prints differently.
        if (item->tag == TAG_FLOAT && (isnan(item->as.number) || item->as.integer == INT64_MIN)) return false;
    }
    if (are_strings) {
        bool is_sorted =
            locale_orders_by_bytes() ? quick_sort(items, count, BY_BYTES) : quick_sort(items, count, BY_LOCALE);
        for (Value *item = items; item < items + count; item++) value_set_string(item, item->as.string);
        return is_sorted;
    }
    if (items->tag == TAG_FLOAT) flip_negative_floats(items, count);
    bool is_sorted = sort_integers(items, count);
    if (items->tag == TAG_FLOAT) flip_negative_floats(items, count);
    return is_sorted;
}
