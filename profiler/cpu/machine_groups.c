// C stacks that wait for a Lua stack. See machine_groups.h.
#include "profiler/cpu/machine_groups.h"

#include "base/grow.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STACK_ENTRIES = 1 << 22, MAX_ENTRIES_TO_REUSE = 1024 };

MachineGroups *machine_groups_create(void) {
    MachineGroups *groups = malloc(sizeof *groups);
    if (groups != NULL) memset(groups, 0, offsetof(MachineGroups, addresses));
    return groups;
}

void machine_groups_destroy(MachineGroups *groups) {
    if (groups == NULL) return;
    stack_table_destroy(groups->stacks);
    address_map_clear(&groups->indexes);
    free(groups->groups);
    free(groups);
}

// Clearing a table takes as long as the table is large.
void machine_groups_clear(MachineGroups *groups) {
    groups->count = 0;
    address_map_clear(&groups->indexes);
    if (groups->stacks == NULL) return;
    if (stack_table_count_entries(groups->stacks) <= MAX_ENTRIES_TO_REUSE) {
        stack_table_clear(groups->stacks);
    } else {
        stack_table_destroy(groups->stacks);
        groups->stacks = NULL;
    }
}

// The table shares the outer frames, which differ least.
static StackId add_stack(MachineGroups *groups, FrameTable *frames, const MachineStack *stack) {
    if (groups->stacks == NULL && (groups->stacks = stack_table_create(MAX_STACK_ENTRIES)) == NULL)
        return STACK_DROPPED;
    AddressStack *addresses = &groups->addresses;
    address_stack_read(frames, stack, addresses);
    stack_reverse(addresses->frames, addresses->marks, addresses->count);
    return stack_table_add(groups->stacks, addresses->frames, addresses->marks, addresses->count);
}

MachineGroup *machine_groups_find(MachineGroups *groups, FrameTable *frames, const MachineStack *stack, TickKind kind) {
    StackId id = add_stack(groups, frames, stack);
    if (id == STACK_DROPPED) return NULL;
    uintptr_t key = (uintptr_t)id * TICK_KIND_COUNT + kind + 1;
    const uint32_t *known = address_map_find(&groups->indexes, key);
    if (known != NULL) return &groups->groups[*known];
    MachineGroup *grown = grow_array(groups->groups, groups->count, &groups->capacity, sizeof *grown);
    if (grown == NULL) return NULL;
    groups->groups = grown;
    if (!address_map_put(&groups->indexes, key, groups->count)) return NULL;
    grown[groups->count] = (MachineGroup){.stack = id, .kind = kind};
    return &grown[groups->count++];
}

static uint32_t copy_without_machine_frames(MachineGroups *groups, const Record *lua) {
    uint32_t count = 0, lua_count = lua->header.frame_count;
    if (lua_count > 0 && lua->frames[0] != FRAME_TRUNCATED) {
        groups->frames[count] = FRAME_TRUNCATED;
        groups->lines[count++] = 0;
    }
    memcpy(groups->frames + count, lua->frames, lua_count * sizeof *lua->frames);
    memcpy(groups->lines + count, lua->lines, lua_count * sizeof *lua->lines);
    count += lua_count;
    groups->frames[count] = FRAME_COLLECTOR;
    groups->lines[count] = 0;
    return count + lua->header.is_collecting;
}

uint32_t machine_groups_merge(MachineGroups *groups, const FrameTable *frames, const MachineGroup *group,
                              const Record *lua) {
    const RecordHeader *header = &lua->header;
    if (group == NULL || (header->frame_count > 0 && !header->has_positions))
        return copy_without_machine_frames(groups, lua);
    AddressStack *addresses = &groups->addresses;
    addresses->count = 0;
    for (StackId id = group->stack; id != STACK_EMPTY; addresses->count++) {
        StackEntry entry = stack_table_get(groups->stacks, id);
        addresses->frames[addresses->count] = entry.frame;
        addresses->marks[addresses->count] = entry.line;
        id = entry.caller;
    }
    LuaStack stack = {frames, header->frame_count, lua->frames, lua->lines, lua->positions, header->is_collecting};
    return mixed_stack_merge(&stack, addresses, groups->frames, groups->lines);
}
