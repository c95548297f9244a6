// An introsort: Sedgewick's median-of-three quicksort, which hands over to heapsort where its pivots keep failing.
//
// Thread: the state's own.
// The manual leaves the order of ties open, but programs print it. This textbook form, with no insertion sort for short
// ranges, leaves ties as Lua 5.4 is seen to. It also reads and writes items in the order that a proxy sees there. Items
// only ever swap, so an error in the order function loses none.
#include "vm/stdlib/table_sort.h"

#include "vm/execute/call.h"
#include "vm/execute/entry.h"

enum { LIST = 1, ORDER = 2, FIRST = 3, SECOND = 4, PIVOT = 5 }; // stack indices

// The array slot of an item that no metamethod would be asked about, or NULL. The order function may change the list,
// so no slot is kept across a call.
ALWAYS_INLINE Value *find_item(const lua_State *L, int64_t position) {
    const Value *list = &L->base[LIST - 1];
    if (UNLIKELY(list->tag != TAG_TABLE || !table_reach_item(list->as.table, (uint64_t)position - 1))) return NULL;
    Value *item = &list->as.table->array[position - 1];
    return LIKELY(!value_is_nil(item)) ? item : NULL;
}

// Reads an item into the stack index `held`.
ALWAYS_INLINE void hold(lua_State *L, int held, int64_t position) {
    const Value *item = find_item(L, position);
    if (UNLIKELY(item == NULL)) {
        lua_geti(L, LIST, position);
        item = --L->top;
    }
    value_copy(&L->base[held - 1], item);
}

ALWAYS_INLINE void put(lua_State *L, int64_t position, int held) {
    Value *item = find_item(L, position);
    if (LIKELY(item != NULL)) {
        table_store(L->vm, L->base[LIST - 1].as.table, item, &L->base[held - 1]);
    } else {
        lua_pushvalue(L, held);
        lua_seti(L, LIST, position);
    }
}

ALWAYS_INLINE bool precedes(lua_State *L, int left, int right) {
    const Value *base = L->base;
    if (value_is_nil(&base[ORDER - 1])) return lua_compare(L, left, right, LUA_OPLT);
    call_from_c(L, call_push(L, &base[ORDER - 1], &base[left - 1], &base[right - 1], NULL), 1);
    return !value_is_false(--L->top);
}

// Swaps the items that FIRST and SECOND were read from.
static void exchange(lua_State *L, int64_t first, int64_t second) {
    put(L, first, SECOND);
    put(L, second, FIRST);
}

static void swap(lua_State *L, int64_t first, int64_t second) {
    hold(L, FIRST, first);
    hold(L, SECOND, second);
    exchange(L, first, second);
}

static bool order_pair(lua_State *L, int64_t earlier, int64_t later) {
    hold(L, FIRST, earlier);
    hold(L, SECOND, later);
    bool is_reversed = precedes(L, SECOND, FIRST);
    if (is_reversed) exchange(L, earlier, later);
    return is_reversed;
}

// The items at `first` and `last` are in order.
static void order_middle(lua_State *L, int64_t first, int64_t middle, int64_t last) {
    hold(L, FIRST, middle);
    hold(L, SECOND, first);
    if (precedes(L, FIRST, SECOND)) {
        exchange(L, middle, first);
        return;
    }
    hold(L, SECOND, last);
    if (precedes(L, SECOND, FIRST)) exchange(L, middle, last);
}

// The heap's items are numbered from 1, and item N is at position `origin` + N.
static void sift_down(lua_State *L, int64_t origin, int64_t parent, int64_t size) {
    for (int64_t child = 2 * parent; child <= size; parent = child, child *= 2) {
        if (child < size) {
            hold(L, FIRST, origin + child);
            hold(L, SECOND, origin + child + 1);
            child += precedes(L, FIRST, SECOND);
        }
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
    swap(L, middle, parked);
    lua_copy(L, FIRST, PIVOT);
    while (true) {
        // Under any real order, each scan is stopped by an item that is already known to be on the other side.
        while (hold(L, FIRST, ++rising), precedes(L, FIRST, PIVOT)) {
            if (rising == parked) library_fail(L, inconsistent);
        }
        while (hold(L, SECOND, --falling), precedes(L, PIVOT, SECOND)) {
            if (falling < rising) library_fail(L, inconsistent);
        }
        if (falling < rising) break;
        exchange(L, rising, falling);
    }
    put(L, parked, FIRST);
    put(L, rising, PIVOT);
    return rising;
}

// After a split this uneven, lua5.4 compares other items in each run. Splits that are less so bound the depth anyway.
static bool is_lopsided(int64_t smaller_count, int64_t larger_count) {
    return (larger_count - 1) / 128 > smaller_count;
}

// Heapsort takes over once `splits_left` is used up, but only in a range that a lopsided split has led to.
static void sort_range(lua_State *L, int64_t first, int64_t last, int splits_left, bool was_lopsided) {
    for (; first < last; splits_left--) {
        if (splits_left <= 0 && was_lopsided) {
            heap_sort(L, first, last);
            return;
        }
        int64_t middle = (first + last) / 2;
        order_pair(L, first, last);
        if (middle == first) return;
        order_middle(L, first, middle, last);
        if (last - first == 2) return;

        // Recursing only into the smaller side bounds the C stack.
        int64_t pivot = split_around(L, first, middle, last), below = pivot - first, above = last - pivot;
        if (below < above) {
            sort_range(L, first, pivot - 1, splits_left - 1, was_lopsided);
            first = pivot + 1;
        } else {
            sort_range(L, pivot + 1, last, splits_left - 1, was_lopsided);
            last = pivot - 1;
        }
        was_lopsided |= below < above ? is_lopsided(below, above) : is_lopsided(above, below);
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
    sort_range(L, 1, count, 3 * bit_count + 32, false);
}
