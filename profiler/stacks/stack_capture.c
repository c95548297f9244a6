// Reads the present stack as frame ids. See stack_capture.h.
#include "profiler/stacks/stack_capture.h"

#include "vm/observe/outside_frames.h"
#include "vm/observe/samples.h"

// The stack is gathered leaf first, and turned round at the end.
typedef struct Capture {
    CodeMap *code_map;
    FrameId *frames;
    int32_t *lines;
    StackPosition *positions;
    uint32_t count;
} Capture;

static void capture_add(Capture *capture, FrameId frame, int32_t line, StackPosition position) {
    if (capture->positions != NULL) capture->positions[capture->count] = position;
    if (capture->lines != NULL) capture->lines[capture->count] = line;
    capture->frames[capture->count++] = frame;
}

static void capture_read(Capture *capture, FrameWalk *walk, uint32_t count) {
    ObservedFrame frame;
    for (; count > 0 && observe_next_frame(walk, &frame); count--) {
        // Finding and compiling a module then count for its `require`, which has its name.
        if (frame.native != NULL && observe_is_part_of_require(&frame)) continue;
        bool has_line = capture->lines != NULL && frame.prototype != NULL;
        capture_add(capture, code_map_find_frame(capture->code_map, &frame),
                    has_line ? observe_find_line(frame.prototype, frame.offset) : 0,
                    capture->positions != NULL ? observe_find_c_caller(&frame.position) : NO_STACK_POSITION);
    }
}

static void reverse_words(uint32_t *words, uint32_t count) {
    for (uint32_t low = 0; words != NULL && low < count / 2; low++) {
        uint32_t word = words[low];
        words[low] = words[count - 1 - low];
        words[count - 1 - low] = word;
    }
}

void stack_reverse(FrameId *frames, int32_t *lines, uint32_t count) {
    reverse_words(frames, count);
    reverse_words((uint32_t *)lines, count);
}

static void capture_reverse(const Capture *capture) {
    stack_reverse(capture->frames, capture->lines, capture->count);
    reverse_words(capture->positions, capture->count);
}

static StackPosition find_next_c_caller(const Capture *capture, FrameWalk walk) {
    for (; capture->positions != NULL && walk.thread != NULL; observe_skip_frames(&walk, 1)) {
        StackPosition position = observe_find_c_caller(&walk);
        if (position != NO_STACK_POSITION) return position;
    }
    return NO_STACK_POSITION;
}

// Moves `walk` to the last `count` frames, going over each frame about once. Returns whether it passed any.
static bool skip_to_root_end(FrameWalk *walk, uint32_t count) {
    FrameWalk ahead = *walk;
    observe_skip_frames(&ahead, count);
    if (ahead.thread == NULL) return false;
    for (;;) {
        FrameWalk mark = ahead;
        size_t passed = observe_skip_frames(&ahead, count);
        if (ahead.thread == NULL) {
            observe_skip_frames(walk, passed);
            return true;
        }
        *walk = mark;
    }
}

// Adds the outermost `count` frames. An unnamed C function at the root belongs to the host and is left out, so this
// looks at one frame more than it needs.
static void capture_root_end(Capture *capture, FrameWalk walk, uint32_t count) {
    StackPosition next_c_caller = find_next_c_caller(capture, walk);
    bool is_truncated = skip_to_root_end(&walk, count + 1);
    FrameWalk end = walk, last = walk;
    size_t left = observe_skip_frames(&end, count + 1);
    observe_skip_frames(&last, left - 1);
    ObservedFrame root;
    observe_next_frame(&last, &root);
    if (code_map_find_frame(capture->code_map, &root) == FRAME_UNNAMED_NATIVE) {
        left--;
    } else if (left > count) {
        left -= observe_skip_frames(&walk, 1);
        is_truncated = true;
    }
    if (is_truncated) capture_add(capture, FRAME_TRUNCATED, 0, next_c_caller);
    capture_read(capture, &walk, (uint32_t)left);
}

uint32_t stack_capture(CodeMap *code_map, lua_State *L, StackRequest request, FrameId *frames, int32_t *lines) {
    return stack_capture_with_positions(code_map, L, request, frames, lines, NULL);
}

uint32_t stack_capture_with_positions(CodeMap *code_map, lua_State *L, StackRequest request, FrameId *frames,
                                      int32_t *lines, StackPosition *positions) {
    Capture capture = {code_map, frames, lines, positions, 0};
    FrameWalk walk = observe_walk_frames(L);
    observe_skip_frames(&walk, request.skip);
    uint32_t root_frame_count = request.keeps_leaf_only ? 0 : stack_root_frame_count(request.max_depth);
    capture_read(&capture, &walk, request.max_depth - root_frame_count);
    if (walk.thread == NULL) {
        if (capture.count > 0 && frames[capture.count - 1] == FRAME_UNNAMED_NATIVE) capture.count--;
    } else if (!request.keeps_leaf_only) {
        capture_root_end(&capture, walk, root_frame_count);
    } else if (positions != NULL && capture.count > 0 && positions[capture.count - 1] == NO_STACK_POSITION) {
        positions[capture.count - 1] = find_next_c_caller(&capture, walk);
    }
    capture_reverse(&capture);
    return capture.count;
}

typedef struct OutsideCapture {
    Capture capture;
    FrameTable *frame_table;
    uint32_t max_depth;
    const lua_State *coroutine;
} OutsideCapture;

static bool add_outside_frame(void *context, const OutsideFrame *frame) {
    OutsideCapture *outside = context;
    Capture *capture = &outside->capture;
    if (capture->count == outside->max_depth) return false;
    if (capture->count == 0) outside->coroutine = frame->thread;
    FrameId id = frame->native != NULL
                     ? code_map_find_function_from_outside(capture->code_map, frame->native, frame->name)
                     : frame_table_add_lua(outside->frame_table, &frame->function);
    capture_add(capture, id, frame->line, frame->c_caller);
    return true;
}

uint32_t stack_capture_from_outside(CodeMap *code_map, uint32_t max_depth, FrameId *frames, int32_t *lines,
                                    StackPosition *positions, const lua_State **out_coroutine) {
    OutsideCapture outside = {{code_map, frames, lines, positions, 0}, code_map_frames(code_map), max_depth, NULL};
    Capture *capture = &outside.capture;
    Observation *observation = code_map_observation(code_map);
    if (observe_walk_from_outside(observation, add_outside_frame, &outside)) {
        if (capture->count > 0 && frames[capture->count - 1] == FRAME_UNNAMED_NATIVE) capture->count--;
    } else {
        lua_CFunction entered = observe_entered_function(observation);
        if (capture->count == 0 && entered != NULL) {
            NameBuffer buffer;
            NativeName name = observe_name_address(entered, &buffer);
            capture_add(capture, code_map_find_function_from_outside(code_map, entered, name), 0, NO_STACK_POSITION);
        }
        if (capture->count > 0) capture_add(capture, FRAME_TRUNCATED, 0, NO_STACK_POSITION);
    }
    capture_reverse(capture);
    *out_coroutine = outside.coroutine;
    return capture->count;
}
