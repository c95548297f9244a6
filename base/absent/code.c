// For a system whose C stacks are not read. See code.h.
#include "base/code.h"

#include <string.h>

const char code_kernel_library_path[] = "";
const char code_own_program_path[] = "";

bool code_prepare(void) {
    return false;
}

void code_read_interrupted_registers(const void *context, Registers *out) {
    (void)context;
    *out = (Registers){0};
}

bool code_find(uintptr_t address, LoadedCode *out) {
    (void)address, (void)out;
    return false;
}

LoadedCode code_find_own(void) {
    return (LoadedCode){0};
}

void code_list_permanent(uintptr_t out[PERMANENT_CODE_COUNT]) {
    memset(out, 0, PERMANENT_CODE_COUNT * sizeof *out);
}

void code_find_path(const LoadedCode *code, uintptr_t start, uintptr_t end, char path[PATH_MAX]) {
    (void)code, (void)start, (void)end, (void)path;
}

bool code_is_fiber_exit(uintptr_t address) {
    (void)address;
    return false;
}

bool code_can_read(uintptr_t address) {
    (void)address;
    return false;
}
