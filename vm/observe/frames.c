// The frame iterator. See frames.h.
//
// Invariant: a walk rests on a frame that it will report, or is past the root.
#include "vm/observe/frames.h"

#include "lauxlib.h"
#include "vm/bytecode/names.h"
#include "vm/bytecode/opcodes.h"
#include "vm/object/builtin.h"
#include "vm/object/frame.h"
#include "vm/stdlib/made_functions.h"

#include <stdio.h>
#include <string.h>

ALWAYS_INLINE Frame frame_at(const FrameWalk *walk) {
    return (Frame){.base = walk->base, .pc = walk->pc};
}

ALWAYS_INLINE FrameWalk walk_from_top(lua_State *thread) {
    return thread != NULL ? (FrameWalk){thread, thread->base, thread->pc} : (FrameWalk){0};
}

ALWAYS_INLINE void step_out(FrameWalk *walk) {
    Frame frame = frame_at(walk);
    *walk =
        frame_step_out(&frame) ? (FrameWalk){walk->thread, frame.base, frame.pc} : walk_from_top(walk->thread->resumer);
}

ALWAYS_INLINE void pass_hidden_frames(FrameWalk *walk) {
    while (walk->thread != NULL && walk->base[-1].tag == TAG_INTERNAL) step_out(walk);
}

FrameWalk observe_walk_frames(lua_State *L) {
    FrameWalk walk = walk_from_top(L);
    pass_hidden_frames(&walk);
    return walk;
}

bool observe_next_frame(FrameWalk *walk, ObservedFrame *out) {
    if (walk->thread == NULL) return false;
    Frame frame = frame_at(walk);
    if (frame_is_lua(&frame)) {
        const Prototype *prototype = frame_prototype(&frame);
        // A frame that has just been made may still have its caller's pc.
        uintptr_t offset = ((uintptr_t)frame.pc - (uintptr_t)prototype->code) / sizeof(Instruction);
        *out = (ObservedFrame){prototype, prototype->id, offset < prototype->code_length ? offset : 0, NULL, *walk};
    } else {
        *out = (ObservedFrame){.native = value_c_function(frame_function(&frame)), .position = *walk};
    }
    step_out(walk);
    pass_hidden_frames(walk);
    return true;
}

size_t observe_skip_frames(FrameWalk *walk, size_t count) {
    FrameWalk position = *walk;
    size_t passed = 0;
    for (; passed < count && position.thread != NULL; passed++) {
        step_out(&position);
        pass_hidden_frames(&position);
    }
    *walk = position;
    return passed;
}

const char *observe_find_made_name(lua_CFunction function) {
    static const luaL_Reg names[] = {
        {"ipairs iterator", base_ipairs_step},
        {"coroutine.wrap function", coroutine_call_wrapped},
        {"FILE*:lines iterator", io_lines_step},
        {"io.lines iterator", io_lines_step_or_close},
        {"string.gmatch iterator", string_library_gmatch_step},
        {"utf8.codes iterator", utf8_library_step_strict},
        {"utf8.codes iterator", utf8_library_step_lax},
    };
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (names[index].func == function) return names[index].name;
    }
    return NULL;
}

static bool is_informative(ValueName name) {
    return name.kind != NULL && name.name[0] != '\0' && strcmp(name.name, "?") != 0;
}

// Every loop calls its function "for iterator", which would merge them all.
static const char *name_loop_function(const ObservedFrame *frame, const Frame *loop, CallName *buffer) {
    if (observe_find_made_name(frame->native) != NULL) return NULL;
    ValueName source = name_iterator(frame_prototype(loop), frame_offset(loop));
    snprintf(buffer->text, sizeof buffer->text, "%.60s iterator", is_informative(source) ? source.name : "for");
    return buffer->text;
}

const char *observe_find_call_name(const ObservedFrame *frame, CallName *buffer) {
    Frame caller = frame_at(&frame->position);
    Link link = frame_origin(caller.base)->link;
    LinkKind kind = link_kind(link);
    if ((kind != LINK_INSTRUCTION && kind != LINK_METAMETHOD) || (link & LINK_IS_TAIL)) return NULL;
    if (!frame_step_out(&caller) || !frame_is_lua(&caller)) return NULL;
    if (instruction_opcode(*caller.pc) == OP_ITERATE_CALL) return name_loop_function(frame, &caller, buffer);
    ValueName callee = name_callee(frame_prototype(&caller), frame_offset(&caller));
    // Error messages leave out the underscores, which are there before the name.
    if (callee.kind != NULL && strcmp(callee.kind, "metamethod") == 0) return callee.name - strlen("__");
    return is_informative(callee) ? callee.name : NULL;
}
