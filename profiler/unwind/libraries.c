// See libraries.h. The loader reuses addresses, and even its own records, so a library is known by its contents.
#include "profiler/unwind/libraries.h"

#include "base/code.h"
#include "base/file_time.h"
#include "base/hash.h"
#include "profiler/unwind/elf_image.h"

#include <stdatomic.h>
#include <string.h>

enum { SLOT_COUNT = 2 * MAX_LIBRARIES, PATH_SPACE_BYTES = 128 * MAX_LIBRARIES };

typedef struct Library {
    TychoLibrary shown;
    LibraryIdentity identity;
    uint64_t key;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
} Library;

static Library libraries[MAX_LIBRARIES]; // from number 1
static atomic_size_t library_count;
static _Atomic uint16_t slots[SLOT_COUNT]; // numbers by key; storing one publishes its record
static char path_space[PATH_SPACE_BYTES];
static atomic_size_t path_bytes;

const TychoLibrary *library_get(uint32_t library) {
    return library == 0 ? NULL : &libraries[library - 1].shown;
}

LibraryIdentity libraries_get_identity(uint32_t library) {
    return libraries[library - 1].identity;
}

static bool reserve(atomic_size_t *used, size_t wanted, size_t capacity, size_t *out_start) {
    *out_start = atomic_load(used);
    do {
        if (wanted > capacity - *out_start) return false;
    } while (!atomic_compare_exchange_weak(used, out_start, *out_start + wanted));
    return true;
}

static Cursor open_name(Memory *memory, const LoadedCode *code) {
    uint64_t name = 0;
    bool is_read = memory_load(memory, code->name_field, sizeof name, &name);
    return (Cursor){memory, name, name + PATH_MAX - 1, !is_read};
}

static uint64_t hash_name(Cursor name, uint64_t hash) {
    for (char letter; (letter = (char)cursor_read(&name, 1)) != '\0';) hash = hash_fnv(hash, &letter, 1);
    return hash;
}

// A handler's stack has no room for a path. So this takes room for the longest, and gives back what it can.
static const char *store_path(const ElfImage *image, const LoadedCode *code, const ElfSegment *segment) {
    size_t start = 0;
    if (!reserve(&path_bytes, PATH_MAX, PATH_SPACE_BYTES, &start)) return NULL;
    char *path = path_space + start;
    Cursor name = open_name(image->memory, code);
    for (char *next = path; (*next = (char)cursor_read(&name, 1)) != '\0';) next++;
    uintptr_t mapped = image->load_address + segment->address;
    code_find_path(code, mapped, mapped + segment->file_bytes, path);
    size_t end = start + PATH_MAX;
    atomic_compare_exchange_strong(&path_bytes, &end, start + strlen(path) + 1);
    return path;
}

static uint16_t create_library(const ElfImage *image, const LoadedCode *code, const ElfSummary *summary, uint64_t key) {
    size_t index = 0;
    if (!reserve(&library_count, 1, MAX_LIBRARIES, &index)) return 0;
    const char *path = store_path(image, code, &summary->first_code);
    if (path == NULL) return 0;
    Library *library = &libraries[index];
    library->key = key;
    library->identity.fingerprint = summary->fingerprint;
    library->identity.written_time = summary->build_id.length == 0 ? file_time_written(path) : 0;
    build_id_format(&summary->build_id, library->build_id);
    library->shown = (TychoLibrary){.path = path,
                                    .build_id = library->build_id,
                                    .load_address = image->load_address,
                                    .code_start = summary->first_code.address,
                                    .code_end = summary->code_end,
                                    .code_file_offset = summary->first_code.offset};
    return (uint16_t)(index + 1);
}

// Of two threads that meet a library at once, both make a record and one's is used.
static uint32_t find_number(const ElfImage *image, const LoadedCode *code, const ElfSummary *summary) {
    uint64_t key = hash_name(open_name(image->memory, code), summary->fingerprint);
    uint16_t created = 0;
    for (size_t slot = hash_mix(key, HASH_MULTIPLIER) % SLOT_COUNT;; slot = (slot + 1) % SLOT_COUNT) {
        uint16_t number = atomic_load(&slots[slot]);
        if (number == 0) {
            if (created == 0) created = create_library(image, code, summary, key);
            if (created == 0 || atomic_compare_exchange_strong(&slots[slot], &number, created)) return created;
        }
        if (libraries[number - 1].key == key) return number;
    }
}

bool libraries_find_module(Memory *memory, uintptr_t address, Module *out) {
    LoadedCode code;
    uint64_t load_address = 0;
    if (!code_find(address, &code)) return false;
    *out = (Module){.start = code.start, .end = code.end, .unwind_index = code.unwind_index};
    if (!memory_load(memory, code.load_address_field, sizeof load_address, &load_address)) return true;
    ElfImage image = {.memory = memory, .start = code.file_header, .is_loaded = true, .load_address = load_address};
    ElfSummary summary;
    if (!elf_image_summarize(&image, &summary) || summary.code_end > UINT32_MAX) return true;
    out->load_address = load_address;
    out->dynamic = summary.dynamic != 0 ? load_address + summary.dynamic : 0;
    out->library = find_number(&image, &code, &summary);
    out->is_identified = out->library != 0 && summary.build_id.length > 0;
    return true;
}

bool libraries_find_held_module(Memory *memory, uintptr_t address, Module *out) {
    LoadedCode code;
    if (!code_find(address, &code)) return false;
    memory_note_readable(memory, code.load_address_field);
    memory_note_readable(memory, *(const uintptr_t *)code.name_field);
    memory_note_readable(memory, code.file_header);
    return libraries_find_module(memory, address, out);
}

uint64_t module_read_dynamic(Memory *memory, const Module *module, uint64_t tag) {
    enum { MAX_BYTES = 1 << 16 };
    Cursor cursor = {memory, module->dynamic, module->dynamic + MAX_BYTES, false};
    for (uint64_t found; (found = cursor_read(&cursor, 8)) != 0;) {
        uint64_t value = cursor_read(&cursor, 8);
        if (found == tag) return value;
    }
    return 0;
}
