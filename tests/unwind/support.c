#include "support.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

MachineStack captured;

void prepare(void) {
    cr_assert(machine_stack_prepare());
}

NEVER_INLINE void capture(void) {
    machine_stack_read_own(&captured);
    __asm__ volatile(""); // no tail call
}

void *open_sample(const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", strchr(name, '/') != NULL ? "" : SAMPLE_FOLDER "/", name);
    void *sample = dlopen(path, RTLD_LAZY);
    if (sample == NULL) cr_assert_fail("%s", dlerror());
    return sample;
}

void *find_in_sample(void *sample, const char *function) {
    void *found = dlsym(sample, function);
    cr_assert_not_null(found);
    return found;
}

void capture_through(void *sample) {
    ((Caller *)find_in_sample(sample, "sample_call"))(capture);
}

static bool print_symbol(void *context, const Symbol *symbol) {
    FILE *text = context;
    fprintf(text, symbol->is_inlined ? "%s[%s]" : "%s%s", ftell(text) > 0 ? " > " : "", symbol->name);
    return true;
}

const char *describe(const MachineStack *stack, const char *library) {
    static char description[1 << 14];
    description[0] = '\0';
    FILE *text = fmemopen(description, sizeof description, "w");
    SymbolReader *reader = symbol_reader_open();
    for (uint32_t index = stack->count; index-- > 0;) {
        CodeAddress address = stack->frames[index].address;
        if (address.library == 0 || strstr(library_get(address.library)->path, library) == NULL) continue;
        symbol_reader_visit(reader, address, print_symbol, text);
    }
    symbol_reader_close(reader);
    fclose(text);
    return description;
}

bool ends_like(const MachineStack *stack, const MachineStack *outer, uint32_t skipped) {
    if (stack->is_cut || stack->count + skipped < outer->count) return false;
    for (uint32_t depth = 1; depth + skipped <= outer->count; depth++) {
        const MachineFrame *left = &stack->frames[stack->count - depth], *right = &outer->frames[outer->count - depth];
        if (left->address.library != right->address.library || left->address.offset != right->address.offset ||
            left->stack_pointer != right->stack_pointer) {
            return false;
        }
    }
    return true;
}

static char scratch_folder[] = "/tmp/tycho-unwind-XXXXXX";

void enter_scratch_folder(void) {
    prepare();
    cr_assert(mkdtemp(scratch_folder) != NULL && chdir(scratch_folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void leave_scratch_folder(void) {
    nftw(scratch_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void install_sample(const char *name, const char *path, bool is_in_place) {
    char source[PATH_MAX];
    snprintf(source, sizeof source, SAMPLE_FOLDER "/%s", name);
    if (!is_in_place) unlink(path);
    FILE *from = fopen(source, "rb"), *to = fopen(path, "wb");
    cr_assert(from != NULL && to != NULL);
    for (int byte; (byte = getc(from)) != EOF;) putc(byte, to);
    fclose(from);
    fclose(to);
}

int count_descriptors(void) {
    int count = 0;
    for (int number = 0; number < 256; number++) count += fcntl(number, F_GETFD) >= 0;
    return count;
}
