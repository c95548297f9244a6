// Reads the stack after every instruction of code that does unusual things to it. A stack may be cut, but never wrong.
#include "support.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100 };

static MachineStack outer, stack;
static volatile bool is_stepping;
static volatile unsigned step_count, cut_count, wrong_count;
static _Alignas(16) char fiber_stack[1 << 16];

static bool is_on_fiber(void) {
    return stack.count == 0 ||
           (uintptr_t)stack.frames[stack.count - 1].stack_pointer - (uintptr_t)fiber_stack < sizeof fiber_stack;
}

static void on_step(int number, siginfo_t *information, void *context) {
    (void)number, (void)information;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    machine_stack_read_interrupted(context, &stack);
    step_count++;
    cut_count += stack.is_cut;
    wrong_count += !stack.is_cut && !ends_like(&stack, &outer, 1) && !is_on_fiber();
}

static NEVER_INLINE void step_through(Callback *work, unsigned most_cut_percent) {
    prepare();
    machine_stack_read_own(&outer);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    is_stepping = true;
    __asm__ volatile("int3" ::: "memory");
    work();
    is_stepping = false;
    cr_log_info("%u of %u stacks are cut", cut_count, step_count);
    cr_expect_gt(step_count, 20);
    cr_expect_eq(wrong_count, 0, "%u of %u", wrong_count, step_count);
    cr_expect_leq(cut_count * 100, step_count * most_cut_percent, "%u of %u", cut_count, step_count);
}

static Callback *sample_function;

static void call_sample(void) {
    sample_function();
}

Test(steps, through_the_stubs_and_the_resolver_of_a_first_call) {
    sample_function = (Callback *)find_in_sample(open_sample("plain.so"), "sample_call_lazily");
    step_through(call_sample, 0);
}

static void ask_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

// It tries again whenever the kernel's tick has come between two of its instructions.
Test(steps, through_the_kernels_library) {
    step_through(ask_time, 0);
}

static void do_nothing(void) {}

static void call_realigned(void) {
    ((void (*)(Callback *, int))sample_function)(do_nothing, 100);
}

Test(steps, through_a_function_that_aligns_its_stack) {
    sample_function = (Callback *)find_in_sample(open_sample("plain.so"), "sample_call_realigned");
    step_through(call_realigned, 10);
}

// Under a sanitizer the rest take a great many steps, or draw its warnings.
#ifndef TYCHO_SANITIZE

static jmp_buf target;

static void jump(void) {
    longjmp(target, 1);
}

static void call_and_jump(void) {
    if (setjmp(target) == 0) ((Caller *)sample_function)(jump);
}

Test(steps, through_longjmp) {
    sample_function = (Callback *)find_in_sample(open_sample("frame_pointers.so"), "sample_call");
    call_and_jump();
    step_through(call_and_jump, 10);
}

static void throw_and_catch(void) {
    engine_throw(0);
}

Test(steps, through_a_throw) {
    throw_and_catch();
    step_through(throw_and_catch, 1);
}

static ucontext_t first, fiber;

static void run_fiber(void) {
    for (;;) swapcontext(&fiber, &first);
}

static void switch_fibers(void) {
    swapcontext(&first, &fiber);
}

Test(steps, through_a_switch_of_fibers) {
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
    makecontext(&fiber, run_fiber, 0);
    switch_fibers();
    step_through(switch_fibers, 50);
}

static void open_and_close(void) {
    dlclose(dlopen(SAMPLE_FOLDER "/plain.so", RTLD_NOW));
}

Test(steps, through_loading_and_unloading) {
    open_and_close();
    step_through(open_and_close, 2);
}

#endif
