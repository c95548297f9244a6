// See standard_names.h.
#include "vm/stdlib/standard_names.h"

#include "vm/stdlib/base_values.h"

#include <stdio.h>

static const StandardNames base_value_names = {"", base_value_functions, NULL};
static const StandardNames require_names = {"", NULL, (const luaL_Reg[]){{"require", package_require}, {0}}};

static const StandardNames *const libraries[] = {
    &base_names, &base_next_names, &base_value_names, &require_names, &string_names,  &table_names, &math_names,
    &io_names,   &file_names,      &os_names,         &utf8_names,    &package_names, &debug_names, &coroutine_names,
};
enum { LIBRARY_COUNT = sizeof libraries / sizeof(const StandardNames *) };

// Its name is NULL past the last.
static luaL_Reg entry_at(const StandardNames *library, size_t index) {
    if (library->builtins == NULL) return library->functions[index];
    return (luaL_Reg){library->builtins[index].name, library->builtins[index].builtin.function};
}

bool standard_names_find(lua_CFunction function, char out[STANDARD_NAME_BYTES]) {
    for (size_t library = 0; library < LIBRARY_COUNT && function != NULL; library++) {
        luaL_Reg entry;
        for (size_t index = 0; (entry = entry_at(libraries[library], index)).name != NULL; index++) {
            if (entry.func != function) continue;
            snprintf(out, STANDARD_NAME_BYTES, "%s%s", libraries[library]->prefix, entry.name);
            return true;
        }
    }
    return false;
}

AddressRange standard_names_measure(void) {
    AddressRange range = {UINTPTR_MAX, 0};
    for (size_t library = 0; library < LIBRARY_COUNT; library++) {
        luaL_Reg entry;
        for (size_t index = 0; (entry = entry_at(libraries[library], index)).name != NULL; index++) {
            uintptr_t address = (uintptr_t)entry.func;
            if (address != 0 && address < range.lowest) range.lowest = address;
            if (address > range.highest) range.highest = address;
        }
    }
    return range;
}

const char *standard_names_find_made(lua_CFunction function) {
    static const luaL_Reg names[] = {
        {"ipairs iterator", base_ipairs_step},
        {"coroutine.wrap function", coroutine_call_wrapped},
        {"FILE*:lines iterator", io_lines_step},
        {"io.lines iterator", io_lines_step_or_close},
        {"string.gmatch iterator", string_library_gmatch_step},
        {"utf8.codes iterator", utf8_library_step_strict},
        {"utf8.codes iterator", utf8_library_step_lax},
    };
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (names[index].func == function) return names[index].name;
    }
    return NULL;
}
