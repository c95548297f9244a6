// Reading stacks: whole ones, and those that cannot be finished.
#include "support.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

TestSuite(stacks, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static const char *const through_sample = "sample_call > middle > [inlined]";

static void expect_whole(const MachineStack *stack, const char *library, const char *functions) {
    cr_expect_not(stack->is_cut, "%s", library);
    const char *found = describe(stack, library);
    cr_expect_str_eq(found, functions, "%s: %s", library, found);
}

Test(stacks, reach_the_root_however_the_code_was_built) {
    static MachineStack outer;
    machine_stack_read_own(&outer);
    const char *names[] = {"plain.so", "plain_without_id.so", "frame_pointers.so", "unoptimized.so"};
    for (size_t index = 0; index < 2 * sizeof names / sizeof *names; index++) { // the second time from the cache
        capture_through(open_sample(names[index / 2]));
        expect_whole(&captured, names[index / 2], through_sample);
        cr_expect(ends_like(&captured, &outer, 1));
        for (uint32_t frame = 1; frame < captured.count; frame++) {
            cr_expect(captured.frames[frame].stack_pointer > captured.frames[frame - 1].stack_pointer);
        }
    }
    cr_expect_eq(strncmp(describe(&outer, "unwind_test"), "_start > ", strlen("_start > ")), 0);
}

Test(stacks, pass_a_function_that_aligns_its_stack) {
    ((void (*)(Callback *, int))find_in_sample(open_sample("plain.so"), "sample_call_realigned"))(capture, 100);
    expect_whole(&captured, "plain.so", "sample_call_realigned");
}

Test(stacks, are_cut_at_a_function_without_a_table) {
    capture_through(open_sample("without_tables.so"));
    cr_expect(captured.is_cut);
    cr_assert_eq(captured.count, 2);
    cr_expect_str_eq(describe(&captured, "without_tables.so"), "middle > [inlined]");
    cr_expect(captured.cut_stack_pointer == captured.frames[1].stack_pointer);
}

Test(stacks, are_cut_at_code_that_is_in_no_file) {
    const uint8_t code[] = {0x50, 0xFF, 0xD7, 0x58, 0xC3}; // push %rax; call *%rdi; pop %rax; ret
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    cr_assert_eq(mprotect(page, 4096, PROT_READ | PROT_EXEC), 0);
    ((Caller *)page)(capture);
    cr_expect(captured.is_cut);
    cr_assert_eq(captured.count, 2);
    cr_expect_eq(captured.frames[1].address.library, 0);
}

static NEVER_INLINE void descend(int depth) {
    if (depth > 0) descend(depth - 1);
    if (depth == 0) capture();
    __asm__ volatile("");
}

Test(stacks, keep_their_innermost_frames_when_they_are_too_deep) {
    descend(MAX_MACHINE_FRAMES);
    cr_expect(captured.is_cut);
    cr_assert_eq(captured.count, MAX_MACHINE_FRAMES);
    cr_expect(captured.cut_stack_pointer > captured.frames[MAX_MACHINE_FRAMES - 1].stack_pointer);
}

// The two builds differ in the size of a frame, and not in where anything is.
static void expect_rows_of_the_new_library(const char *old, const char *new) {
    install_sample(old, "./reloaded.so", false);
    void *sample = open_sample("./reloaded.so"), *old_address = find_in_sample(sample, "sample_call");
    capture_through(sample);
    expect_whole(&captured, "reloaded.so", through_sample);
    uintptr_t old_bytes = captured.frames[2].stack_pointer - captured.frames[1].stack_pointer;
    dlclose(sample);
    install_sample(new, "./reloaded.so", false);
    sample = open_sample("./reloaded.so");
    capture_through(sample);
    cr_expect_not(captured.is_cut);
    cr_assert_gt(captured.count, 3);
    cr_expect(captured.frames[2].stack_pointer - captured.frames[1].stack_pointer == old_bytes + 320);
    if (find_in_sample(sample, "sample_call") != old_address) cr_log_info("the loader chose another address");
    dlclose(sample);
}

Test(stacks, are_right_when_another_library_takes_the_place_of_one) {
    expect_rows_of_the_new_library("plain.so", "changed.so");
}

Test(stacks, are_right_when_neither_library_has_a_build_id) {
    expect_rows_of_the_new_library("plain_without_id.so", "changed_without_id.so");
}

Test(stacks, give_a_library_one_number_however_often_it_is_loaded) {
    uint32_t numbers[2];
    for (int round = 0; round < 2; round++) {
        void *sample = open_sample("plain.so");
        capture_through(sample);
        numbers[round] = captured.frames[1].address.library;
        dlclose(sample);
        open_sample("changed.so");
    }
    cr_expect_eq(numbers[0], numbers[1]);
    const TychoLibrary *library = library_get(numbers[0]);
    cr_expect_str_eq(library->path, SAMPLE_FOLDER "/plain.so");
    cr_expect_geq(strspn(library->build_id, "0123456789abcdef"), 16);
    uint32_t offset = captured.frames[1].address.offset;
    cr_expect(library->code_start <= offset && offset < library->code_end);
}

Test(stacks, find_a_relative_path_after_the_host_has_changed_its_folder) {
    install_sample("plain.so", "relative.so", false);
    char *path = realpath("relative.so", NULL);
    void *sample = open_sample("./relative.so");
    cr_assert_eq(chdir("/"), 0);
    capture_through(sample);
    cr_expect_str_eq(library_get(captured.frames[1].address.library)->path, path);
    free(path);
}

// ---- Threads, fibers and signals ----

static void *run_thread(void *sample) {
    capture_through(sample);
    return NULL;
}

Test(stacks, end_at_the_start_of_a_thread) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, run_thread, open_sample("plain.so")), 0);
    pthread_join(thread, NULL);
    expect_whole(&captured, "plain.so", through_sample);
}

static _Alignas(16) char other_stack[1 << 16];

Test(stacks, end_at_the_start_of_a_fiber) {
    static ucontext_t outer, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    fiber.uc_link = &outer;
    makecontext(&fiber, capture, 0);
    swapcontext(&outer, &fiber);
    expect_whole(&captured, "", "capture");
}

static ucontext_t *fiber_caller;

// As small libraries of fibers do, this runs a function on another stack, with a return address of our choice.
static void start_own_fiber(uintptr_t return_address, Callback *function) {
    static ucontext_t outer, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    makecontext(&fiber, function, 0);
    *(uintptr_t *)fiber.uc_mcontext.gregs[REG_RSP] = return_address;
    fiber_caller = &outer;
    swapcontext(&outer, &fiber);
}

static void capture_and_leave(void) {
    capture();
    setcontext(fiber_caller);
}

Test(stacks, end_at_a_fiber_that_would_return_to_nowhere_but_not_at_any_word) {
    uintptr_t function = (uintptr_t)find_in_sample(open_sample("plain.so"), "sample_call");
    start_own_fiber(0, capture_and_leave);
    expect_whole(&captured, "", "capture_and_leave > capture");
    start_own_fiber(function, capture_and_leave);
    expect_whole(&captured, "", "capture_and_leave > capture");
    start_own_fiber(function + 1, capture_and_leave);
    cr_expect(captured.is_cut);
    cr_expect_eq(captured.count, 2);
}

static MachineStack interrupted;

static void on_signal(int number, siginfo_t *information, void *context) {
    (void)number, (void)information;
    machine_stack_read_interrupted(context, &interrupted);
    capture();
}

static void raise_signal(void) {
    raise(SIGUSR1);
}

Test(stacks, go_from_a_handler_on_an_alternate_stack_to_what_it_interrupted) {
    stack_t before;
    cr_assert_eq(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, &before), 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    ((Caller *)find_in_sample(open_sample("plain.so"), "sample_call"))(raise_signal);
    sigaltstack(&before, NULL);
    expect_whole(&interrupted, "plain.so", through_sample);
    cr_expect(ends_like(&captured, &interrupted, 0));
    cr_expect_gt(captured.count, interrupted.count);
}

Test(stacks, never_fault_on_wrong_registers_and_keep_errno) {
    enum { PAGE = 4096, WORDS = PAGE / sizeof(uintptr_t) };
    uintptr_t *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(pages + WORDS, PAGE, PROT_NONE), 0);
    uintptr_t bases[] = {(uintptr_t)pages, (uintptr_t)pages + PAGE / 2, (uintptr_t)qsort, (uintptr_t)getenv, 1, -PAGE};
    unsigned seed = 1, cut_count = 0, rounds = 2000;
    static ucontext_t context;
    for (unsigned round = 0; round < rounds; round++) {
        for (size_t index = 0; index < WORDS + NGREG; index++) {
            uintptr_t word = bases[rand_r(&seed) % 6] + (unsigned)rand_r(&seed) % PAGE;
            if (index < WORDS) pages[index] = word;
            if (index >= WORDS) context.uc_mcontext.gregs[index - WORDS] = (greg_t)word;
        }
        const greg_t *registers = context.uc_mcontext.gregs;
        errno = EDOM;
        machine_stack_read_interrupted(&context, &captured);
        cut_count += captured.is_cut;
        machine_stack_read_blocked((uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP], &captured);
        if (errno != EDOM) cr_assert_fail("errno is %d", errno);
    }
    cr_expect_gt(cut_count, rounds * 9 / 10);
}

// ---- Blocked threads ----

static void do_nothing(void) {}

// The sample notes its instruction and stack pointers in the first two, and waits until the first is cleared.
static volatile uintptr_t waiter_registers[3];

static void *run_waiter(void *wait) {
    ((void (*)(volatile uintptr_t *, int))wait)(waiter_registers, 1000);
    return NULL;
}

static void read_waiter(const char *library, const char *function) {
    pthread_t thread;
    waiter_registers[2] = (uintptr_t)do_nothing;
    cr_assert_eq(pthread_create(&thread, NULL, run_waiter, find_in_sample(open_sample(library), function)), 0);
    while (waiter_registers[0] == 0) sched_yield();
    int descriptor_count = count_descriptors();
    machine_stack_read_blocked(waiter_registers[0], waiter_registers[1], &captured);
    cr_expect_eq(count_descriptors(), descriptor_count);
    waiter_registers[0] = 0;
    pthread_join(thread, NULL);
}

Test(stacks, of_a_blocked_thread_are_whole_even_where_they_need_the_frame_pointer) {
    const char *names[] = {"plain.so", "frame_pointers.so", "unoptimized.so"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        read_waiter(names[index], "sample_wait");
        expect_whole(&captured, names[index], "sample_wait > wait_with_locals > [note_and_wait]");
    }
}

Test(stacks, of_a_blocked_thread_are_cut_at_a_frame_of_unknown_size) {
    read_waiter("plain.so", "sample_wait_after_alloca");
    cr_expect(captured.is_cut);
    cr_expect_str_eq(describe(&captured, ""), "sample_wait_after_alloca > [note_and_wait]");
}

static atomic_bool has_finished;

static void *map_and_unmap(void *page) {
    while (!has_finished) {
        mprotect(page, 4096, PROT_READ);
        mprotect(page, 4096, PROT_NONE);
    }
    return NULL;
}

Test(stacks, of_a_blocked_thread_may_vanish_while_they_are_read) {
    void *sample = open_sample("plain.so");
    capture_through(sample);
    const MachineFrame frame = captured.frames[2];
    uintptr_t inside = library_get(frame.address.library)->load_address + frame.address.offset + 1;
    uintptr_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t index = 0; index < 4096 / sizeof *page; index++) page[index] = inside;
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, map_and_unmap, page), 0);
    for (int round = 0; round < 1000; round++) {
        machine_stack_read_blocked(inside, (uintptr_t)page, &captured);
        if (!captured.is_cut) cr_assert_fail("a stack without a root is whole");
    }
    has_finished = true;
    pthread_join(thread, NULL);
}
