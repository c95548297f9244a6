// Names addresses. See machine_names.h.
#include "profiler/stacks/machine_names.h"

#include "base/address_map.h"
#include "base/grow.h"
#include "base/hash.h"
#include "base/thread.h"
#include "profiler/malloc/malloc_sampler.h"
#include "profiler/symbols/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INLINED_FRAMES = 32, READER_STACK_BYTES = 512 << 10 };

typedef struct Address {
    CodeAddress place;
    FrameId frame;
    uint32_t name_count;
    NamedFrame *names;
} Address;

// Under the frame table's lock.
struct MachineNames {
    Address *addresses;
    uint32_t count;
    uint32_t capacity;
    uint32_t named_count; // changed under `reader_lock` too
    AddressMap indexes;   // by place, and by frame
    bool uses_reader;     // under `reader_lock` instead
};

static Mutex reader_lock; // taken before a frame table's
static SymbolReader *reader;
static uint32_t reader_user_count;
static bool has_closed_reader;
static _Atomic uintptr_t reading_thread; // or 0
static _Atomic uintptr_t reading_frame;  // where on that thread's stack the reading began

static uintptr_t key_of_place(CodeAddress place) {
    return (uintptr_t)1 << 63 | (uintptr_t)place.library << 32 | place.offset;
}

// Copies the entry, since the array may move.
static bool find_address(FrameTable *table, uintptr_t key, Address *out) {
    frame_table_lock(table);
    MachineNames *names = *frame_table_machine_names(table);
    const uint32_t *index = names != NULL ? address_map_find(&names->indexes, key) : NULL;
    if (index != NULL) *out = names->addresses[*index];
    frame_table_unlock(table);
    return index != NULL;
}

static bool append_address(MachineNames *names, Address address) {
    if (address_map_find(&names->indexes, key_of_place(address.place)) != NULL) return true;
    Address *addresses = grow_array(names->addresses, names->count, &names->capacity, sizeof *addresses);
    if (addresses == NULL) return false;
    names->addresses = addresses;
    if (!address_map_put(&names->indexes, address.frame, names->count)) return false;
    addresses[names->count++] = address;
    return address_map_put(&names->indexes, key_of_place(address.place), names->count - 1);
}

static FrameId add_unnamed_frame(FrameTable *table, CodeAddress place) {
    const TychoLibrary *library = library_get(place.library);
    char name[128] = "(code in no file)";
    if (library != NULL) {
        const char *slash = strrchr(library->path, '/');
        snprintf(name, sizeof name, "%.100s+0x%" PRIx32, slash != NULL ? slash + 1 : library->path, place.offset);
    }
    TychoFrame frame = {
        .name = name, .url = library != NULL ? library->path : "", .library = library, .library_offset = place.offset};
    return frame_table_add_machine(table, frame, key_of_place(place));
}

FrameId machine_names_add_address(FrameTable *table, CodeAddress address) {
    if (address.library == 0) address.offset = 0;
    Address known;
    if (find_address(table, key_of_place(address), &known)) return known.frame;
    FrameId frame = add_unnamed_frame(table, address);
    if (frame == FRAME_DROPPED) return frame;
    frame_table_lock(table);
    MachineNames **names = frame_table_machine_names(table);
    if (*names == NULL) *names = calloc(1, sizeof **names);
    bool is_added = *names != NULL && append_address(*names, (Address){.place = address, .frame = frame});
    frame_table_unlock(table);
    return is_added ? frame : FRAME_DROPPED;
}

uint32_t machine_names_expand(FrameTable *table, FrameId frame, const NamedFrame **out) {
    Address address;
    if (frame_table_get(table, frame)->kind != TYCHO_FRAME_MACHINE || !find_address(table, frame, &address)) return 0;
    *out = address.names;
    return address.name_count;
}

bool machine_names_repeat(const FrameTable *table, FrameId caller, FrameId callee) {
    const TychoFrame *outer = frame_table_get(table, caller), *inner = frame_table_get(table, callee);
    return outer->kind == TYCHO_FRAME_NATIVE && inner->kind == TYCHO_FRAME_MACHINE &&
           strcmp(outer->name, inner->name) == 0;
}

// ---- Naming ----

typedef struct Naming {
    FrameTable *table;
    CodeAddress place;
    uint32_t count;
    NamedFrame names[MAX_INLINED_FRAMES];
} Naming;

// A function is one frame wherever it is inlined, and however many parts the compiler has made of it.
static bool add_symbol(void *context, const Symbol *symbol) {
    Naming *naming = context;
    const TychoLibrary *library = library_get(naming->place.library);
    TychoFrame frame = {.name = symbol->name,
                        .url = symbol->file != NULL ? symbol->file : library->path,
                        .line = symbol->file != NULL ? symbol->definition_line : 0,
                        .library = library,
                        .library_offset = symbol->function_offset};
    uint64_t identity = hash_fnv(naming->place.library, frame.url, strlen(frame.url)) >> 1;
    FrameId id = frame_table_add_machine(naming->table, frame, identity);
    if (id == FRAME_DROPPED) return false;
    naming->names[naming->count++] = (NamedFrame){id, symbol->file != NULL ? symbol->line : 0};
    return naming->count < MAX_INLINED_FRAMES;
}

static void name_address(FrameTable *table, Address *address) {
    Naming naming = {.table = table, .place = address->place};
    if (address->place.library != 0) symbol_reader_visit(reader, address->place, add_symbol, &naming);
    address->names = naming.count > 0 ? malloc(naming.count * sizeof *naming.names) : NULL;
    if (address->names == NULL) return;
    memcpy(address->names, naming.names, naming.count * sizeof *naming.names);
    address->name_count = naming.count;
}

// Returns the table's addresses, and how many there are; or NULL if all have names.
static MachineNames *find_unnamed(FrameTable *table, uint32_t *out_count) {
    frame_table_lock(table);
    MachineNames *names = *frame_table_machine_names(table);
    *out_count = names != NULL && names->named_count < names->count ? names->count : 0;
    frame_table_unlock(table);
    return *out_count > 0 ? names : NULL;
}

// With `reader_lock`.
static void name_addresses(FrameTable *table) {
    uint32_t end;
    MachineNames *names = find_unnamed(table, &end);
    if (names == NULL || (reader == NULL && (reader = symbol_reader_open()) == NULL)) return;
    reader_user_count += !names->uses_reader;
    names->uses_reader = true;
    while (names->named_count < end) {
        frame_table_lock(table);
        Address address = names->addresses[names->named_count];
        frame_table_unlock(table);
        name_address(table, &address);
        frame_table_lock(table);
        names->addresses[names->named_count++] = address;
        frame_table_unlock(table);
    }
}

static void *run_naming(void *table) {
    malloc_sampler_pause();
    mutex_lock(&reader_lock);
    reading_frame = (uintptr_t)__builtin_frame_address(0);
    reading_thread = os_thread_current().handle;
    name_addresses(table);
    reading_thread = 0;
    mutex_unlock(&reader_lock);
    malloc_sampler_resume();
    return NULL;
}

void machine_names_hide_reader(MachineStack *stack) {
    uintptr_t handle = reading_thread;
    if (handle == 0 || !os_thread_is_current((OsThread){handle})) return;
    uint32_t hidden = 0;
    while (hidden < stack->count && stack->frames[hidden].stack_pointer < reading_frame) hidden++;
    stack->count -= hidden;
    for (uint32_t index = 0; index < stack->count; index++) stack->frames[index] = stack->frames[index + hidden];
}

// libdw takes more C stack than a fiber or a small thread has.
void machine_names_update(FrameTable *table) {
    uint32_t count;
    if (find_unnamed(table, &count) == NULL) return;
    int host_error = errno;
    bool was_cancellable = os_thread_set_cancellable(false);
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    OsThread thread;
    if (os_is_on_own_stack(here - READER_STACK_BYTES, here)) {
        run_naming(table);
    } else if (os_thread_start(&thread, "tycho-symbols", run_naming, table)) {
        os_thread_join(thread);
    }
    os_thread_set_cancellable(was_cancellable);
    errno = host_error;
}

void machine_names_destroy(MachineNames *names) {
    if (names == NULL) return;
    if (names->uses_reader) {
        mutex_lock(&reader_lock);
        if (--reader_user_count == 0 && !has_closed_reader) {
            has_closed_reader = true;
            symbol_reader_close(reader);
            reader = NULL;
        }
        mutex_unlock(&reader_lock);
    }
    for (uint32_t index = 0; index < names->named_count; index++) free(names->addresses[index].names);
    free(names->addresses);
    address_map_clear(&names->indexes);
    free(names);
}

// A thread that the child lacks may have been in the middle of using it.
void machine_names_reset_in_child(void) {
    if (mutex_lock_until(&reader_lock, 0)) {
        mutex_unlock(&reader_lock);
        return;
    }
    reader_lock = (Mutex){0};
    reading_thread = 0;
    reader = NULL;
}
