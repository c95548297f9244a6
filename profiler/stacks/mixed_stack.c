// Merges a C stack and a Lua stack. See mixed_stack.h.
#include "profiler/stacks/mixed_stack.h"

#include "profiler/stacks/machine_names.h"

#include <stdlib.h>
#include <string.h>

enum { NEAR_BYTES = 128 << 10 };

void address_stack_read(FrameTable *table, const MachineStack *machine, AddressStack *out) {
    out->count = machine->count;
    for (uint32_t index = 0; index < machine->count; index++) {
        const MachineFrame *frame = &machine->frames[index];
        out->frames[index] = machine_names_add_address(table, frame->address);
        out->marks[index] =
            (int32_t)stack_position_of(frame->stack_pointer) | (frame->calls_own ? ADDRESS_CALLS_TYCHO : 0);
    }
    if (!machine->is_cut) return;
    out->frames[out->count] = FRAME_TRUNCATED;
    out->marks[out->count++] = (int32_t)stack_position_of(machine->cut_stack_pointer);
}

// The result is gathered leaf first, and turned round at the end.
typedef struct Merge {
    const LuaStack *lua;
    const AddressStack *machine;
    uint32_t lua_left;     // the frames below this index have not been added
    uint32_t next_machine; // nor have those from this one on
    bool lacks_collector;
    FrameId *frames;
    int32_t *lines;
    uint32_t count;
} Merge;

static void add(Merge *merge, FrameId frame, int32_t line) {
    if (frame == FRAME_TRUNCATED && merge->count > 0 && merge->frames[merge->count - 1] == frame) return;
    merge->lines[merge->count] = line;
    merge->frames[merge->count++] = frame;
}

static void add_collector(Merge *merge) {
    if (merge->lacks_collector) add(merge, FRAME_COLLECTOR, 0);
    merge->lacks_collector = false;
}

// Adds the machine frames up to `machine_end`, and then their Lua callers from `lua_start`.
static void add_call(Merge *merge, uint32_t machine_end, uint32_t lua_start) {
    const AddressStack *machine = merge->machine;
    bool has_named_callee = machine_end > merge->next_machine && machine->frames[machine_end - 1] != FRAME_TRUNCATED;
    for (uint32_t first = merge->next_machine; merge->next_machine < machine_end; merge->next_machine++) {
        // What Tycho has called must not pass for a call that the host made.
        bool calls_tycho = machine->marks[merge->next_machine] & ADDRESS_CALLS_TYCHO;
        if (calls_tycho && !merge->lacks_collector && merge->next_machine > first) add(merge, FRAME_LUA_API, 0);
        if (calls_tycho) add_collector(merge);
        add(merge, machine->frames[merge->next_machine], 0);
    }
    add_collector(merge);
    // A C function that Lua has no name for is shown by its machine frame alone.
    const LuaStack *lua = merge->lua;
    if (has_named_callee && merge->lua_left > lua_start &&
        frame_table_is_nameless_native(lua->table, lua->frames[merge->lua_left - 1]))
        merge->lua_left--;
    for (; merge->lua_left > lua_start; merge->lua_left--)
        add(merge, lua->frames[merge->lua_left - 1], lua->lines[merge->lua_left - 1]);
}

// Finds the first machine frame outside the call that began at `position`. Returns false if that call is on another C
// stack, as when its C function has switched to a fiber.
static bool find_caller(const Merge *merge, StackPosition position, uint32_t *out) {
    const AddressStack *machine = merge->machine;
    uint32_t index = merge->next_machine;
    while (index < machine->count && stack_position_is_inside((StackPosition)machine->marks[index], position)) index++;
    *out = index;
    if (index == machine->count) return index > 0 && machine->frames[index - 1] == FRAME_TRUNCATED;
    // Of calls with only Tycho's frames between them, the outermost is near its caller, and the rest do not matter.
    bool is_near = stack_position_distance_bytes(position, (StackPosition)machine->marks[index]) < NEAR_BYTES;
    return (is_near && (machine->marks[index] & ADDRESS_CALLS_TYCHO)) || machine->frames[index] == FRAME_TRUNCATED;
}

uint32_t mixed_stack_merge(const LuaStack *lua, const AddressStack *machine, FrameId *frames, int32_t *lines) {
    Merge merge = {lua, machine, lua->count, 0, lua->is_collecting, frames, lines, 0};
    bool follows_gap = false;
    for (uint32_t index = lua->count, caller; index-- > 0;) {
        if (lua->positions[index] == NO_STACK_POSITION || !find_caller(&merge, lua->positions[index], &caller))
            continue;
        // These belong to Lua frames that were left out, or cannot be told from those that do.
        if (follows_gap) merge.next_machine = caller;
        add_call(&merge, caller, index);
        follows_gap = lua->frames[index] == FRAME_TRUNCATED;
    }
    bool is_cut = machine->count > 0 && machine->frames[machine->count - 1] == FRAME_TRUNCATED;
    // The calls wait on another C stack, and the thread has left them for this one.
    if (merge.lua_left == lua->count && !is_cut) merge.lua_left = 0;
    bool lacks_callers = merge.lua_left > 0 || is_cut;
    add_call(&merge, machine->count, 0);
    if (lacks_callers) add(&merge, FRAME_TRUNCATED, 0);
    stack_reverse(frames, lines, merge.count);
    return merge.count;
}

// Copies a stack, cutting it as the request says.
static uint32_t copy_cut(const FrameId *from_frames, const int32_t *from_lines, uint32_t count, StackRequest request,
                         FrameId *frames, int32_t *lines) {
    uint32_t cut_at = request.keeps_leaf_only ? 0 : stack_root_frame_count(request.max_depth), written = 0;
    for (uint32_t index = 0; index < count; index++) {
        if (count > request.max_depth && index == cut_at) {
            index += count - request.max_depth;
            if (lines != NULL) lines[written] = 0;
            if (!request.keeps_leaf_only) frames[written++] = FRAME_TRUNCATED;
        }
        if (lines != NULL) lines[written] = from_lines[index];
        frames[written++] = from_frames[index];
    }
    return written;
}

// Not on the C stack, which may be a small one of a fiber's.
typedef struct Scratch {
    AddressStack machine;
    uint32_t words[];
} Scratch;

uint32_t mixed_stack_capture(CodeMap *code_map, lua_State *L, const MachineStack *machine, StackRequest request,
                             FrameId *frames, int32_t *lines) {
    size_t lua_room = request.max_depth + 1, merged_room = lua_room + MAX_MERGED_FRAMES;
    Scratch *scratch = malloc(sizeof *scratch + 2 * (lua_room + merged_room) * sizeof *scratch->words);
    if (scratch == NULL) return copy_cut(&(FrameId){FRAME_DROPPED}, &(int32_t){0}, 1, request, frames, lines);
    StackPosition *positions = scratch->words;
    FrameId *merged_frames = positions + lua_room;
    int32_t *merged_lines = (int32_t *)(merged_frames + merged_room), *lua_lines = merged_lines + merged_room;

    LuaStack lua = {code_map_frames(code_map),
                    stack_capture_with_positions(code_map, L, request, frames, lua_lines, positions),
                    frames,
                    lua_lines,
                    positions,
                    false};
    address_stack_read(code_map_frames(code_map), machine, &scratch->machine);
    uint32_t count = mixed_stack_merge(&lua, &scratch->machine, merged_frames, merged_lines);
    count = copy_cut(merged_frames, merged_lines, count, request, frames, lines);
    free(scratch);
    return count;
}

uint32_t mixed_stack_without_lua(FrameTable *table, const MachineStack *machine, uint32_t max_depth, FrameId *frames) {
    FrameId all[MAX_ADDRESS_FRAMES] = {0};
    uint32_t count = 0;
    if (machine->is_cut) all[count++] = FRAME_TRUNCATED;
    for (uint32_t index = machine->count; index-- > 0;)
        all[count++] = machine_names_add_address(table, machine->frames[index].address);
    return copy_cut(all, NULL, count, (StackRequest){.max_depth = max_depth}, frames, NULL);
}
