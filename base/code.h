// What Tycho asks of the system to read C stacks: where machine code is loaded, and what a thread's registers hold.
// Each system defines these. If code_prepare always fails, there are no native frames.
//
// Thread: any. All but code_prepare take no lock and do not allocate, so they are safe in a signal handler. They may
// change errno.
#ifndef TYCHO_BASE_CODE_H
#define TYCHO_BASE_CODE_H

#include "base/portable.h"

#include <limits.h>

// ---- Registers, as DWARF numbers them ----

// A call keeps the PRESERVED_REGISTERS. A function saves at most SAVED_REGISTER_COUNT, with its return address.
#ifdef __aarch64__
enum { REGISTER_FRAME = 29, REGISTER_STACK = 31, REGISTER_COUNT = 32, SAVED_REGISTER_COUNT = 12 };
#define PRESERVED_REGISTERS UINT32_C(0x3FF80000) // x19 to x29
#else
enum { REGISTER_FRAME = 6, REGISTER_STACK = 7, REGISTER_COUNT = 17, SAVED_REGISTER_COUNT = 7 };
#define PRESERVED_REGISTERS UINT32_C(0xF048) // rbx, rbp, and r12 to r15
#endif

typedef struct Registers {
    uintptr_t instruction_pointer;
    uint32_t known; // a bit for each of `values`
    uintptr_t values[REGISTER_COUNT];
} Registers;

// Those of the function that this is inlined in.
ALWAYS_INLINE void code_read_own_registers(Registers *out) {
    out->known = PRESERVED_REGISTERS | UINT32_C(1) << REGISTER_STACK;
#if defined __x86_64__
    __asm__ volatile("movq %%rbx, 3*8(%1); movq %%rbp, 6*8(%1); movq %%rsp, 7*8(%1); movq %%r12, 12*8(%1);"
                     "movq %%r13, 13*8(%1); movq %%r14, 14*8(%1); movq %%r15, 15*8(%1); leaq 0(%%rip), %0"
                     : "=a"(out->instruction_pointer)
                     : "c"(out->values)
                     : "memory");
#elif defined __aarch64__
    __asm__ volatile("stp x19, x20, [%1, 19*8]; stp x21, x22, [%1, 21*8]; stp x23, x24, [%1, 23*8]\n"
                     "stp x25, x26, [%1, 25*8]; stp x27, x28, [%1, 27*8]; mov x9, sp; str x29, [%1, 29*8]\n"
                     "str x9, [%1, 31*8]; adr %0, ."
                     : "=r"(out->instruction_pointer)
                     : "r"(out->values)
                     : "x9", "memory");
#else
    *out = (Registers){0};
#endif
}

// `context` is a signal handler's third argument.
void code_read_interrupted_registers(const void *context, Registers *out);

// ---- Loaded code ----

// Returns false if the rest cannot be used on this system.
bool code_prepare(void);

// A program or a shared library in memory. Another thread may unload it, so these are addresses to read with care.
typedef struct LoadedCode {
    uintptr_t start;
    uintptr_t end;
    uintptr_t unwind_index;       // its .eh_frame_hdr, or 0
    uintptr_t file_header;        // where its file's first byte is
    uintptr_t load_address_field; // a word that holds what was added to the file's own addresses
    uintptr_t name_field;         // a word that points to the name that it was loaded by, which may be empty
} LoadedCode;

bool code_find(uintptr_t address, LoadedCode *out);

// Gives the `start` and `end` of Tycho's own code, which are 0 if it cannot be told from the host's.
LoadedCode code_find_own(void);

// Gives an address in each of some libraries that outlast Tycho's code, such as the program. Any may be 0.
enum { PERMANENT_CODE_COUNT = 3 };
void code_list_permanent(uintptr_t out[PERMANENT_CODE_COUNT]);

// Replaces the name in `path` by an absolute path, if it is not one. A part of the file is mapped from `start` to
// `end`.
void code_find_path(const LoadedCode *code, uintptr_t start, uintptr_t end, char path[PATH_MAX]);

// The path that is given to the kernel's own library. It has no file, but its whole image is in memory.
extern const char code_kernel_library_path[];

// Opens the running program even after its file has been replaced.
extern const char code_own_program_path[];

// Whether a function that returns to `address` is the first of a fiber that makecontext made.
bool code_is_fiber_exit(uintptr_t address);

// Whether reading the byte at `address` would not fault just now.
bool code_can_read(uintptr_t address);

// Whether the process could have this much more memory just now. It leaves malloc alone, whose statistics and
// thresholds are the host's.
bool code_can_allocate(size_t bytes);

#endif
