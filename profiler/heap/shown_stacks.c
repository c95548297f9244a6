// See shown_stacks.h.
#include "profiler/heap/shown_stacks.h"

#include "profiler/heap/malloc_tap.h"
#include "profiler/stacks/machine_names.h"

#include <stdlib.h>

enum { MEMORY_KIND_COUNT = TYCHO_MEMORY_EXTERNAL + 1 };

typedef struct Translator {
    const HeapRecording *recording;
    FrameTable *frames;
    StackTable *table;
    bool is_out_of_memory;
    StackId *known[MEMORY_KIND_COUNT]; // by recorded stack: the shown one plus 1, or 0
    StackId *path;                     // scratch
} Translator;

static StackId extend(Translator *translator, StackId caller, FrameId frame, int32_t line) {
    if (caller == STACK_DROPPED || frame == FRAME_DROPPED) return STACK_DROPPED;
    StackId id = stack_table_extend(translator->table, (StackEntry){caller, frame, line});
    translator->is_out_of_memory |= id == STACK_DROPPED;
    return id;
}

static StackEntry read_entry(FrameTable *frames, const HeapLedger *ledger, StackId id) {
    StackEntry entry = stack_table_get(ledger->stacks, id);
    CodeAddress address;
    if (!malloc_tap_read_address(entry, &address)) return entry;
    return (StackEntry){entry.caller, machine_names_add_address(frames, address), 0};
}

// A recording that has become native is still shown without its C frames to those who did not ask for them.
static StackId add_entry(Translator *translator, StackId caller, StackEntry entry) {
    if (frame_table_get(translator->frames, entry.frame)->kind != TYCHO_FRAME_MACHINE)
        return extend(translator, caller, entry.frame, entry.line);
    if (!translator->recording->options.is_native) return caller;
    const NamedFrame *named = NULL;
    uint32_t count = machine_names_expand(translator->frames, entry.frame, &named);
    if (count == 0) return extend(translator, caller, entry.frame, entry.line);
    if (caller != STACK_DROPPED) {
        StackEntry last = stack_table_get(translator->table, caller);
        if (machine_names_repeat(translator->frames, last.frame, named[0].frame)) caller = last.caller;
    }
    for (uint32_t index = 0; index < count; index++)
        caller = extend(translator, caller, named[index].frame, named[index].line);
    return caller;
}

static StackId find_root(Translator *translator, TychoMemoryKind memory) {
    static const FrameId roots[MEMORY_KIND_COUNT] = {[TYCHO_MEMORY_LUA] = FRAME_LUA_HEAP,
                                                     [TYCHO_MEMORY_NATIVE] = FRAME_NATIVE_HEAP,
                                                     [TYCHO_MEMORY_EXTERNAL] = FRAME_EXTERNAL_MEMORY};
    if (memory == TYCHO_MEMORY_LUA && !translator->recording->options.is_native) return STACK_EMPTY;
    return extend(translator, STACK_EMPTY, roots[memory], 0);
}

static StackId translate(Translator *translator, int which, const HeapSite *site) {
    const HeapLedger *ledger = heap_ledger_of(translator->recording, which);
    TychoMemoryKind memory = heap_memory_of(which, site);
    StackId **known = &translator->known[memory];
    if (*known == NULL) *known = calloc(stack_table_count_entries(ledger->stacks), sizeof **known);
    if (*known == NULL) {
        translator->is_out_of_memory = true;
        return STACK_DROPPED;
    }
    uint32_t length = 0;
    StackId id = site->stack;
    for (; id != STACK_EMPTY && (*known)[id] == 0; id = stack_table_get(ledger->stacks, id).caller)
        translator->path[length++] = id;
    StackId shown = id != STACK_EMPTY ? (*known)[id] - 1 : find_root(translator, memory);
    while (length > 0) {
        id = translator->path[--length];
        shown = add_entry(translator, shown, read_entry(translator->frames, ledger, id));
        (*known)[id] = shown + 1;
    }
    return shown != STACK_EMPTY ? shown : extend(translator, shown, FRAME_PROGRAM, 0);
}

static void translate_sites(Translator *translator, ShownStacks *shown) {
    const HeapLedger *lua = &translator->recording->lua, *native = &translator->recording->native.ledger;
    uint32_t next[LEDGER_COUNT] = {0};
    while (next[LUA_LEDGER] < lua->site_count || next[NATIVE_LEDGER] < native->site_count) {
        bool is_lua = next[NATIVE_LEDGER] == native->site_count ||
                      (next[LUA_LEDGER] < lua->site_count &&
                       lua->sites[next[LUA_LEDGER]].order <= native->sites[next[NATIVE_LEDGER]].order);
        int which = is_lua ? LUA_LEDGER : NATIVE_LEDGER;
        const HeapSite *site = &(is_lua ? lua : native)->sites[next[which]];
        shown->by_site[which][next[which]++] =
            site->allocations > 0 ? translate(translator, which, site) : STACK_DROPPED;
    }
}

static void name_addresses(const HeapLedger *ledger, FrameTable *frames) {
    for (uint32_t number = 0; number < ledger->site_count; number++) {
        if (ledger->sites[number].allocations == 0) continue;
        for (StackId id = ledger->sites[number].stack; id != STACK_EMPTY;) id = read_entry(frames, ledger, id).caller;
    }
    machine_names_update(frames);
}

bool shown_stacks_make(const HeapRecording *recording, FrameTable *frames, ShownStacks *out) {
    const HeapLedger *native = &recording->native.ledger;
    if (recording->options.is_native) name_addresses(native, frames);
    size_t longest = stack_table_count_entries(recording->lua.stacks);
    if (native->stacks != NULL) longest += stack_table_count_entries(native->stacks);

    *out = (ShownStacks){.table = stack_table_create(UINT32_MAX)};
    out->by_site[LUA_LEDGER] = calloc(recording->lua.site_count, sizeof(StackId));
    out->by_site[NATIVE_LEDGER] = calloc((size_t)native->site_count + 1, sizeof(StackId));
    Translator translator = {
        .recording = recording, .frames = frames, .table = out->table, .path = calloc(longest, sizeof(StackId))};
    bool has_memory = out->table != NULL && out->by_site[LUA_LEDGER] != NULL && out->by_site[NATIVE_LEDGER] != NULL &&
                      translator.path != NULL;
    if (has_memory) translate_sites(&translator, out);
    free(translator.path);
    for (int memory = 0; memory < MEMORY_KIND_COUNT; memory++) free(translator.known[memory]);
    return has_memory && !translator.is_out_of_memory;
}

void shown_stacks_release(ShownStacks *shown) {
    stack_table_destroy(shown->table);
    for (int ledger = 0; ledger < LEDGER_COUNT; ledger++) free(shown->by_site[ledger]);
}
