// Follows a step until it arrives. See debugger_state.h.
#include "base/grow.h"
#include "vm/bytecode/marks.h"
#include "vm/debugger/debugger_state.h"
#include "vm/execute/protect.h"
#include "vm/object/requests.h"

static uint32_t height_of(const lua_State *L, const Frame *frame) {
    return (uint32_t)(frame_origin(frame->base) - L->stack);
}

static bool is_return(Instruction word) {
    return instruction_opcode(word) >= OP_RETURN_NONE && instruction_opcode(word) <= OP_RETURN_OPEN;
}

// ---- Waiting ----

bool steps_wait_at(const StepState *step, const Prototype *prototype, uint32_t offset) {
    for (uint32_t index = 0; step->waits_in == prototype && index < step->wait_count; index++) {
        if (step->waits[index] == offset) return true;
    }
    return false;
}

void steps_stop_waiting(Debugger *debugger) {
    StepState *step = &debugger->step;
    if (step->waits_in == NULL) return;
    while (step->wait_count > 0)
        marks_change(debugger->vm, step->waits_in, step->waits[--step->wait_count], MARK_BREAKPOINT, false);
    step->waits_in = NULL;
    vm_request(debugger->vm, REQUEST_STEP);
}

static bool wait_at(Debugger *debugger, uint32_t offset) {
    StepState *step = &debugger->step;
    if (offset >= step->waits_in->code_length || marks_have(step->waits_in, offset, MARK_BREAKPOINT)) return true;
    uint32_t *waits = grow_array(step->waits, step->wait_count, &step->wait_capacity, sizeof *waits);
    if (waits == NULL) return false;
    step->waits = waits;
    if (!marks_change(debugger->vm, step->waits_in, offset, MARK_BREAKPOINT, true)) return false;
    waits[step->wait_count++] = offset;
    return true;
}

static bool wait_at_exits(Debugger *debugger, const Prototype *prototype) {
    for (uint32_t offset = 0; offset < prototype->code_length; offset += instruction_length(prototype->code[offset])) {
        Instruction word = prototype->code[offset];
        if ((is_return(word) || instruction_is_tail_call(word)) && !wait_at(debugger, offset)) return false;
    }
    return true;
}

// The frame's instruction may be yet to run, since a hook or a finalizer comes before it.
static bool wait_at_next(Debugger *debugger, const Frame *frame) {
    uint32_t offset = frame_offset(frame);
    int64_t distance = 0;
    return wait_at(debugger, offset) && wait_at(debugger, offset + instruction_length(*frame->pc)) &&
           (!instruction_find_jump(frame->pc, &distance) || wait_at(debugger, (uint32_t)(offset + distance)));
}

// Without the memory for this, the step is only slower.
static void wait_for(Debugger *debugger, const Frame *frame) {
    StepState *step = &debugger->step;
    if (step->is_unwinding || is_return(*frame->pc)) return;
    step->waits_in = frame_prototype(frame);
    if (step->goal == GOAL_EXIT ? wait_at_exits(debugger, step->waits_in) : wait_at_next(debugger, frame)) {
        vm_withdraw_request(debugger->vm, REQUEST_STEP);
    } else {
        steps_stop_waiting(debugger);
    }
}

void steps_note_unwinding(Debugger *debugger, const lua_State *L, uint32_t height) {
    StepState *step = &debugger->step;
    if (step->thread != L || step->height < height) return;
    step->is_unwinding = true;
    steps_stop_waiting(debugger);
}

// ---- Following the frame ----

static void note_position(StepState *step, const Frame *frame) {
    step->function_id = frame_prototype(frame)->id;
    step->offset = frame_offset(frame);
    step->line = observe_find_shown_line(frame_prototype(frame), step->offset);
    step->is_at_tail_call = instruction_is_tail_call(*frame->pc);
}

static bool is_at_new_line(const StepState *step, const Frame *frame) {
    const Prototype *prototype = frame_prototype(frame);
    return prototype->id != step->function_id || frame_offset(frame) <= step->offset ||
           observe_find_shown_line(prototype, frame_offset(frame)) != step->line;
}

static void follow_caller(StepState *step, Frame frame) {
    step->goal = GOAL_EXIT;
    while (frame_step_out(&frame)) {
        if (!frame_is_lua(&frame)) continue;
        step->goal = GOAL_RETURN;
        step->height = height_of(step->thread, &frame);
        return;
    }
}

// Returns false if the step's frame has ended.
static bool find_frame(const StepState *step, Frame *out) {
    if (step->thread->status > LUA_YIELD) return false;
    *out = frame_top(step->thread);
    while (height_of(step->thread, out) > step->height && frame_step_out(out)) continue;
    return height_of(step->thread, out) == step->height && frame_is_lua(out);
}

static bool arrives_elsewhere(Debugger *debugger, const lua_State *L) {
    StepState *step = &debugger->step;
    if (step->waits_in != NULL) return false;
    // Stepping into a line does not lead to the finalizers and hooks that happen to run meanwhile.
    if (step->goal == GOAL_ANY_LINE) return step->began_in_hook || !L->is_in_hook;
    Frame frame;
    if (!find_frame(step, &frame)) return true;
    wait_for(debugger, &frame);
    return false;
}

static bool arrives_in_frame(Debugger *debugger, const Frame *frame) {
    StepState *step = &debugger->step;
    steps_stop_waiting(debugger);
    if (step->goal == GOAL_RETURN || step->is_unwinding) return true;
    if (step->goal == GOAL_EXIT) {
        if (is_return(*frame->pc)) {
            step->goal = GOAL_ANYWHERE;
        } else if (!instruction_is_tail_call(*frame->pc)) {
            wait_for(debugger, frame);
        }
        return false;
    }
    if (step->goal == GOAL_OWN_LINE && step->is_at_tail_call && frame_offset(frame) == 0) {
        follow_caller(step, *frame);
        return step->goal == GOAL_EXIT && arrives_in_frame(debugger, frame);
    }
    if (is_at_new_line(step, frame)) return true;
    note_position(step, frame);
    return false;
}

bool steps_have_arrived(Debugger *debugger, lua_State *L) {
    StepState *step = &debugger->step;
    if (step->goal == GOAL_NONE || step->goal == GOAL_ANYWHERE) return step->goal == GOAL_ANYWHERE;
    Frame frame = frame_top(L);
    uint32_t height = height_of(L, &frame);
    if (L != step->thread || height > step->height) return arrives_elsewhere(debugger, L);
    return height < step->height || arrives_in_frame(debugger, &frame);
}

// ---- Beginning ----

static void hold_thread(lua_State *L, void *context) {
    Debugger *debugger = context;
    value_set_object(L->top++, &thread_of(debugger->step.thread)->header);
    lua_rawsetp(L, LUA_REGISTRYINDEX, debugger);
    debugger->holds_thread = true;
}

static void end_step(Debugger *debugger, lua_State *L) {
    StepState *step = &debugger->step;
    steps_stop_waiting(debugger);
    *step = (StepState){.waits = step->waits, .wait_capacity = step->wait_capacity};
    if (!debugger->holds_thread) return;
    debugger->holds_thread = false;
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, debugger);
}

// Returns false if there is no Lua frame, or no memory.
static bool begin_in_frame(Debugger *debugger, lua_State *L, DebugStep kind) {
    StepState *step = &debugger->step;
    FrameWalk walk = observe_walk_frames(L);
    ObservedFrame top = {0};
    while (top.prototype == NULL) {
        if (!observe_next_frame(&walk, &top)) return false;
    }
    Frame frame = {.base = top.position.base, .pc = top.prototype->code + top.offset};
    step->goal = kind == DEBUG_STEP_INTO ? GOAL_ANY_LINE : GOAL_OWN_LINE;
    step->thread = top.position.thread;
    step->height = height_of(step->thread, &frame);
    step->began_in_hook = debugger->is_stopped_in_hook;
    note_position(step, &frame);
    if (kind == DEBUG_STEP_OUT) follow_caller(step, frame);
    if (step->goal == GOAL_EXIT && is_return(*frame.pc)) return false;
    if (protect_run(L, hold_thread, debugger, (uint32_t)(L->top - L->stack), 0) == LUA_OK) return true;
    L->top--;
    return false;
}

void observe_step(Debugger *debugger, lua_State *L, DebugStep step) {
    end_step(debugger, L);
    if (step == DEBUG_STEP_NONE) {
        vm_withdraw_request(debugger->vm, REQUEST_STEP);
    } else {
        if (step == DEBUG_STEP_ANYWHERE || !begin_in_frame(debugger, L, step)) {
            debugger->step.goal = GOAL_ANYWHERE;
            debugger->step.thread = NULL;
        }
        vm_request(debugger->vm, REQUEST_STEP);
    }
    stops_update_error_callback(debugger);
}
