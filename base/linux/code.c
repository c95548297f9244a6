// code.h for Linux. It needs glibc 2.35, whose _dl_find_object takes no lock, and x86-64 or aarch64.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/code.h"

#include "base/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

const char code_kernel_library_path[] = "[vdso]";
const char code_own_program_path[] = "/proc/self/exe";

// The kernel compares the word, and then wakes and moves no waiter at all. Every seccomp filter allows futexes.
bool code_can_read(uintptr_t address) {
    enum { COMPARE_AND_REQUEUE_PRIVATE = 4 | 128 };
    uintptr_t word = address & ~(uintptr_t)3;
    return syscall(SYS_futex, word, (long)COMPARE_AND_REQUEUE_PRIVATE, 0L, 0L, word, 0L) >= 0 || errno == EAGAIN;
}

bool code_can_allocate(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

// The linker defines the first where a program or library is all Tycho's, and in libtycho.a puts the other two around
// Tycho's code; see cmake/systems/linux.cmake.
extern const char tycho_fills_module[] __attribute__((weak, visibility("hidden")));
extern const char tycho_code_start[] __attribute__((weak, visibility("hidden")));
extern const char tycho_code_end[] __attribute__((weak, visibility("hidden")));

LoadedCode code_find_own(void) {
    LoadedCode code;
    if (code_find((uintptr_t)tycho_fills_module, &code)) return code;
    return (LoadedCode){.start = (uintptr_t)tycho_code_start, .end = (uintptr_t)tycho_code_end};
}

#if defined TYCHO_HAVE_PROFILER && defined DLFO_STRUCT_HAS_EH_DBASE && (defined __x86_64__ || defined __aarch64__)

static uintptr_t page_bytes, program_header, kernel_library_header, fiber_exit;
static const struct link_map *program;

void code_read_interrupted_registers(const void *context, Registers *out) {
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    out->known = UINT32_MAX >> (32 - REGISTER_COUNT);
#ifdef __x86_64__
    static const uint8_t places[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                   REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                   REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int index = 0; index < REGISTER_COUNT; index++) out->values[index] = (uintptr_t)machine->gregs[places[index]];
    out->instruction_pointer = (uintptr_t)machine->gregs[REG_RIP];
#else
    for (int index = 0; index < REGISTER_STACK; index++) out->values[index] = machine->regs[index];
    out->values[REGISTER_STACK] = machine->sp;
    out->instruction_pointer = machine->pc;
#endif
}

static void never_run(void) {}

// The C library does not export the function, so this makes a fiber and looks where it would return to.
static uintptr_t find_fiber_exit(void) {
    static uintptr_t stack[32];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, never_run, 0);
#ifdef __x86_64__
    return *(const uintptr_t *)context.uc_mcontext.gregs[REG_RSP];
#else
    return context.uc_mcontext.regs[30];
#endif
}

static void find_constants(void) {
    page_bytes = getauxval(AT_PAGESZ);
    program_header = getauxval(AT_PHDR) & -page_bytes;
    kernel_library_header = getauxval(AT_SYSINFO_EHDR);
    fiber_exit = find_fiber_exit();
    struct dl_find_object found;
    if (_dl_find_object((void *)getauxval(AT_ENTRY), &found) == 0) program = found.dlfo_link_map;
}

bool code_prepare(void) {
    static Once once;
    once_run(&once, find_constants);
    return code_can_read((uintptr_t)&once);
}

bool code_is_fiber_exit(uintptr_t address) {
    return address == fiber_exit;
}

// A program with gaps between its segments is found one segment at a time.
bool code_find(uintptr_t address, LoadedCode *out) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) return false;
    uintptr_t record = (uintptr_t)found.dlfo_link_map;
    *out = (LoadedCode){
        .start = (uintptr_t)found.dlfo_map_start,
        .end = (uintptr_t)found.dlfo_map_end,
        .unwind_index = (uintptr_t)found.dlfo_eh_frame,
        .file_header = found.dlfo_link_map == program ? program_header : (uintptr_t)found.dlfo_map_start,
        .load_address_field = record + offsetof(struct link_map, l_addr),
        .name_field = record + offsetof(struct link_map, l_name),
    };
    return true;
}

void code_list_permanent(uintptr_t out[PERMANENT_CODE_COUNT]) {
    out[0] = getauxval(AT_ENTRY);
    out[1] = fiber_exit;
    out[2] = (uintptr_t)never_run;
}

static char *append_hexadecimal(char *out, uintptr_t number) {
    for (int shift = (63 - __builtin_clzl(number | 1)) & ~3; shift >= 0; shift -= 4) {
        *out++ = "0123456789abcdef"[number >> shift & 15];
    }
    return out;
}

static bool read_link(const char *link, char path[PATH_MAX]) {
    static const char deleted[] = " (deleted)";
    ssize_t length = readlink(link, path, PATH_MAX - 1), suffix = sizeof deleted - 1;
    if (length <= 0) return false;
    path[length] = '\0';
    if (length > suffix && strcmp(path + length - suffix, deleted) == 0) path[length - suffix] = '\0';
    return true;
}

// The name waits at the end of the buffer while the folder is written at its start.
static void prepend_working_folder(char path[PATH_MAX]) {
    size_t bytes = strlen(path) + 1;
    char *name = memmove(path + PATH_MAX - bytes, path, bytes);
    long folder_bytes = syscall(SYS_getcwd, path, PATH_MAX - bytes);
    if (folder_bytes > 0) path[folder_bytes - 1] = '/';
    memmove(path + (folder_bytes > 0 ? folder_bytes : 0), name, bytes);
}

// The host may have changed its folder since it loaded a library by a relative name, so the kernel is asked first.
void code_find_path(const LoadedCode *code, uintptr_t start, uintptr_t end, char path[PATH_MAX]) {
    if (code->file_header == kernel_library_header) {
        memcpy(path, code_kernel_library_path, sizeof code_kernel_library_path);
        return;
    }
    if (path[0] == '/') return;
    char link[64] = "/proc/self/map_files/";
    char *rest = append_hexadecimal(link + strlen(link), start & -page_bytes);
    *rest++ = '-';
    append_hexadecimal(rest, (end + page_bytes - 1) & -page_bytes);
    if (read_link(link, path)) return;
    if (code->file_header == program_header) {
        if (read_link(code_own_program_path, path)) return;
        const char *started_as = (const char *)getauxval(AT_EXECFN);
        if (started_as != NULL) strncat(path, started_as, PATH_MAX - 1 - strlen(path));
    }
    if (path[0] != '/') prepend_working_folder(path);
}

#else

bool code_prepare(void) {
    return false;
}

void code_read_interrupted_registers(const void *context, Registers *out) {
    (void)context;
    *out = (Registers){0};
}

bool code_is_fiber_exit(uintptr_t address) {
    (void)address;
    return false;
}

bool code_find(uintptr_t address, LoadedCode *out) {
    (void)address, (void)out;
    return false;
}

void code_list_permanent(uintptr_t out[PERMANENT_CODE_COUNT]) {
    memset(out, 0, PERMANENT_CODE_COUNT * sizeof *out);
}

void code_find_path(const LoadedCode *code, uintptr_t start, uintptr_t end, char path[PATH_MAX]) {
    (void)code, (void)start, (void)end, (void)path;
}

#endif
