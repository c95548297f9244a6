// See symbols.h. A function's name comes from the symbol table, which has the names that programs link with. Debug
// information adds files, lines and inlined functions. The unwind table says where a nameless function starts.
#include "profiler/symbols/symbols.h"

#include "base/thread.h"
#include "profiler/symbols/debug_files.h"
#include "profiler/symbols/debug_info.h"
#include "profiler/symbols/symbol_table.h"
#include "profiler/unwind/unwind_table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What has been read about one library. Any part may be missing.
typedef struct Sources {
    ElfFile file;
    ElfFile separate;
    ElfFile shared;
    SymbolTable symbols;
    DebugInfo *debug_info;
    bool is_incomplete; // the process was short of descriptors or memory, so it is read again
} Sources;

struct SymbolReader {
    bool has_libdw;
    Libdw libdw;
    Sources *sources[MAX_LIBRARIES + 1];
    MemoryCopies copies;
    SourceFunction functions[MAX_SOURCE_FUNCTIONS];
};

SymbolReader *symbol_reader_open(void) {
    int error = errno;
    SymbolReader *reader = calloc(1, sizeof *reader);
    if (reader != NULL) reader->has_libdw = libdw_open(&reader->libdw);
    errno = error;
    return reader;
}

static void close_sources(Sources *sources) {
    if (sources == NULL) return;
    debug_info_close(sources->debug_info);
    symbol_table_clear(&sources->symbols);
    elf_file_close(&sources->shared);
    elf_file_close(&sources->separate);
    elf_file_close(&sources->file);
    free(sources);
}

void symbol_reader_close(SymbolReader *reader) {
    if (reader == NULL) return;
    for (uint32_t library = 1; library <= MAX_LIBRARIES; library++) close_sources(reader->sources[library]);
    free(reader);
}

// ---- A library that has no file, or has lost it, but is still loaded ----

// On success the caller closes the reader of `reader->copies`. Another thread may unload the library at any time.
static bool open_loaded(SymbolReader *reader, uint32_t number, Memory *out_memory, Module *out_module) {
    const TychoLibrary *library = library_get(number);
    *out_memory = (Memory){.copies = &reader->copies};
    if (!memory_reader_open(&reader->copies.reader)) return false;
    if (libraries_find_module(out_memory, library->load_address + library->code_start, out_module) &&
        out_module->library == number) {
        return true;
    }
    memory_reader_close(&reader->copies.reader);
    return false;
}

static void read_loaded_exports(SymbolReader *reader, uint32_t library, SymbolTable *out) {
    Memory memory;
    Module module;
    if (!open_loaded(reader, library, &memory, &module)) return;
    symbol_table_read_exports(out, &memory, &module);
    memory_reader_close(&reader->copies.reader);
}

static uint32_t find_loaded_start(SymbolReader *reader, CodeAddress address) {
    Memory memory;
    Module module;
    CodeRange function;
    if (!open_loaded(reader, address.library, &memory, &module)) return address.offset;
    UnwindTable table = {&memory, module.unwind_index};
    bool is_found = unwind_table_find_function(table, module.load_address + address.offset, &function);
    memory_reader_close(&reader->copies.reader);
    return is_found ? (uint32_t)(function.start - module.load_address) : address.offset;
}

// ---- Files ----

static bool is_open(const ElfFile *file) {
    return file->bytes.start != NULL;
}

static bool open_library_file(Sources *sources, uint32_t library, const char *path) {
    if (!elf_file_open(&sources->file, path)) {
        sources->is_incomplete |= errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        return false;
    }
    LibraryIdentity identity = libraries_get_identity(library);
    const ElfFile *file = &sources->file;
    if (file->summary.fingerprint == identity.fingerprint &&
        (file->summary.build_id.length > 0 || file->written_time == identity.written_time)) {
        return true;
    }
    elf_file_close(&sources->file);
    return false;
}

static bool has_debug_info(const ElfFile *file) {
    ElfSection section;
    return elf_file_find_section(file, ".debug_info", &section) ||
           elf_file_find_section(file, ".zdebug_info", &section);
}

static Sources *read_sources(SymbolReader *reader, uint32_t number) {
    const TychoLibrary *library = library_get(number);
    Sources *sources = calloc(1, sizeof *sources);
    if (sources == NULL) return NULL;
    if (strcmp(library->path, code_kernel_library_path) != 0 && !open_library_file(sources, number, library->path)) {
        open_library_file(sources, number, code_own_program_path);
    }
    const ElfFile *debug_file = &sources->file;
    if (!has_debug_info(debug_file) && debug_files_open_separate(library->build_id, debug_file, &sources->separate)) {
        debug_file = &sources->separate;
    }
    if (!symbol_table_read_file(&sources->symbols, debug_file, SYMBOLS_ALL) &&
        !symbol_table_read_file(&sources->symbols, &sources->file, SYMBOLS_ALL) &&
        !symbol_table_read_file(&sources->symbols, &sources->file, SYMBOLS_EXPORTED)) {
        read_loaded_exports(reader, number, &sources->symbols);
    }
    if (reader->has_libdw && has_debug_info(debug_file) && debug_files_open_shared(debug_file, &sources->shared)) {
        sources->debug_info = debug_info_open(&reader->libdw, debug_file, &sources->shared);
    }
    return sources;
}

static bool is_stale(const Sources *sources) {
    if (sources->debug_info != NULL && debug_info_is_spoiled(sources->debug_info)) return true;
    return sources->is_incomplete || elf_file_was_overwritten(&sources->file) ||
           elf_file_was_overwritten(&sources->separate) || elf_file_was_overwritten(&sources->shared);
}

// Returns NULL if there is no memory.
static Sources *find_sources(SymbolReader *reader, uint32_t library) {
    Sources **sources = &reader->sources[library];
    if (*sources == NULL || is_stale(*sources)) {
        close_sources(*sources);
        *sources = read_sources(reader, library);
    }
    return *sources;
}

// ---- Naming ----

// Returns the offset itself if the unwind table does not cover it.
static uint32_t find_start(SymbolReader *reader, const Sources *sources, CodeAddress address) {
    if (!is_open(&sources->file)) return find_loaded_start(reader, address);
    uint64_t index = sources->file.summary.unwind_index;
    Memory memory = elf_file_view_segment(&sources->file, index);
    CodeRange function;
    bool is_found = unwind_table_find_function((UnwindTable){&memory, index}, address.offset, &function);
    return is_found ? (uint32_t)function.start : address.offset;
}

static const char *find_symbol(SymbolReader *reader, Sources *sources, CodeAddress address, uint32_t *out_start) {
    const char *symbol = symbol_table_find(&sources->symbols, address.offset, out_start);
    if (symbol != NULL) return symbol;
    // In assembly, a symbol may have no size.
    uint32_t symbol_start = 0;
    *out_start = find_start(reader, sources, address);
    symbol = symbol_table_find(&sources->symbols, *out_start, &symbol_start);
    return symbol_start == *out_start ? symbol : NULL;
}

// The linker's stubs, through which a library calls others, have no symbols even where the rest has.
static bool is_in_stubs(const ElfFile *file, uint32_t offset) {
    static const char *const names[] = {".plt", ".plt.got", ".plt.sec"};
    ElfSection section;
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (elf_file_find_section(file, names[index], &section) && offset - section.address < section.length)
            return true;
    }
    return false;
}

static void name_by_place(const Sources *sources, CodeAddress start, ReadableName *out) {
    const char *path = library_get(start.library)->path, *slash = strrchr(path, '/');
    const char *library = slash != NULL ? slash + 1 : path;
    if (sources != NULL && is_in_stubs(&sources->file, start.offset)) {
        snprintf(out->text, sizeof out->text, "%s (PLT)", library);
    } else {
        snprintf(out->text, sizeof out->text, "%s+0x%" PRIx32, library, start.offset);
    }
}

// Fills `reader->functions`, and returns their number. The first one's name may be in `name`.
static uint32_t find_functions(SymbolReader *reader, CodeAddress address, ReadableName *name, uint32_t *out_start) {
    Sources *sources = find_sources(reader, address.library);
    *out_start = address.offset;
    const char *symbol = sources != NULL ? find_symbol(reader, sources, address, out_start) : NULL;
    if (symbol != NULL) readable_name_from_symbol(symbol, name);
    bool is_named = symbol != NULL && !name_is_mangled(name->text);
    bool has_info = sources != NULL && sources->debug_info != NULL;
    uint32_t count = has_info ? debug_info_find(sources->debug_info, address.offset, !is_named, reader->functions) : 0;
    SourceFunction *first = &reader->functions[0];
    if (count == 0) *first = (SourceFunction){0};
    if (symbol == NULL) name_by_place(sources, (CodeAddress){address.library, *out_start}, name);
    if (first->name == NULL) first->name = name->text;
    return count > 0 ? count : 1;
}

void symbol_reader_visit(SymbolReader *reader, CodeAddress address, SymbolVisitor visit, void *context) {
    if (address.library == 0) {
        visit(context, &(Symbol){.name = "(code in no file)"});
        return;
    }
    int error = errno;
    bool was_cancellable = os_thread_set_cancellable(false);
    ReadableName name;
    uint32_t start = 0, count = find_functions(reader, address, &name, &start);
    os_thread_set_cancellable(was_cancellable);
    errno = error;
    for (uint32_t index = 0; index < count; index++) {
        const SourceFunction *function = &reader->functions[index];
        Symbol symbol = {function->name, function->file, function->definition_line, function->line, start, index > 0};
        if (symbol.name != NULL && !visit(context, &symbol)) return;
    }
}
