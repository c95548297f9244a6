// Without memory the symbol reader says less, but nothing wrong, and it leaks nothing.
#include "profiler/symbols/symbols.h"
#include "tests/no_memory/refusals.h"

#include <dlfcn.h>
#include <string.h>

static MachineStack stack;

static void capture(void) {
    machine_stack_read_own(&stack);
    __asm__ volatile(""); // no tail call
}

static bool check_symbol(void *count, const Symbol *symbol) {
    bool is_right = strcmp(symbol->name, symbol->is_inlined ? "inlined" : "middle") == 0;
    bool is_nameless = !symbol->is_inlined && strstr(symbol->name, "plain_stripped.so+0x") != NULL;
    REQUIRE(is_right || (is_nameless && refusals_count() > 0), "the name is %s", symbol->name);
    ++*(int *)count;
    return true;
}

static void try_naming(void) {
    int count = 0;
    refusals_begin();
    SymbolReader *reader = symbol_reader_open();
    if (reader != NULL) symbol_reader_visit(reader, stack.frames[1].address, check_symbol, &count);
    refusals_end();
    REQUIRE(count == 2 || (refusals_count() > 0 && count == (reader != NULL)), "%d functions were visited", count);
    symbol_reader_close(reader);
}

int main(void) {
    void *sample = dlopen(SAMPLE_FOLDER "/plain_stripped.so", RTLD_NOW);
    REQUIRE(sample != NULL && machine_stack_prepare(), "there is no stack to name");
    ((void (*)(void (*)(void)))dlsym(sample, "sample_call"))(capture);
    refusals_try_each("naming machine code", REFUSE_MALLOC, try_naming);
    return 0;
}
