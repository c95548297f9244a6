// The part of elfutils' libdw that Tycho uses, which is opened at run time. It is declared here, so that the build
// needs none of its headers. These functions only read what they are given: those that ask debuginfod are not among
// them.
//
// Thread: any.
#ifndef TYCHO_PROFILER_SYMBOLS_LIBDW_H
#define TYCHO_PROFILER_SYMBOLS_LIBDW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Elf Elf;
typedef struct Dwarf Dwarf;
typedef struct DwarfUnit DwarfUnit;
typedef struct DwarfLine DwarfLine;
typedef struct DwarfFiles DwarfFiles;

// A debugging information entry.
typedef struct Die {
    const uint8_t *address;
    DwarfUnit *unit;
    uintptr_t reserved[2];
} Die;

typedef struct Attribute {
    unsigned name, form;
    const uint8_t *value;
    DwarfUnit *unit;
} Attribute;

typedef void OutOfMemoryHandler(void);

#define LIBDW_FUNCTIONS(X)                                                                                  \
    X(unsigned, elf_version, (unsigned version))                                                            \
    X(Elf *, elf_memory, (char *image, size_t bytes))                                                       \
    X(int, elf_end, (Elf *))                                                                                \
    X(Dwarf *, dwarf_begin_elf, (Elf *, int command, void *group))                                          \
    X(int, dwarf_end, (Dwarf *))                                                                            \
    X(void, dwarf_setalt, (Dwarf *, Dwarf * shared))                                                        \
    X(OutOfMemoryHandler *, dwarf_new_oom_handler, (Dwarf *, OutOfMemoryHandler *))                         \
    X(int, dwarf_get_units,                                                                                 \
      (Dwarf *, DwarfUnit *, DwarfUnit * *next, uint16_t * version, uint8_t * type, Die *, Die *))          \
    X(int, dwarf_cu_info,                                                                                   \
      (DwarfUnit *, uint16_t *, uint8_t * type, Die *, Die * split, uint64_t *, uint8_t *, uint8_t *))      \
    X(Dwarf *, dwarf_cu_getdwarf, (DwarfUnit *))                                                            \
    X(int, dwarf_tag, (Die *))                                                                              \
    X(int, dwarf_child, (Die *, Die * out))                                                                 \
    X(int, dwarf_siblingof, (Die *, Die * out))                                                             \
    X(int, dwarf_haspc, (Die *, uint64_t address))                                                          \
    X(ptrdiff_t, dwarf_ranges, (Die *, ptrdiff_t place, uint64_t * base, uint64_t * start, uint64_t * end)) \
    X(Attribute *, dwarf_attr, (Die *, unsigned name, Attribute *out))                                      \
    X(Attribute *, dwarf_attr_integrate, (Die *, unsigned name, Attribute *out))                            \
    X(const char *, dwarf_formstring, (Attribute *))                                                        \
    X(int, dwarf_formudata, (Attribute *, uint64_t * out))                                                  \
    X(Die *, dwarf_formref_die, (Attribute *, Die * out))                                                   \
    X(int, dwarf_getsrcfiles, (Die * unit, DwarfFiles * *out, size_t * count))                              \
    X(const char *, dwarf_filesrc, (DwarfFiles *, size_t index, uint64_t * time, uint64_t * bytes))         \
    X(DwarfLine *, dwarf_getsrc_die, (Die * unit, uint64_t address))                                        \
    X(int, dwarf_lineno, (DwarfLine *, int *out))                                                           \
    X(const char *, dwarf_linesrc, (DwarfLine *, uint64_t * time, uint64_t * bytes))

typedef struct Libdw {
#define AS_FIELD(result, name, parameters) result(*name) parameters;
    LIBDW_FUNCTIONS(AS_FIELD)
#undef AS_FIELD
} Libdw;

// The library then stays open. Returns false if it is not installed, or is older than 0.171.
bool libdw_open(Libdw *out);

#endif
