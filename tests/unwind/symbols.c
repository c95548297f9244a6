// Naming the code on a stack, from whatever its files have.
#include "support.h"

#include "profiler/symbols/elf_file.h"
#include "profiler/symbols/readable_name.h"
#include "profiler/unwind/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(symbols, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static const char *const through_sample = "sample_call > middle > [inlined]";

typedef struct Found {
    uint32_t count;
    Symbol symbols[8];
    char names[8][512];
    char files[8][512];
} Found;

static bool keep_symbol(void *context, const Symbol *symbol) {
    Found *found = context;
    snprintf(found->names[found->count], sizeof *found->names, "%s", symbol->name);
    snprintf(found->files[found->count], sizeof *found->files, "%s", symbol->file != NULL ? symbol->file : "");
    found->symbols[found->count++] = *symbol;
    return found->count < 8;
}

static Found find_with(SymbolReader *reader, CodeAddress address) {
    Found found = {0};
    symbol_reader_visit(reader, address, keep_symbol, &found);
    return found;
}

static Found find(CodeAddress address) {
    SymbolReader *reader = symbol_reader_open();
    Found found = find_with(reader, address);
    symbol_reader_close(reader);
    return found;
}

static int find_line(const char *mark) {
    FILE *source = fopen(SOURCE_FOLDER "/sample.c", "r");
    char text[256];
    int line = 1;
    while (fgets(text, sizeof text, source) != NULL && strstr(text, mark) == NULL) line++;
    fclose(source);
    return line;
}

static void expect_files_and_lines(void) {
    Found found = find(captured.frames[1].address);
    cr_assert_eq(found.count, 2);
    cr_expect_str_eq(found.names[0], "middle");
    cr_expect_str_eq(found.names[1], "inlined");
    cr_expect(found.files[0][0] == '/' && strstr(found.files[0], "/../") == NULL, "%s", found.files[0]);
    cr_expect(strstr(found.files[0], "/libraries/sample.c") != NULL && access(found.files[0], R_OK) == 0);
    cr_expect_str_eq(found.files[1], found.files[0]);
    cr_expect_eq(found.symbols[0].definition_line, find_line("[middle]"));
    cr_expect_eq(found.symbols[0].line, find_line("[middle calls]"));
    cr_expect_eq(found.symbols[1].definition_line, find_line("[inlined]"));
    cr_expect_eq(found.symbols[1].line, find_line("[inlined calls]"));
    cr_expect(!found.symbols[0].is_inlined && found.symbols[1].is_inlined);
}

static void capture_in_copy(const char *name) {
    install_sample(name, "copy.so", false);
    void *sample = open_sample("./copy.so");
    capture_through(sample);
    dlclose(sample);
}

// How `middle` shows without its name. Stripping moves no code.
static const char *spell_nameless_middle(void) {
    static char text[64];
    capture_through(open_sample("plain.so"));
    snprintf(text, sizeof text, "sample_call > copy.so+0x%x",
             find(captured.frames[1].address).symbols[0].function_offset);
    return text;
}

Test(symbols, have_files_and_lines_after_their_library_is_unloaded) {
    capture_in_copy("plain.so");
    expect_files_and_lines();
}

Test(symbols, come_from_a_linked_debug_file) {
    install_sample("plain.debug", "plain.debug", false);
    capture_in_copy("plain_stripped.so");
    expect_files_and_lines();
}

Test(symbols, come_from_a_debug_file_that_only_its_checksum_confirms) {
    cr_assert_eq(mkdir(".debug", 0700), 0);
    install_sample("plain_without_id.debug", ".debug/plain_without_id.debug", false);
    capture_in_copy("plain_without_id_stripped.so");
    expect_files_and_lines();
    install_sample("changed_without_id.so", ".debug/plain_without_id.debug", false);
    cr_expect_not_null(strstr(describe(&captured, "copy.so"), "sample_call > copy.so+0x"));
}

Test(symbols, of_stripped_code_are_its_library_and_the_start_of_its_function) {
    const char *expected = spell_nameless_middle();
    capture_in_copy("plain_stripped.so");
    cr_expect_str_eq(describe(&captured, "copy.so"), expected);
    install_sample("changed.so", "plain.debug", false);
    cr_expect_str_eq(describe(&captured, "copy.so"), expected, "another build's debug file was used");
}

Test(symbols, never_come_from_a_file_that_has_replaced_the_library) {
    const char *builds[][2] = {{"plain.so", "changed.so"}, {"plain_without_id.so", "changed_without_id.so"}};
    for (int index = 0; index < 2; index++) {
        capture_in_copy(builds[index][0]);
        cr_expect_str_eq(describe(&captured, "copy.so"), through_sample);
        install_sample(builds[index][1], "copy.so", false);
        cr_assert_eq(utimensat(AT_FDCWD, "copy.so", (struct timespec[]){{1, 0}, {1, 0}}, 0), 0); // the clock is coarse
        cr_expect_eq(strncmp(find(captured.frames[1].address).names[0], "copy.so+0x", strlen("copy.so+0x")), 0);
    }
}

Test(symbols, of_a_loaded_library_whose_file_is_gone_are_its_exports) {
    const char *expected = spell_nameless_middle();
    install_sample("plain.so", "copy.so", false);
    capture_through(open_sample("./copy.so"));
    unlink("copy.so");
    cr_expect_str_eq(describe(&captured, "copy.so"), expected);
}

Test(symbols, of_the_kernels_library_are_found_in_memory) {
    void *kernel = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (kernel == NULL) cr_skip_test("there is no vdso");
    uintptr_t address = (uintptr_t)dlsym(kernel, "__vdso_time");
    Memory memory = {0};
    Module module;
    cr_assert(libraries_find_module(&memory, address, &module));
    cr_expect_str_eq(library_get(module.library)->path, "[vdso]");
    cr_expect_str_eq(find((CodeAddress){module.library, (uint32_t)(address - module.load_address)}).names[0], "time");
}

Test(symbols, call_the_linkers_stubs_what_they_are) {
    capture_in_copy("plain.so");
    ElfFile file;
    ElfSection stubs;
    cr_assert(elf_file_open(&file, "copy.so") && elf_file_find_section(&file, ".plt", &stubs));
    CodeAddress address = {captured.frames[1].address.library, (uint32_t)(stubs.address + stubs.length - 1)};
    cr_expect_str_eq(find(address).names[0], "copy.so (PLT)");
    elf_file_close(&file);
}

Test(symbols, survive_a_file_that_is_emptied_while_the_reader_is_open) {
    capture_in_copy("plain.so");
    SymbolReader *reader = symbol_reader_open();
    cr_expect_str_eq(find_with(reader, captured.frames[2].address).names[0], "sample_call");
    cr_assert_eq(truncate("copy.so", 0), 0);
    cr_expect_not_null(strstr(find_with(reader, captured.frames[1].address).names[0], "copy.so+0x"));
    symbol_reader_close(reader);
}

Test(symbols, leave_descriptors_and_errno_alone_and_wait_out_a_lack_of_descriptors) {
    capture_in_copy("plain.so");
    int descriptor_count = count_descriptors();
    SymbolReader *reader = symbol_reader_open();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    errno = EDOM;
    Found starved = find_with(reader, captured.frames[1].address);
    int error = errno;
    setrlimit(RLIMIT_NOFILE, &limit);
    cr_expect_eq(error, EDOM);
    cr_expect_not_null(strstr(starved.names[0], "copy.so+0x"));
    cr_expect_str_eq(find_with(reader, captured.frames[1].address).names[0], "middle");
    cr_expect_eq(count_descriptors(), descriptor_count);
    symbol_reader_close(reader);
}

// Without a descriptor, libdw cannot be opened.
Test(symbols, include_static_functions_without_libdw) {
    capture_in_copy("plain.so");
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    SymbolReader *reader = symbol_reader_open();
    setrlimit(RLIMIT_NOFILE, &limit);
    cr_expect_null(dlerror());
    Found found = find_with(reader, captured.frames[1].address);
    cr_expect_eq(found.count, 1);
    cr_expect_str_eq(found.names[0], "middle");
    symbol_reader_close(reader);
}

Test(symbols, of_cxx_are_qualified_also_when_inlined) {
    engine_call(capture);
    Found found = find(captured.frames[1].address);
    cr_assert_eq(found.count, 3);
    cr_expect_str_eq(found.names[0], "engine::(anonymous namespace)::World<int>::step");
    cr_expect_eq(strncmp(found.names[1], found.names[0], strlen(found.names[0])), 0, "%s", found.names[1]);
    cr_expect_not_null(strstr(found.names[1], "}::operator()"), "%s", found.names[1]);
    cr_expect_eq(found.symbols[1].definition_line, found.symbols[0].definition_line + 1);
    cr_expect_str_eq(found.names[2], "engine::(anonymous namespace)::World<int>::visit");
}

Test(symbols, are_shortened_to_what_a_programmer_calls_them) {
    static const char *const cases[][2] = {
        {"step.constprop.0.isra.0", "step"},
        {"step.cold", "step"},
        {"step.colder", "step.colder"},
        {"main.run", "main.run"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_Z", "_Z"},
        {"_ZL4stepid.part.0", "step"},
        {"_ZNK5World4sizeEv.cold", "World::size"},
        {"_ZN5WorldD2Ev", "World::~World"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_Z3addIiEDTplfp_fp_ET_", "add<int>"},
        {"_Z4nameB5cxx11v", "name"},
        {"_Znwm", "operator new"},
        {"_ZdaPv", "operator delete[]"},
        {"_ZN1AclEi", "A::operator()"},
        {"_ZN1AltERKS_", "A::operator<"},
        {"_ZN1AptEv", "A::operator->"},
        {"_ZNK1AcvjEv", "A::operator unsigned int"},
        {"_ZlsIiER1AS1_T_", "operator<< <int>"},
        {"_ZZ4stepiENKUlvE_clEv", "step::{lambda()#1}::operator()"},
        {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"},
        {"_ZThn8_N1A4stepEv", "non-virtual thunk to A::step"},
        {"_ZNSt6vectorIS_IS_IiSaIiEESaIS1_EESaIS3_EE5clearEv", "std::vector<...>::clear"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        ReadableName name;
        readable_name_from_symbol(cases[index][0], &name);
        cr_expect_str_eq(name.text, cases[index][1], "%s gives %s", cases[index][0], name.text);
    }
}
