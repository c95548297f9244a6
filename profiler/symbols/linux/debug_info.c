// See debug_info.h.
#include "profiler/symbols/debug_info.h"

#include "base/code.h"
#include "base/grow.h"
#include "base/text_set.h"
#include "profiler/symbols/ranges.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// DWARF's DW_TAG_, DW_AT_ and DW_UT_ numbers.
enum {
    TAG_CLASS = 0x02,
    TAG_BLOCK = 0x0B,
    TAG_STRUCTURE = 0x13,
    TAG_UNION = 0x17,
    TAG_INLINED_FUNCTION = 0x1D,
    TAG_MODULE = 0x1E,
    TAG_CATCH_BLOCK = 0x25,
    TAG_FUNCTION = 0x2E,
    TAG_TRY_BLOCK = 0x32,
    TAG_NAMESPACE = 0x39,
};
enum {
    AT_NAME = 0x03,
    AT_LANGUAGE = 0x13,
    AT_COMPILATION_FOLDER = 0x1B,
    AT_ABSTRACT_ORIGIN = 0x31,
    AT_DECLARATION_FILE = 0x3A,
    AT_DECLARATION_LINE = 0x3B,
    AT_SPECIFICATION = 0x47,
    AT_CALL_FILE = 0x58,
    AT_CALL_LINE = 0x59,
    AT_LINKAGE_NAME = 0x6E,
    AT_OLD_LINKAGE_NAME = 0x2007,
};
enum { UNIT_SKELETON = 4 };

enum { MAX_NESTING = 64, MAX_ORIGINS = 8 };

// Dies, and the code that each covers.
typedef struct DieIndex {
    Die *dies;
    uint32_t count;
    uint32_t capacity;
    Ranges ranges;
} DieIndex;

// Most functions are outside classes and other functions, which hold nearly all of a unit's dies.
typedef enum { SEARCHED_NOTHING, SEARCHED_NAMESPACES, SEARCHED_ALL } Searched;

typedef struct Unit {
    Searched searched;
    DieIndex functions;
} Unit;

typedef struct DwarfFile {
    Elf *elf;
    Dwarf *dwarf;
} DwarfFile;

struct DebugInfo {
    const Libdw *libdw;
    DwarfFile own;
    DwarfFile shared;
    bool is_spoiled; // memory ran out, perhaps while libdw was in the middle of something
    jmp_buf escape;
    DieIndex unit_dies;
    Unit *units; // one for each of those
    TextSet texts;
    AddressMap text_numbers; // by the die that declares a function, and by libdw's spelling of a path
};

// libdw's own handler would end the process.
static _Thread_local jmp_buf *out_of_memory;

static NO_RETURN void give_up(void) {
    longjmp(*out_of_memory, 1);
}

// libdw does not check all its allocations, so it is given new work only while memory is plentiful.
static bool has_spare_memory(void) {
    enum { SPARE_BYTES = 32 << 20 };
    return code_can_allocate(SPARE_BYTES);
}

static const char *keep_text(DebugInfo *info, const void *source, const char *text) {
    uint32_t number = text_set_add(&info->texts, text, strlen(text));
    if (number == NO_TEXT || !address_map_put(&info->text_numbers, (uintptr_t)source, number)) give_up();
    return info->texts.texts[number].bytes;
}

// ---- Finding dies by address ----

// The linker leaves the code that it has discarded at address 0 or 1.
static void add_to_index(const Libdw *libdw, DieIndex *index, Die *die) {
    uint64_t base = 0, start = 0, end = 0;
    uint32_t range_count = index->ranges.count;
    Die *dies = grow_array(index->dies, index->count, &index->capacity, sizeof *dies);
    if (dies == NULL) give_up();
    index->dies = dies;
    dies[index->count] = *die;
    for (ptrdiff_t place = 0; (place = libdw->dwarf_ranges(die, place, &base, &start, &end)) > 0;) {
        if (start > 1 && !ranges_add(&index->ranges, start, end, index->count)) give_up();
    }
    if (index->ranges.count > range_count) index->count++;
}

static void clear_index(DieIndex *index) {
    free(index->dies);
    ranges_clear(&index->ranges);
    *index = (DieIndex){0};
}

static bool is_class(int tag) {
    return tag == TAG_CLASS || tag == TAG_STRUCTURE || tag == TAG_UNION;
}

static bool is_block(int tag) {
    return tag == TAG_BLOCK || tag == TAG_TRY_BLOCK || tag == TAG_CATCH_BLOCK;
}

static void index_functions(const Libdw *libdw, Unit *unit, Die *parent, int depth) {
    Die die;
    if (depth == MAX_NESTING || libdw->dwarf_child(parent, &die) != 0) return;
    do {
        int tag = libdw->dwarf_tag(&die);
        if (tag == TAG_FUNCTION) add_to_index(libdw, &unit->functions, &die);
        bool may_hold_functions = tag == TAG_FUNCTION || is_class(tag) || is_block(tag);
        if (tag == TAG_NAMESPACE || tag == TAG_MODULE || (may_hold_functions && unit->searched == SEARCHED_ALL)) {
            index_functions(libdw, unit, &die, depth + 1);
        }
    } while (libdw->dwarf_siblingof(&die, &die) == 0);
}

// With -gsplit-dwarf, a unit's dies are in a file of their own, which libdw finds and checks.
static Die open_unit(const Libdw *libdw, Die *unit_die) {
    uint8_t type = 0;
    Die split = {0};
    libdw->dwarf_cu_info(unit_die->unit, NULL, &type, NULL, &split, NULL, NULL, NULL);
    if (type != UNIT_SKELETON || split.address == NULL) return *unit_die;
    libdw->dwarf_new_oom_handler(libdw->dwarf_cu_getdwarf(split.unit), give_up);
    return split;
}

static bool find_function(const Libdw *libdw, Unit *unit, Die *unit_die, uint32_t address, Die *out) {
    const Range *found = NULL;
    while ((found = ranges_find(&unit->functions.ranges, address)) == NULL && unit->searched != SEARCHED_ALL) {
        unit->searched++;
        clear_index(&unit->functions);
        Die root = open_unit(libdw, unit_die);
        index_functions(libdw, unit, &root, 0);
    }
    if (found != NULL) *out = unit->functions.dies[found->item];
    return found != NULL;
}

// A block need not say which code it covers.
static bool find_inlined(const Libdw *libdw, Die *parent, uint32_t address, int depth, Die *out) {
    Die die;
    if (depth == MAX_NESTING || libdw->dwarf_child(parent, &die) != 0) return false;
    do {
        int tag = libdw->dwarf_tag(&die);
        if (tag == TAG_INLINED_FUNCTION && libdw->dwarf_haspc(&die, address) == 1) {
            *out = die;
            return true;
        }
        if (is_block(tag) && find_inlined(libdw, &die, address, depth + 1, out)) return true;
    } while (libdw->dwarf_siblingof(&die, &die) == 0);
    return false;
}

// ---- Attributes ----

static const char *read_text(const Libdw *libdw, Die *die, unsigned name) {
    Attribute attribute;
    return libdw->dwarf_formstring(libdw->dwarf_attr_integrate(die, name, &attribute));
}

static int32_t read_number(const Libdw *libdw, Die *die, unsigned name) {
    Attribute attribute;
    uint64_t number = 0;
    bool is_read = libdw->dwarf_formudata(libdw->dwarf_attr_integrate(die, name, &attribute), &number) == 0;
    return is_read && number <= INT32_MAX ? (int32_t)number : 0;
}

static bool find_unit_die(const Libdw *libdw, DwarfUnit *unit, Die *out) {
    return libdw->dwarf_cu_info(unit, NULL, NULL, out, NULL, NULL, NULL, NULL) == 0;
}

// Takes the steps "." and ".." out of an absolute path, which then needs no more room.
static void simplify_path(const char *path, char *out) {
    char *end = out;
    while (*(path += strspn(path, "/")) != '\0') {
        size_t length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0) {
            while (end > out && *--end != '/') continue;
        } else if (length != 1 || path[0] != '.') {
            *end++ = '/';
            end = (char *)memcpy(end, path, length) + length;
        }
        path += length;
    }
    *end = '\0';
}

static const char *complete_path(DebugInfo *info, Die *unit_die, const char *file) {
    if (file == NULL) return NULL;
    const uint32_t *known = address_map_find(&info->text_numbers, (uintptr_t)file);
    if (known != NULL) return info->texts.texts[*known].bytes;
    const char *folder = file[0] == '/' ? "/" : read_text(info->libdw, unit_die, AT_COMPILATION_FOLDER);
    char path[PATH_MAX], simple[PATH_MAX];
    if (folder == NULL || folder[0] != '/' || snprintf(path, sizeof path, "%s/%s", folder, file) >= PATH_MAX)
        return file;
    simplify_path(path, simple);
    // After a symbolic link, ".." leads somewhere else.
    if (access(simple, F_OK) != 0 && realpath(path, simple) == NULL) simplify_path(path, simple);
    return keep_text(info, file, simple);
}

// The number counts in the unit of the die that has the attribute, which may be another's origin.
static const char *read_file(DebugInfo *info, Die *die, unsigned name) {
    const Libdw *libdw = info->libdw;
    Attribute attribute;
    uint64_t number = 0;
    Die unit_die;
    DwarfFiles *files = NULL;
    if (libdw->dwarf_formudata(libdw->dwarf_attr_integrate(die, name, &attribute), &number) != 0 ||
        !find_unit_die(libdw, attribute.unit, &unit_die) || libdw->dwarf_getsrcfiles(&unit_die, &files, NULL) != 0) {
        return NULL;
    }
    const char *file = libdw->dwarf_filesrc(files, number, NULL, NULL);
    return file != NULL && strcmp(file, "???") != 0 ? complete_path(info, &unit_die, file) : NULL;
}

// ---- Names ----

static Die find_declaration(const Libdw *libdw, Die die) {
    Attribute attribute;
    Die origin;
    for (int count = 0; count < MAX_ORIGINS; count++) {
        bool has_origin = libdw->dwarf_attr(&die, AT_ABSTRACT_ORIGIN, &attribute) != NULL ||
                          libdw->dwarf_attr(&die, AT_SPECIFICATION, &attribute) != NULL;
        if (!has_origin || libdw->dwarf_formref_die(&attribute, &origin) == NULL) break;
        die = origin;
    }
    return die;
}

// A die does not know its parent. But dies are stored in order, so it is in the last child that starts before it.
static bool step_towards(const Libdw *libdw, Die *scope, const Die *target) {
    Die child, next;
    if (libdw->dwarf_child(scope, &child) != 0) return false;
    while (libdw->dwarf_siblingof(&child, &next) == 0 && next.address <= target->address) child = next;
    *scope = child;
    return child.address < target->address;
}

static void append(char *text, size_t capacity, const char *more) {
    size_t length = strlen(text);
    snprintf(text + length, capacity - length, "%s", more);
}

static bool is_c(const Libdw *libdw, Die *unit_die) {
    enum { C89 = 0x01, C = 0x02, C99 = 0x0C, C11 = 0x1D, C17 = 0x2C };
    int32_t language = read_number(libdw, unit_die, AT_LANGUAGE);
    return language == C89 || language == C || language == C99 || language == C11 || language == C17;
}

static bool is_call_operator(const char *name) {
    return strncmp(name, "operator()", strlen("operator()")) == 0;
}

static const char *name_function(DebugInfo *info, Die *die, int depth);

// gcc gives no mangled name to a function that other units cannot see, so its scopes are spelled out here.
static void qualify(DebugInfo *info, Die *declaration, const char *name, int depth, ReadableName *out) {
    const Libdw *libdw = info->libdw;
    char text[2 * sizeof out->text] = "";
    Die scope;
    bool has_scopes = find_unit_die(libdw, declaration->unit, &scope) && !is_c(libdw, &scope);
    for (int count = 0; has_scopes && count < MAX_NESTING && step_towards(libdw, &scope, declaration); count++) {
        int tag = libdw->dwarf_tag(&scope);
        if (tag != TAG_FUNCTION && tag != TAG_NAMESPACE && !is_class(tag)) continue;
        const char *part =
            tag == TAG_FUNCTION ? name_function(info, &scope, depth + 1) : read_text(libdw, &scope, AT_NAME);
        if (tag == TAG_FUNCTION) text[0] = '\0';
        if (part == NULL && tag == TAG_NAMESPACE) part = "(anonymous namespace)";
        if (part == NULL) part = is_call_operator(name) ? "{lambda}" : "{unnamed}";
        // One scope's template arguments must not use up all the room.
        readable_name_from_declaration(part, out);
        append(text, sizeof text, out->text);
        append(text, sizeof text, "::");
    }
    append(text, sizeof text, name);
    readable_name_from_declaration(text, out);
}

static const char *name_function(DebugInfo *info, Die *die, int depth) {
    const Libdw *libdw = info->libdw;
    Die declaration = find_declaration(libdw, *die);
    const uint32_t *known = address_map_find(&info->text_numbers, (uintptr_t)declaration.address);
    if (known != NULL) return info->texts.texts[*known].bytes;
    const char *mangled = read_text(libdw, die, AT_LINKAGE_NAME), *plain = read_text(libdw, die, AT_NAME);
    if (mangled == NULL) mangled = read_text(libdw, die, AT_OLD_LINKAGE_NAME);
    ReadableName name = {""};
    if (mangled != NULL && (plain == NULL || name_is_mangled(mangled))) readable_name_from_symbol(mangled, &name);
    if (plain != NULL && (name.text[0] == '\0' || name_is_mangled(name.text))) {
        if (depth == MAX_ORIGINS) return plain;
        qualify(info, &declaration, plain, depth, &name);
    }
    return name.text[0] != '\0' ? keep_text(info, declaration.address, name.text) : NULL;
}

// ---- Queries ----

// A line of another file, such as one that is included in the function's body, would be taken for one of its own.
static void set_line(SourceFunction *function, const char *file, int32_t line) {
    if (function->file == NULL) *function = (SourceFunction){.name = function->name, .file = file};
    if (file != NULL && function->file != NULL && strcmp(file, function->file) == 0) function->line = line;
}

// gcc gives a lambda's line only to its class, and two lambdas of one function have nothing else to tell them apart.
static Die find_class(const Libdw *libdw, Die *function) {
    Die declaration = find_declaration(libdw, *function), scope, found = *function;
    bool has_scopes = find_unit_die(libdw, declaration.unit, &scope);
    for (int count = 0; has_scopes && count < MAX_NESTING && step_towards(libdw, &scope, &declaration); count++) {
        found = scope;
    }
    return is_class(libdw->dwarf_tag(&found)) ? found : *function;
}

static SourceFunction describe(DebugInfo *info, Die *die, bool is_named) {
    const Libdw *libdw = info->libdw;
    const char *plain = read_text(libdw, die, AT_NAME);
    bool lacks_line = plain != NULL && is_call_operator(plain) && read_number(libdw, die, AT_DECLARATION_LINE) == 0;
    Die place = lacks_line ? find_class(libdw, die) : *die;
    return (SourceFunction){.name = is_named ? name_function(info, die, 0) : NULL,
                            .file = read_file(info, &place, AT_DECLARATION_FILE),
                            .definition_line = read_number(libdw, &place, AT_DECLARATION_LINE)};
}

// gcc may split a function in two and inline one half back, with a call that is said to be at the function's start.
static bool is_split_off(const Libdw *libdw, Die *outer, Die *inner) {
    return find_declaration(libdw, *outer).address == find_declaration(libdw, *inner).address &&
           read_number(libdw, inner, AT_CALL_LINE) == read_number(libdw, inner, AT_DECLARATION_LINE);
}

static uint32_t find(DebugInfo *info, uint32_t address, bool names_first, SourceFunction out[MAX_SOURCE_FUNCTIONS]) {
    const Libdw *libdw = info->libdw;
    const Range *found = ranges_find(&info->unit_dies.ranges, address);
    if (found == NULL || (info->units[found->item].searched == SEARCHED_NOTHING && !has_spare_memory())) return 0;
    Die *unit_die = &info->unit_dies.dies[found->item], die;
    uint32_t count = 1;
    out[0] = (SourceFunction){0};
    if (find_function(libdw, &info->units[found->item], unit_die, address, &die)) {
        out[0] = describe(info, &die, names_first);
        for (Die outer = die; find_inlined(libdw, &outer, address, 0, &die); outer = die) {
            if (is_split_off(libdw, &outer, &die)) continue;
            set_line(&out[count - 1], read_file(info, &die, AT_CALL_FILE), read_number(libdw, &die, AT_CALL_LINE));
            if (count == MAX_SOURCE_FUNCTIONS) return count;
            out[count++] = describe(info, &die, true);
        }
    }
    DwarfLine *line = libdw->dwarf_getsrc_die(unit_die, address);
    int number = 0;
    if (line != NULL && libdw->dwarf_lineno(line, &number) == 0) {
        set_line(&out[count - 1], complete_path(info, unit_die, libdw->dwarf_linesrc(line, NULL, NULL)), number);
    }
    return count;
}

uint32_t debug_info_find(DebugInfo *info, uint32_t address, bool names_first,
                         SourceFunction out[MAX_SOURCE_FUNCTIONS]) {
    if (info->is_spoiled) return 0;
    out_of_memory = &info->escape;
    if (setjmp(info->escape) == 0) return find(info, address, names_first, out);
    info->is_spoiled = true;
    return 0;
}

bool debug_info_is_spoiled(const DebugInfo *info) {
    return info->is_spoiled;
}

// ---- Opening and closing ----

static bool open_dwarf(const Libdw *libdw, const ElfFile *file, DwarfFile *out) {
    enum { READ = 0 };
    out->elf = libdw->elf_memory((char *)file->bytes.start, file->bytes.length);
    out->dwarf = out->elf != NULL ? libdw->dwarf_begin_elf(out->elf, READ, NULL) : NULL;
    if (out->dwarf != NULL) libdw->dwarf_new_oom_handler(out->dwarf, give_up);
    return out->dwarf != NULL;
}

static void close_dwarf(const Libdw *libdw, DwarfFile *file) {
    libdw->dwarf_end(file->dwarf);
    libdw->elf_end(file->elf);
}

// clang writes no .debug_aranges, so each unit is asked.
static bool index_units(DebugInfo *info) {
    out_of_memory = &info->escape;
    if (setjmp(info->escape) != 0) return false;
    Die die;
    if (!has_spare_memory()) return false; // decompressing may have taken it
    for (DwarfUnit *unit = NULL;
         info->libdw->dwarf_get_units(info->own.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        if (die.address != NULL) add_to_index(info->libdw, &info->unit_dies, &die);
    }
    info->units = info->unit_dies.count > 0 ? calloc(info->unit_dies.count, sizeof(Unit)) : NULL;
    return info->units != NULL;
}

DebugInfo *debug_info_open(const Libdw *libdw, const ElfFile *file, const ElfFile *shared) {
    DebugInfo *info = has_spare_memory() ? calloc(1, sizeof *info) : NULL;
    if (info == NULL) return NULL;
    info->libdw = libdw;
    bool has_shared = shared->bytes.start != NULL;
    if (open_dwarf(libdw, file, &info->own) && (!has_shared || open_dwarf(libdw, shared, &info->shared))) {
        if (has_shared) libdw->dwarf_setalt(info->own.dwarf, info->shared.dwarf);
        if (index_units(info)) return info;
    }
    debug_info_close(info);
    return NULL;
}

void debug_info_close(DebugInfo *info) {
    if (info == NULL) return;
    for (uint32_t index = 0; info->units != NULL && index < info->unit_dies.count; index++) {
        clear_index(&info->units[index].functions);
    }
    free(info->units);
    clear_index(&info->unit_dies);
    text_set_clear(&info->texts);
    address_map_clear(&info->text_numbers);
    close_dwarf(info->libdw, &info->own);
    close_dwarf(info->libdw, &info->shared);
    free(info);
}
