// See symbol_table.h.
#include "profiler/symbols/symbol_table.h"

#include <stdlib.h>
#include <string.h>

typedef struct ElfSymbol {
    uint32_t name;
    uint8_t binding_and_type, visibility;
    uint16_t section;
    uint64_t address, length;
} ElfSymbol;

enum { TYPE_FUNCTION = 2, BINDING_LOCAL = 0 };

static ElfSymbol get_symbol(const SymbolTable *table, uint32_t index) {
    ElfSymbol symbol;
    memcpy(&symbol, table->symbols.start + index * sizeof symbol, sizeof symbol);
    return symbol;
}

void symbol_table_clear(SymbolTable *table) {
    ranges_clear(&table->functions);
    free(table->copy);
    *table = (SymbolTable){0};
}

static bool index_functions(SymbolTable *table) {
    bool is_sound = table->names.length > 0 && table->names.start[table->names.length - 1] == '\0';
    for (uint32_t index = 0; is_sound && index < (uint32_t)(table->symbols.length / sizeof(ElfSymbol)); index++) {
        ElfSymbol symbol = get_symbol(table, index);
        if ((symbol.binding_and_type & 15) != TYPE_FUNCTION || symbol.section == 0) continue;
        if (symbol.name >= table->names.length || table->names.start[symbol.name] == '\0') continue;
        uint64_t length = symbol.length > 0 ? symbol.length : 1;
        is_sound = ranges_add(&table->functions, symbol.address, symbol.address + length, index);
    }
    if (is_sound && table->functions.count > 0) return true;
    symbol_table_clear(table);
    return false;
}

bool symbol_table_read_file(SymbolTable *table, const ElfFile *file, SymbolKind kind) {
    ElfSection symbols, names;
    for (uint32_t index = 0; elf_file_get_section(file, index, &symbols); index++) {
        if (symbols.type != kind || !elf_file_get_section(file, symbols.link, &names)) continue;
        table->symbols = elf_file_get_contents(file, &symbols);
        table->names = elf_file_get_contents(file, &names);
        return index_functions(table);
    }
    return false;
}

// ---- The exports of a library that is loaded ----

enum { TAG_HASH = 4, TAG_NAMES = 5, TAG_SYMBOLS = 6, TAG_NAME_BYTES = 10, TAG_GNU_HASH = 0x6FFFFEF5 };
enum { MAX_EXPORTS = 1 << 20, MAX_NAME_BYTES = 1 << 26 };

// The loader makes these addresses absolute, except where the section is read-only.
static uintptr_t find_table(Memory *memory, const Module *module, uint64_t tag) {
    uint64_t address = module_read_dynamic(memory, module, tag);
    return address != 0 && address < module->load_address ? address + module->load_address : address;
}

// Only a hash table tells how many symbols there are. In GNU's, they end with the chain that starts last.
static uint64_t count_exports(Memory *memory, const Module *module) {
    Cursor cursor = {memory, find_table(memory, module, TAG_HASH), UINTPTR_MAX, false};
    if (cursor.at != 0) return cursor_read(&cursor, 8) >> 32;
    cursor.at = find_table(memory, module, TAG_GNU_HASH);
    uint64_t bucket_count = cursor_read(&cursor, 4), first_hashed = cursor_read(&cursor, 4), last = 0;
    cursor_skip(&cursor, 8 * (uint64_t)(uint32_t)cursor_read(&cursor, 8));
    for (uint64_t index = 0; index < bucket_count && index < MAX_EXPORTS && !cursor.has_failed; index++) {
        uint64_t first = cursor_read(&cursor, 4);
        last = first > last ? first : last;
    }
    cursor_skip(&cursor, 4 * (last - first_hashed));
    while (last < MAX_EXPORTS && (cursor_read(&cursor, 4) & 1) == 0 && !cursor.has_failed) last++;
    return cursor.has_failed ? 0 : last + 1;
}

bool symbol_table_read_exports(SymbolTable *table, Memory *memory, const Module *module) {
    uint64_t count = count_exports(memory, module), name_bytes = module_read_dynamic(memory, module, TAG_NAME_BYTES);
    if (count == 0 || count > MAX_EXPORTS || name_bytes > MAX_NAME_BYTES) return false;
    size_t symbol_bytes = count * sizeof(ElfSymbol);
    uintptr_t symbols = find_table(memory, module, TAG_SYMBOLS), names = find_table(memory, module, TAG_NAMES);
    uint64_t last = 0;
    if (!memory_load(memory, symbols + symbol_bytes - 1, 1, &last) ||
        !memory_load(memory, names + name_bytes - 1, 1, &last))
        return false;
    uint8_t *copy = malloc(symbol_bytes + name_bytes);
    if (copy == NULL || !memory_copy(memory, symbols, symbol_bytes, copy) ||
        !memory_copy(memory, names, name_bytes, copy + symbol_bytes)) {
        free(copy);
        return false;
    }
    *table = (SymbolTable){.symbols = {copy, symbol_bytes}, .names = {copy + symbol_bytes, name_bytes}, .copy = copy};
    return index_functions(table);
}

// ---- Finding ----

static const char *name_of(const SymbolTable *table, ElfSymbol symbol) {
    return (const char *)table->names.start + symbol.name;
}

// Lower is better. Of a function's aliases, programmers know `free`, and not `__libc_free` or `cfree`.
static uint64_t rank(const SymbolTable *table, ElfSymbol symbol) {
    const char *name = name_of(table, symbol);
    uint64_t is_local = symbol.binding_and_type >> 4 == BINDING_LOCAL, is_reserved = name[0] == '_' && name[1] != 'Z';
    return is_reserved << 33 | is_local << 32 | (uint32_t)strcspn(name, "@");
}

static const char *choose_alias(const SymbolTable *table, const Range *found, uint32_t address) {
    enum { MAX_ALIASES = 32 };
    ElfSymbol best = get_symbol(table, found->item);
    for (ptrdiff_t back = 1; back <= found - table->functions.ranges && back <= MAX_ALIASES; back++) {
        if (found[-back].start != found->start) break;
        ElfSymbol alias = get_symbol(table, found[-back].item);
        if (address < found[-back].end && rank(table, alias) < rank(table, best)) best = alias;
    }
    return name_of(table, best);
}

// The cold part of a function is named after one of its aliases, which may not be the best. Those of C++ read the same.
static const char *name_after_hot_part(SymbolTable *table, const char *name) {
    const char *suffix = strstr(name, ".cold");
    if (suffix == NULL || strncmp(name, "_Z", 2) == 0) return name;
    size_t length = (size_t)(suffix - name);
    const Range *hot = NULL;
    for (const Range *range = table->functions.ranges, *end = range + table->functions.count; range < end; range++) {
        const char *other = name_of(table, get_symbol(table, range->item));
        if (other[0] != name[0] || strncmp(other, name, length) != 0 || other[length] != '\0') continue;
        if (hot != NULL) return name; // static functions can be namesakes
        hot = range;
    }
    if (hot != NULL) hot = ranges_find(&table->functions, hot->start);
    return hot != NULL ? choose_alias(table, hot, hot->start) : name;
}

const char *symbol_table_find(SymbolTable *table, uint32_t address, uint32_t *out_start) {
    const Range *found = ranges_find(&table->functions, address);
    if (found == NULL) return NULL;
    *out_start = found->start;
    return name_after_hot_part(table, choose_alias(table, found, address));
}
