// Linked into a copy of the command, this times each pause to compile, and prints the longest and their sum at the end.
//
// A pause starts where the program asks for code, at an entry or an exit, and ends with the compiler's session. So it
// includes mapping the space and analyzing the function. The linker's --wrap sends those calls here.
#include "vm/jit/compiler.h"
#include "vm/jit/life.h"

#include <stdio.h>
#include <time.h>

static double started, longest, total;

static double cpu_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names

__typeof__(life_get_ready) __real_life_get_ready, __wrap_life_get_ready;
__typeof__(life_is_due_to_discard) __real_life_is_due_to_discard, __wrap_life_is_due_to_discard;
__typeof__(compiler_run) __real_compiler_run, __wrap_compiler_run;

bool __wrap_life_get_ready(Vm *vm) {
    started = cpu_milliseconds();
    return __real_life_get_ready(vm);
}

bool __wrap_life_is_due_to_discard(Vm *vm) {
    started = cpu_milliseconds();
    return __real_life_is_due_to_discard(vm);
}

bool __wrap_compiler_run(Compiler *c, bool joins) {
    bool has_memory = __real_compiler_run(c, joins);
    double pause = cpu_milliseconds() - started;
    total += pause;
    if (pause > longest) longest = pause;
    return has_memory;
}

// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

__attribute__((destructor)) static void print_pauses(void) {
    printf("\n%f %f\n", longest, total);
}
