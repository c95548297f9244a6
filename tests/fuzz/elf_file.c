// The input is a library's file, and also its image in memory. Whatever names come out of it are shortened.
#include "profiler/symbols/readable_name.h"
#include "profiler/symbols/symbol_table.h"
#include "profiler/unwind/unwind_table.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void shorten(const char *declaration) {
    ReadableName name;
    readable_name_from_declaration(declaration, &name);
    if (strlen(name.text) >= sizeof name.text || (name.text[0] == '\0') != (declaration[0] == '\0')) abort();
}

static void look_up_and_clear(SymbolTable *table) {
    for (uint32_t index = 0; index < table->functions.count && index < 8; index++) {
        uint32_t address = table->functions.ranges[index].end - 1, start = 0;
        const char *name = symbol_table_find(table, address, &start);
        if (name == NULL) continue;
        if (start > address) abort();
        shorten(name);
        // The demangler is not ours.
        if (!name_is_mangled(name)) readable_name_from_symbol(name, &(ReadableName){""});
    }
    symbol_table_clear(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes bytes = {data, size};
    const char *text = bytes_get_text(bytes, 0);
    if (text != NULL) shorten(text);
    ElfFile file;
    if (!elf_file_parse(&file, bytes)) return 0;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    build_id_format(&file.summary.build_id, build_id);
    ElfSection section;
    if (elf_file_find_section(&file, ".gnu_debuglink", &section))
        bytes_get_text(elf_file_get_contents(&file, &section), 0);

    SymbolTable table = {0};
    if (symbol_table_read_file(&table, &file, SYMBOLS_ALL)) look_up_and_clear(&table);
    if (symbol_table_read_file(&table, &file, SYMBOLS_EXPORTED)) look_up_and_clear(&table);
    Memory loaded = memory_of_image(0, data, size);
    if (symbol_table_read_exports(&table, &loaded, &(Module){.dynamic = file.summary.dynamic}))
        look_up_and_clear(&table);

    Memory segment = elf_file_view_segment(&file, file.summary.unwind_index);
    CodeRange function;
    unwind_table_find_function((UnwindTable){&segment, file.summary.unwind_index}, file.summary.code_end - 1,
                               &function);
    return 0;
}
