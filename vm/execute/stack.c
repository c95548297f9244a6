// Growing and shrinking a thread's stack. See stack.h.
#include "vm/execute/stack.h"

#include "vm/bytecode/opcodes.h"
#include "vm/execute/error.h"
#include "vm/execute/string_format.h"
#include "vm/heap/allocate.h"
#include "vm/object/builtin.h"
#include "vm/object/frame.h"

#include <string.h>

enum {
    FIRST_STACK_SLOTS = 36,
    // Granted past the limit, so that a message handler and __close methods can deal with the overflow.
    OVERFLOW_SLOTS = 400,
};

_Static_assert(LUAI_MAXSTACK + OVERFLOW_SLOTS + STACK_SLACK < 1 << (64 - LINK_DISTANCE_SHIFT),
               "a link must span a stack");

static size_t usable_slots(const lua_State *L) {
    return (size_t)(L->stack_limit - L->stack);
}

void stack_create(lua_State *L, lua_State *thread) {
    Value *stack = heap_new_block(L, (FIRST_STACK_SLOTS + STACK_SLACK) * sizeof(Value));
    for (size_t index = 0; index < FIRST_STACK_SLOTS + STACK_SLACK; index++) value_set_nil(&stack[index]);
    stack[0].as.bits = 0;
    stack[0].link = link_special(LINK_BOTTOM, 0) | TAG_INTERNAL;
    thread->stack = stack;
    thread->stack_limit = stack + FIRST_STACK_SLOTS;
    thread->base = stack + 1;
    thread->top = stack + 1;
}

// Frames link to one another by distance, so only the thread and its open upvalues point into the stack.
static bool try_resize(lua_State *L, size_t slots) {
    Value *stack = heap_try_new_block(L, (slots + STACK_SLACK) * sizeof(Value));
    if (stack == NULL) return false;
    Value *old = L->stack;
    size_t old_size = stack_size(L);
    size_t kept = old_size < slots + STACK_SLACK ? old_size : slots + STACK_SLACK;
    memcpy(stack, old, kept * sizeof(Value));
    for (size_t index = kept; index < slots + STACK_SLACK; index++) value_set_nil(&stack[index]);
    for (Upvalue *open = L->open_upvalues; open != NULL; open = open->next_open)
        open->location = stack + (open->location - old);
    L->top = stack + (L->top - old);
    L->base = stack + (L->base - old);
    L->stack = stack;
    L->stack_limit = stack + slots;
    heap_free_block(L->vm, old, old_size * sizeof(Value));
    return true;
}

static bool fits_limit(const lua_State *L, size_t count) {
    return count <= LUAI_MAXSTACK && stack_offset(L, L->top) + count <= LUAI_MAXSTACK;
}

static bool has_room(const lua_State *L, size_t count) {
    return L->stack_limit - L->top >= (ptrdiff_t)count;
}

bool stack_try_ensure(lua_State *L, size_t count) {
    if (has_room(L, count)) {
        // Moving a deep stack at every call would make a test of recursion quadratic.
        enum { MAX_STRESSED_SLOTS = 2048 };
        if (VM_IS_STRESSED(L->vm, STRESS_STACK) && usable_slots(L) <= MAX_STRESSED_SLOTS)
            try_resize(L, usable_slots(L));
        return true;
    }
    if (!fits_limit(L, count)) return false;
    size_t needed = stack_offset(L, L->top) + count;
    size_t doubled = 2 * usable_slots(L) < LUAI_MAXSTACK ? 2 * usable_slots(L) : LUAI_MAXSTACK;
    return try_resize(L, needed > doubled ? needed : doubled);
}

// Whether lua5.4 would have called `frame` by way of C. `caller` is the frame below it.
static bool would_nest_in_c(const Frame *frame, const Frame *caller) {
    LinkKind kind = link_kind(frame_origin(frame->base)->link);
    if (kind == LINK_INSTRUCTION) return instruction_opcode(*caller->pc) == OP_ITERATE_CALL;
    return kind != LINK_COROUTINE && !frame_is_hidden(frame);
}

// Metamethods and iterators take no C stack here. But where they have run away, programs expect the message that
// lua5.4 gives, at the position of such a call.
static NO_RETURN COLD void raise_overflow(lua_State *L) {
    uint32_t depth = 0;
    Frame frame = frame_top(L), caller = frame, latest_caller = frame;
    for (; depth < MAX_C_DEPTH && frame_step_out(&caller); frame = caller)
        if (would_nest_in_c(&frame, &caller) && depth++ == 0) latest_caller = caller;
    if (depth < MAX_C_DEPTH) error_raise(L, "stack overflow");
    string_push_format(L, "C stack overflow");
    error_add_position(L, &latest_caller);
    error_raise_value(L);
}

void stack_grow(lua_State *L, size_t count) {
    if (stack_try_ensure(L, count)) return;
    if (usable_slots(L) > LUAI_MAXSTACK) error_raise_in_handler(L);
    if (fits_limit(L, count) || !try_resize(L, LUAI_MAXSTACK + OVERFLOW_SLOTS)) error_raise_memory(L);
    raise_overflow(L);
}

// The end of a C frame is not recorded. But it has ended if the top frame is lower, or its slot holds something else.
static bool latest_reservation_may_apply(const lua_State *L) {
    uint32_t frame = L->latest_reservation.frame;
    return frame != 0 && frame <= stack_offset(L, L->base) && L->stack[frame - 1].as.bits == L->reserving_function.bits;
}

void stack_reserve(lua_State *L, uint32_t count) {
    StackReservation reservation = {stack_offset(L, L->base), stack_offset(L, L->top) + count};
    StackReservation latest = L->latest_reservation;
    StackReservation *older = &L->older_reservations;
    if (latest_reservation_may_apply(L)) {
        if (latest.frame == reservation.frame) {
            if (latest.end > reservation.end) reservation.end = latest.end;
        } else if (older->frame == 0 || latest.frame < older->frame) {
            *older = latest; // higher frames had ended by the time that it was made
        } else if (latest.end > older->end) {
            older->end = latest.end;
        }
    }
    L->latest_reservation = reservation;
    L->reserving_function = L->base[-1].as;
}

// The end of what a frame may use with no reservation. A C function keeps the room of the arguments that it pops, and
// one with more than MAX_REGISTERS of them is given a reservation.
static size_t find_own_end(const lua_State *L, const Frame *frame) {
    size_t end = stack_offset(L, frame->limit) + (size_t)LUA_MINSTACK;
    size_t least = 0;
    if (frame_is_lua(frame)) {
        least = stack_offset(L, frame_end(frame->base));
    } else if (!frame_is_hidden(frame) && !value_is_control_function(frame_function(frame))) {
        least = stack_offset(L, frame->base) + (size_t)MAX_REGISTERS + LUA_MINSTACK;
    }
    return end > least ? end : least;
}

// Counts the slots that some frame may use without asking, and forgets the reservations whose frames have ended.
static size_t count_reserved_slots(lua_State *L) {
    size_t reserved = 0;
    bool keeps_latest = false;
    bool keeps_older = false;
    Frame frame = frame_top(L);
    do {
        size_t end = find_own_end(L, &frame);
        if (end > reserved) reserved = end;
        if (frame_is_lua(&frame)) continue;
        keeps_latest |= stack_offset(L, frame.base) == L->latest_reservation.frame && latest_reservation_may_apply(L);
        keeps_older |= stack_offset(L, frame.base) >= L->older_reservations.frame;
    } while (frame_step_out(&frame));
    if (!keeps_latest) L->latest_reservation = (StackReservation){0};
    if (!keeps_older) L->older_reservations = (StackReservation){0};
    if (L->latest_reservation.end > reserved) reserved = L->latest_reservation.end;
    return L->older_reservations.end > reserved ? L->older_reservations.end : reserved;
}

void stack_shrink(lua_State *L) {
    bool has_overflowed = usable_slots(L) > LUAI_MAXSTACK;
    if (L->stack == NULL || (!has_overflowed && usable_slots(L) <= 3 * (stack_offset(L, L->top) + LUA_MINSTACK)))
        return;
    size_t reserved = count_reserved_slots(L);
    // While an overflow is still being handled, its frames lie past the limit.
    if (has_overflowed ? stack_offset(L, L->top) + MAX_REGISTERS > LUAI_MAXSTACK && reserved > LUAI_MAXSTACK
                       : usable_slots(L) <= 3 * reserved)
        return;
    try_resize(L, 2 * reserved < LUAI_MAXSTACK ? 2 * reserved : LUAI_MAXSTACK);
}
