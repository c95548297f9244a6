// An introsort: Sedgewick's median-of-three quicksort, which hands over to heapsort where its pivots keep failing.
//
// Thread: the state's own.
// The manual leaves the order of ties open, but programs print it. This textbook form, with no insertion sort for short
// ranges, leaves ties as Lua 5.4 is seen to. Items only ever swap, so an error in the order function loses none.
#include "vm/stdlib/table_sort.h"

enum { LIST = 1, ORDER = 2, PIVOT = 3 }; // stack indices
enum { THE_PIVOT = 0 };                  // stands for it in place of an item's position

static void push_item(lua_State *L, int64_t position) {
    if (position == THE_PIVOT) {
        lua_pushvalue(L, PIVOT);
    } else {
        lua_geti(L, LIST, position);
    }
}

static bool precedes(lua_State *L, int64_t left, int64_t right) {
    bool has_order = !lua_isnil(L, ORDER);
    lua_pushvalue(L, ORDER);
    push_item(L, left);
    push_item(L, right);
    if (has_order) lua_call(L, 2, 1);
    bool answer = has_order ? lua_toboolean(L, -1) : lua_compare(L, -2, -1, LUA_OPLT);
    lua_settop(L, PIVOT);
    return answer;
}

static void swap(lua_State *L, int64_t left, int64_t right) {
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
    lua_geti(L, LIST, middle);
    lua_replace(L, PIVOT);
    swap(L, middle, parked);
    while (true) {
        // Under any real order, each scan is stopped by an item that is already known to be on the other side.
        while (precedes(L, ++rising, THE_PIVOT)) {
            if (rising == parked) library_fail(L, inconsistent);
        }
        while (precedes(L, THE_PIVOT, --falling)) {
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
    lua_settop(L, PIVOT);
    int bit_count = 32 - __builtin_clz((uint32_t)count);
    sort_range(L, 1, count, 3 * bit_count + 32);
}
