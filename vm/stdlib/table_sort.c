// An introsort: Sedgewick's median-of-three quicksort, which hands over to heapsort where its pivots keep failing.
//
// Thread: the state's own.
// The manual leaves the order of ties open, but programs print it. This textbook form, with no insertion sort for short
// ranges, leaves ties as Lua 5.4 is seen to. Items only ever swap, so an error in the order function loses none.
#include "vm/stdlib/table_sort.h"

#include "vm/execute/call.h"
#include "vm/execute/entry.h"

enum { LIST = 1, ORDER = 2, PIVOT = 3 }; // stack indices

// The array slot of an item that no metamethod would be asked about, or NULL. The order function may change the list,
// so no slot is kept across a call.
ALWAYS_INLINE Value *find_item(const lua_State *L, int64_t position) {
    const Value *list = &L->base[LIST - 1];
    if (UNLIKELY(list->tag != TAG_TABLE || !table_reach_item(list->as.table, (uint64_t)position - 1))) return NULL;
    Value *item = &list->as.table->array[position - 1];
    return LIKELY(!value_is_nil(item)) ? item : NULL;
}

ALWAYS_INLINE void push_item(lua_State *L, int64_t position) {
    const Value *item = find_item(L, position);
    if (LIKELY(item != NULL)) {
        stack_push(L, item);
    } else {
        lua_geti(L, LIST, position);
    }
}

// Compares the two values on top, above a copy of the order function, and pops all three.
ALWAYS_INLINE bool compare_top(lua_State *L) {
    if (value_is_nil(L->top - 3)) {
        bool is_less = lua_compare(L, -2, -1, LUA_OPLT);
        L->top -= 3;
        return is_less;
    }
    call_from_c(L, L->top - 3, 1);
    return !value_is_false(--L->top);
}

static bool precedes(lua_State *L, int64_t left, int64_t right) {
    stack_push(L, &L->base[ORDER - 1]);
    push_item(L, left);
    push_item(L, right);
    return compare_top(L);
}

ALWAYS_INLINE bool precedes_pivot(lua_State *L, int64_t position) {
    stack_push(L, &L->base[ORDER - 1]);
    push_item(L, position);
    stack_push(L, &L->base[PIVOT - 1]);
    return compare_top(L);
}

ALWAYS_INLINE bool follows_pivot(lua_State *L, int64_t position) {
    stack_push(L, &L->base[ORDER - 1]);
    stack_push(L, &L->base[PIVOT - 1]);
    push_item(L, position);
    return compare_top(L);
}

static void swap(lua_State *L, int64_t left, int64_t right) {
    Value *left_item = find_item(L, left), *right_item = find_item(L, right), held;
    if (LIKELY(left_item && right_item)) {
        value_copy(&held, left_item);
        value_copy(left_item, right_item);
        value_copy(right_item, &held);
        // The collector may be part of the way through this array.
        barrier_value(L->vm, L->base[LIST - 1].as.object, left_item);
        barrier_value(L->vm, L->base[LIST - 1].as.object, right_item);
        return;
    }
    lua_geti(L, LIST, left);
    lua_geti(L, LIST, right);
    lua_seti(L, LIST, left);
    lua_seti(L, LIST, right);
}

static bool order_pair(lua_State *L, int64_t earlier, int64_t later) {
    bool is_reversed = precedes(L, later, earlier);
    if (is_reversed) swap(L, earlier, later);
    return is_reversed;
}

// The heap's items are numbered from 1, and item N is at position `origin` + N.
static void sift_down(lua_State *L, int64_t origin, int64_t parent, int64_t size) {
    for (int64_t child = 2 * parent; child <= size; parent = child, child *= 2) {
        if (child < size && precedes(L, origin + child, origin + child + 1)) child++;
        if (!order_pair(L, origin + child, origin + parent)) return;
    }
}

static void heap_sort(lua_State *L, int64_t first, int64_t last) {
    int64_t size = last - first + 1;
    for (int64_t parent = size / 2; parent > 0; parent--) sift_down(L, first - 1, parent, size);
    while (size > 1) {
        swap(L, first, first + --size);
        sift_down(L, first - 1, 1, size);
    }
}

// The items at `first`, `middle` and `last` are in order. Returns where the middle one belongs, having put it there.
static int64_t split_around(lua_State *L, int64_t first, int64_t middle, int64_t last) {
    static const char inconsistent[] = "invalid order function for sorting";
    int64_t parked = last - 1, rising = first, falling = parked;
    push_item(L, middle);
    value_copy(&L->base[PIVOT - 1], --L->top);
    swap(L, middle, parked);
    while (true) {
        // Under any real order, each scan is stopped by an item that is already known to be on the other side.
        while (precedes_pivot(L, ++rising)) {
            if (rising == parked) library_fail(L, inconsistent);
        }
        while (follows_pivot(L, --falling)) {
            if (falling < rising) library_fail(L, inconsistent);
        }
        if (falling < rising) break;
        swap(L, rising, falling);
    }
    swap(L, parked, rising);
    return rising;
}

static void sort_range(lua_State *L, int64_t first, int64_t last, int splits_left) {
    for (; first < last; splits_left--) {
        if (splits_left == 0) {
            heap_sort(L, first, last);
            return;
        }
        int64_t middle = (first + last) / 2;
        order_pair(L, first, last);
        if (middle == first) return;
        if (!order_pair(L, first, middle)) order_pair(L, middle, last);
        if (last - first == 2) return;

        // Recursing only into the smaller side bounds the C stack.
        int64_t pivot = split_around(L, first, middle, last);
        if (pivot - first < last - pivot) {
            sort_range(L, first, pivot - 1, splits_left - 1);
            first = pivot + 1;
        } else {
            sort_range(L, pivot + 1, last, splits_left - 1);
            last = pivot - 1;
        }
    }
}

void table_sort_items(lua_State *L, int32_t count) {
    if (argument_is_absent(L, ORDER) && find_item(L, count)) {
        Table *table = L->base[LIST - 1].as.table;
        barrier_any(L->vm, &table->header);
        if (table_sort_uniform(table->array, (size_t)count)) return;
    }
    lua_settop(L, PIVOT);
    int bit_count = 32 - __builtin_clz((uint32_t)count);
    sort_range(L, 1, count, 3 * bit_count + 32);
}
