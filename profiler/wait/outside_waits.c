// See outside_waits.h.
#include "profiler/wait/outside_waits.h"

#include "base/address_map.h"
#include "base/clock.h"
#include "base/grow.h"
#include "vm/observe/outside_frames.h"
#include "vm/observe/waits.h"

typedef struct Reader {
    OutsideWaits *list;
    const Profiler *profiler;
    int64_t deadline_nanoseconds;
    bool has_memory;
    AddressMap known_stacks; // by their keys
    YieldStack stack;        // filled from the end of its arrays, since the leaf comes first
} Reader;

static bool add_frame(void *context, const OutsideFrame *frame) {
    Reader *reader = context;
    YieldStack *stack = &reader->stack;
    uint32_t index = WAIT_MAX_DEPTH - stack->count++;
    stack->lines[index] = index > 0 ? frame->line : 0;
    stack->frames[index] = index == 0              ? FRAME_TRUNCATED
                           : frame->native != NULL ? code_map_find_function_from_outside(reader->profiler->code_map,
                                                                                         frame->native, frame->name)
                                                   : frame_table_add_lua(reader->profiler->frames, &frame->function);
    return index > 0;
}

static StackId read_stack(Reader *reader, const lua_State *coroutine) {
    YieldStack *stack = &reader->stack;
    stack->count = 0;
    bool is_whole = observe_walk_coroutine_from_outside(reader->profiler->observation, coroutine, add_frame, reader);
    uint32_t first = WAIT_MAX_DEPTH + 1 - stack->count;
    if (!is_whole && first > 0) return STACK_DROPPED;
    return stack_table_add(reader->list->stacks, stack->frames + first, stack->lines + first, stack->count);
}

static bool add_coroutine(void *context, const lua_State *coroutine, uint32_t number, uint64_t key) {
    Reader *reader = context;
    OutsideWaits *list = reader->list;
    OutsideWait *waits = grow_array(list->waits, list->count, &list->capacity, sizeof *waits);
    reader->has_memory = waits != NULL;
    if (waits == NULL) return false;
    list->waits = waits;
    const uint32_t *known = address_map_find(&reader->known_stacks, key);
    StackId stack = known != NULL ? *known : read_stack(reader, coroutine);
    if (known == NULL) address_map_put(&reader->known_stacks, key, stack);
    waits[list->count++] = (OutsideWait){coroutine, number, stack};
    return clock_now_nanoseconds() < reader->deadline_nanoseconds;
}

bool outside_waits_read(OutsideWaits *list, const Profiler *profiler, int64_t deadline_nanoseconds) {
    list->stacks = stack_table_create(WAIT_STACK_TABLE_SIZE);
    Reader reader = {.list = list,
                     .profiler = profiler,
                     .deadline_nanoseconds = deadline_nanoseconds,
                     .has_memory = list->stacks != NULL};
    list->is_partial =
        !reader.has_memory || !observe_visit_waiting_from_outside(profiler->observation, add_coroutine, &reader);
    address_map_clear(&reader.known_stacks);
    return reader.has_memory;
}

void outside_waits_clear(OutsideWaits *list) {
    free(list->waits);
    stack_table_destroy(list->stacks);
    *list = (OutsideWaits){0};
}
