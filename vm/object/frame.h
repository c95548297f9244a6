// Call frames, which live on the value stack and take no slot of their own.
//
// A frame is its function's slot, then its registers or arguments from `base`. The seven spare bytes of the function's
// slot link it to its caller:
//
//     63                                   11    10         9         8      7   0
//     |  the caller's pc, less 3 zero bits   | protects | special | is tail | tag |   called by an instruction
//     | distance (20) | detail (20) | kind (8) ...                                    special
//
// The calling instruction gives the distance to the caller's base and the number of results wanted. The detail is a
// status, or in a frame with LINK_HAS_C_CALLER the place on the C stack where that caller waits.
#ifndef TYCHO_VM_OBJECT_FRAME_H
#define TYCHO_VM_OBJECT_FRAME_H

#include "base/pointer_tag.h"
#include "base/stack_position.h"
#include "vm/object/function.h"
#include "vm/object/state.h"

typedef uint64_t Link;

enum {
    LINK_IS_TAIL = 1 << 8,
    LINK_IS_SPECIAL = 1 << 9,
    LINK_PROTECTS = 1 << 10,     // an error in the frames above stops at this one
    LINK_HAS_C_CALLER = 1 << 11, // only in a special link
    LINK_DETAIL_SHIFT = 24,
    LINK_DISTANCE_SHIFT = LINK_DETAIL_SHIFT + STACK_POSITION_BITS,
};

// The distance of a special link counts the slots from the caller's base to the frame's own.
typedef enum {
    LINK_INSTRUCTION,
    LINK_VARARG,      // the function was copied above its arguments; the distance leads to its first slot and link
    LINK_FROM_C,      // a C caller waits for the interpreter to return
    LINK_WATCHED,     // likewise, and `on_watched_return` is to be called
    LINK_CONTINUABLE, // a C caller, with a Continuation in case it does not survive
    LINK_PCALL,       // called by the builtin pcall or xpcall
    LINK_UNWINDING,   // a __close call on the way to the frame that caught an error
    LINK_COROUTINE,   // the body of a coroutine
    LINK_BOTTOM,      // the frame that a thread has when it runs nothing
    // For the rest, the slot below the function holds the caller's pc.
    LINK_METAMETHOD, // called by an instruction that is not a call, and that finishes on return
    // Hidden frames have no function. They give the VM a place to make C calls from, above any frame.
    LINK_HIDDEN_HOOK,
    LINK_HIDDEN_FINALIZER,
    LINK_HIDDEN_OTHER,
} LinkKind;

// A pointer's tag stays in the top byte. That leaves 48 bits of address, which is all that Arm's systems use unasked.
ALWAYS_INLINE Link link_from_pc(const Instruction *pc) {
    return (Link)(uintptr_t)pc << 8 | ((uintptr_t)pc & POINTER_TAG_MASK);
}
ALWAYS_INLINE Instruction *link_pc(Link link) {
    return (Payload){.bits = ((link & ~POINTER_TAG_MASK) >> 8 & ~(Link)7) | (link & POINTER_TAG_MASK)}.pc;
}

ALWAYS_INLINE Link link_special(LinkKind kind, ptrdiff_t distance) {
    return (Link)distance << LINK_DISTANCE_SHIFT | (Link)kind << 16 | LINK_IS_SPECIAL;
}

ALWAYS_INLINE LinkKind link_kind(Link link) {
    return link & LINK_IS_SPECIAL ? (LinkKind)(uint8_t)(link >> 16) : LINK_INSTRUCTION;
}

ALWAYS_INLINE Link link_without_tag(Link link) {
    return link & ~(Link)UINT8_MAX;
}
ALWAYS_INLINE uint32_t link_distance(Link link) {
    return (uint32_t)(link >> LINK_DISTANCE_SHIFT);
}
ALWAYS_INLINE int link_status(Link link) {
    return (uint8_t)(link >> LINK_DETAIL_SHIFT);
}
ALWAYS_INLINE Link link_with_status(Link link, int status) {
    return link | (Link)status << LINK_DETAIL_SHIFT;
}
ALWAYS_INLINE Link link_with_c_caller(Link link, StackPosition position) {
    return link | (Link)position << LINK_DETAIL_SHIFT | LINK_HAS_C_CALLER;
}

// Where the C caller of the frame with this link waits, or NO_STACK_POSITION. `resume_position` is its thread's.
ALWAYS_INLINE StackPosition link_c_caller(Link link, StackPosition resume_position) {
    if (link_kind(link) == LINK_COROUTINE) return resume_position;
    bool has_one = (link & LINK_IS_SPECIAL) && (link & LINK_HAS_C_CALLER);
    return has_one ? (StackPosition)(link >> LINK_DETAIL_SHIFT) & STACK_POSITION_MASK : NO_STACK_POSITION;
}

ALWAYS_INLINE Value *register_at(Value *base, uint32_t byte_offset) {
    return (Value *)((char *)base + byte_offset);
}

// A position in a walk over a thread's frames.
typedef struct Frame {
    Value *base;
    Instruction *pc; // the instruction in progress; meaningless unless it is a Lua frame
    Value *limit;    // the end of the slots that it uses
} Frame;

ALWAYS_INLINE Frame frame_top(const lua_State *L) {
    return (Frame){L->base, L->pc, L->top};
}
ALWAYS_INLINE Value *frame_function(const Frame *frame) {
    return frame->base - 1;
}
ALWAYS_INLINE bool frame_is_lua(const Frame *frame) {
    return frame->base[-1].tag == TAG_LUA_CLOSURE;
}
ALWAYS_INLINE Prototype *frame_prototype(const Frame *frame) {
    return frame->base[-1].as.lua_closure->prototype;
}
ALWAYS_INLINE uint32_t frame_offset(const Frame *frame) {
    return (uint32_t)(frame->pc - frame_prototype(frame)->code);
}

// True of hidden frames and of the bottom one, which debuggers and profiles leave out.
ALWAYS_INLINE bool frame_is_hidden(const Frame *frame) {
    return frame->base[-1].tag == TAG_INTERNAL;
}

// The slot in which the frame's function was called, and to which its results go.
ALWAYS_INLINE Value *frame_origin(Value *base) {
    Link link = base[-1].link;
    return base - 1 - (link_kind(link) == LINK_VARARG ? link_distance(link) : 0);
}

// Whether the frame at `origin` still belongs to the function that `watch_next_call` asked for.
ALWAYS_INLINE bool frame_is_watched(const Value *origin) {
    return link_kind(origin->link) == LINK_WATCHED && !(origin->link & LINK_IS_TAIL);
}

// Whether the frame at `base` is that of a main chunk, while `on_chunk_return` is set.
ALWAYS_INLINE bool frame_is_watched_chunk(const Vm *vm, const Value *base) {
    return link_kind(base[-1].link) == LINK_VARARG && UNLIKELY(vm->callbacks.on_chunk_return != NULL) &&
           base[-1].as.lua_closure->prototype->first_line == 0;
}

// Moves `frame` to its caller. Returns false at the bottom frame.
ALWAYS_INLINE bool frame_step_out(Frame *frame) {
    Value *origin = frame_origin(frame->base);
    Link link = origin->link;
    LinkKind kind = link_kind(link);
    if (kind == LINK_BOTTOM) return false;
    frame->limit = origin;
    if (kind == LINK_INSTRUCTION) {
        frame->pc = link_pc(link);
        frame->base = (Value *)((char *)origin - instruction_a(*frame->pc));
        return true;
    }
    frame->base = origin + 1 - link_distance(link);
    if (kind >= LINK_METAMETHOD) {
        frame->pc = origin[-1].as.pc;
        frame->limit = origin - 1;
    }
    return true;
}

// The end of the registers of the Lua frame at `base`.
ALWAYS_INLINE Value *frame_end(Value *base) {
    return register_at(base, base[-1].as.lua_closure->frame_bytes);
}

// For a top frame that is returning: the end of its results, or of its locals if those reach higher.
ALWAYS_INLINE Value *frame_locals_end(const lua_State *L) {
    Value *end = L->base[-1].tag == TAG_LUA_CLOSURE ? L->base + instruction_c(*L->pc) : L->top;
    return end > L->top ? end : L->top;
}

// Copies the vararg function in `slot` and its parameters to `top`, the end of its arguments. Returns the new base.
ALWAYS_INLINE Value *frame_skip_varargs(Value *slot, Value *top) {
    top->as = slot->as;
    top->link = link_special(LINK_VARARG, top - slot) | TAG_LUA_CLOSURE;
    for (uint32_t index = 1, count = slot->as.lua_closure->prototype->parameter_count; index <= count; index++) {
        value_copy(&top[index], &slot[index]);
        value_set_nil(&slot[index]);
    }
    return top + 1;
}

// The extra arguments of the vararg function at `base`, which end at its function slot.
ALWAYS_INLINE int32_t frame_vararg_count(const Value *base) {
    return (int32_t)link_distance(base[-1].link) - 1 - base[-1].as.lua_closure->prototype->parameter_count;
}

#endif
