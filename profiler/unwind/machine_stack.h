// Reads a thread's C stack from the unwind tables of its code, so frame pointers are not needed.
//
// Thread: any. Reading takes no lock and does not allocate, so it is safe in a signal handler and inside malloc.
// Invariant: a stack holds no address of code, so it stays right when a library is unloaded.
#ifndef TYCHO_PROFILER_UNWIND_MACHINE_STACK_H
#define TYCHO_PROFILER_UNWIND_MACHINE_STACK_H

#include "tycho.h"

#include "base/os.h"

enum { MAX_MACHINE_FRAMES = 256 };

// A place in a library's code.
typedef struct CodeAddress {
    uint32_t library; // for library_get; 0 if the code is in no file
    uint32_t offset;  // from the load address; inside the call, for a frame that waits for one
} CodeAddress;

typedef struct MachineFrame {
    CodeAddress address;
    uint64_t stack_pointer : 63; // the lowest address that the frame uses
    bool calls_own : 1;          // frames of Tycho's were left out just inside this one
} MachineFrame;

// Tycho's own frames are left out.
typedef struct MachineStack {
    uint32_t count;
    bool is_cut;                             // the root was not reached
    uintptr_t cut_stack_pointer;             // then nothing is known from here towards the root
    MachineFrame frames[MAX_MACHINE_FRAMES]; // innermost first
} MachineStack;

// Call it before any reading, outside a handler. Returns false if this system's stacks cannot be read.
bool machine_stack_prepare(void);

// The caller's own stack.
void machine_stack_read_own(MachineStack *out);

// The same, and much faster for a stack that it has read before. Someone must be calling known_walks_forget.
void machine_stack_read_own_again(MachineStack *out);

// The stack that a signal interrupted. `context` is the handler's third argument.
void machine_stack_read_interrupted(const void *context, MachineStack *out);

// The stack of another thread, which was blocked with these registers. It may wake meanwhile, so the caller checks.
void machine_stack_read_blocked(uintptr_t instruction_pointer, uintptr_t stack_pointer, MachineStack *out);

// Whether the address is in Tycho's own code. It needs machine_stack_prepare too.
bool machine_code_is_own(uintptr_t address);

// Lasts as long as the process. NULL for 0.
const TychoLibrary *library_get(uint32_t library);

#endif
