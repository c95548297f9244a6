// C code to find on stacks. Tests look for the lines that end in a name in brackets.
#include <stdint.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 400
#endif

typedef void Callback(void);

static volatile int calls;

static inline __attribute__((always_inline)) void inlined(Callback *callback) { // [inlined]
    callback();                                                                 // [inlined calls]
    calls++;
}

static __attribute__((noinline)) void middle(Callback *callback) { // [middle]
    volatile char locals[FRAME_BYTES];
    locals[0] = 1;
    inlined(callback); // [middle calls]
    calls += locals[0];
}

void sample_call(Callback *callback) {
    middle(callback);
    calls++;
}

// With an array of variable size too, gcc's table finds the caller's frame by an expression.
void sample_call_realigned(Callback *callback, int bytes) {
    _Alignas(64) volatile char aligned[64];
    volatile char variable[bytes];
    aligned[0] = variable[0] = 1;
    callback();
    calls += aligned[0] + variable[0];
}

// These two wait in a system call without saving the frame pointer, as the C library's functions do.
static inline __attribute__((always_inline)) void note_and_wait(volatile uintptr_t *registers) {
    __asm__ volatile("movq %%rsp, 8(%0); leaq 1f(%%rip), %%rax; movq %%rax, (%0);"
                     "2: movl $24, %%eax; syscall; 1: cmpq $0, (%0); jne 2b" // sched_yield
                     :
                     : "d"(registers)
                     : "rax", "rcx", "r11", "memory");
}

static __attribute__((noinline)) void wait_with_locals(volatile uintptr_t *registers) {
    volatile char locals[FRAME_BYTES];
    locals[0] = 1;
    note_and_wait(registers);
    middle((Callback *)registers[2]);
    calls += locals[0];
}

void sample_wait(volatile uintptr_t *registers) {
    wait_with_locals(registers);
    calls++;
}

void sample_wait_after_alloca(volatile uintptr_t *registers, int bytes) {
    middle((Callback *)registers[2]); // which leaves return addresses where the array will be
    volatile char variable[bytes];
    variable[0] = 1;
    note_and_wait(registers);
    calls += variable[0];
}

int sample_call_lazily(void) {
    extern int getppid(void);
    return getppid() + calls;
}
