// The trampolines, for x86-64. See activation.h.
//
// An activation's frame, by its distance from rbp:
//
//        0   the caller's rbp
//      -40   rbx, and r12 to r15
//      -56   the GeneratedFrame
//      -64   the stack limit
//     -272   the slots
//     -288   the CallSite of the outermost call. Each call below it takes two words: a CallSite or padding, and a
//     return
//            address
#include "vm/jit/machine/activation.h"

#include <stddef.h>

_Static_assert(sizeof(Activation) == 272 && offsetof(Activation, stack_limit) == 272 - 64 &&
                   offsetof(Activation, for_unwinder) == 272 - GENERATED_FRAME_DISTANCE,
               "the layout of an activation");

// Every frame here unwinds to the caller of machine_enter, once that has said where it has put each register. Windows
// has its own form for this, in which the frame pointer is set last.
#ifdef _WIN64
#define BEGIN(name) ".globl " #name "\n.p2align 4\n" #name ":\n.seh_proc " #name "\n"
#define END(name) ".seh_endproc\n"
#define PUSHED(reg, depth) ".seh_pushreg %" #reg "\n"
#define HAS_FRAME ".seh_stackalloc 8\n.seh_setframe %rbp, 48\n.seh_endprologue\n"
#define POPPED_ALL ""
// Takes six arguments and gives a Next as Unix does, for a function that has Windows' convention.
#define CALL(target)                                                            \
    "sub $80, %rsp\nmov %r9, 48(%rsp)\nmov %r8, 40(%rsp)\nmov %rcx, 32(%rsp)\n" \
    "mov %rdx, %r9\nmov %rsi, %r8\nmov %rdi, %rdx\nlea 64(%rsp), %rcx\n"        \
    "call " target "\nmov 64(%rsp), %rax\nmov 72(%rsp), %rdx\nadd $80, %rsp\n"
#else
#define BEGIN(name) \
    ".globl " #name "\n.hidden " #name "\n.type " #name ", @function\n.p2align 4\n" #name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
#define PUSHED(reg, depth) ".cfi_def_cfa_offset " #depth "\n.cfi_offset %" #reg ", -" #depth "\n"
#define HAS_FRAME ".cfi_def_cfa %rbp, 16\n"
#define POPPED_ALL ".cfi_def_cfa %rsp, 8\n.irp r, rbp,rbx,r12,r13,r14,r15\n.cfi_restore %\\r\n.endr\n"
#define CALL(target) "call " target "\n"
#endif

#define PUSH(reg, depth) "push %" #reg "\n" PUSHED(reg, depth)
#define FOR_EACH_SAVED(DO) DO(rbp, 16) DO(rbx, 24) DO(r12, 32) DO(r13, 40) DO(r14, 48) DO(r15, 56)
#define IN_ACTIVATION FOR_EACH_SAVED(PUSHED) HAS_FRAME

// Both leave room for every register by its number, from the stack pointer up.
#define FOR_EACH_FLOAT(instruction) ".irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14\n" instruction "\n.endr\n"
#define SAVE_REGISTERS                         \
    "mov %rsi, 48(%rsp)\nmov %rdi, 56(%rsp)\n" \
    ".irp n, 8,9,10,11\nmov %r\\n, 8*\\n(%rsp)\n.endr\n" FOR_EACH_FLOAT("movsd %xmm\\n, 128+8*\\n(%rsp)")
#define RESTORE_REGISTERS                      \
    "mov 48(%rsp), %rsi\nmov 56(%rsp), %rdi\n" \
    ".irp n, 8,9,10,11\nmov 8*\\n(%rsp), %r\\n\n.endr\n" FOR_EACH_FLOAT("movsd 128+8*\\n(%rsp), %xmm\\n")

// clang-format off
__asm__(
    ".text\n"
    BEGIN(machine_enter)
    FOR_EACH_SAVED(PUSH)
    "lea 40(%rsp), %rbp\n"
    HAS_FRAME
    "lea -288(%rbp), %rsp\n"
    "lea machine_exit(%rip), %rax\n"
    "mov %rax, -48(%rbp)\nmov %rdx, -56(%rbp)\n"
    "mov %rsp, %rax\nsub %rcx, %rax\nmov %rax, -64(%rbp)\n"
    "mov %rdi, %r14\nmov %rsi, %rbx\nmov %rdx, %rax\n"
    // rax is the code to call, and rbx its base.
    ".Ldrop_callers:\n"
    "lea -288(%rbp), %rsp\n"
    "movq $-1, (%rsp)\n"
    ".Lcall:\n"
    "push %rax\ncall *%rax\npop %rdx\n"
    "movzbl %cl, %r8d\nshl $8, %rsi\nor %rsi, %r8\nmov %rax, %rcx\n"
    "mov %rsp, %rdi\nmov %r14, %rsi\nmov %rbx, %rdx\nmov %rbp, %r9\n"
    CALL("jit_finish_return")
    // rax and rdx are a Next.
    "mov %rdx, %rbx\n"
    "test %rax, %rax\n"
    "jnz .Lgo_elsewhere\n"
    "pop %rdx\nret\n"
    ".Lgo_elsewhere:\n"
    "cmp $1, %rax\n"
    "je .Lleave\n"
    "btr $0, %rbx\n"
    "jnc .Lcall\n"
    "jmp .Ldrop_callers\n"
    ".Lleave:\n"
    "mov %edx, %eax\n"
    "lea -40(%rbp), %rsp\n"
    "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\n"
    POPPED_ALL
    "ret\n"
    END(machine_enter)

    BEGIN(machine_call_helper)
    IN_ACTIVATION
    "push %rax\n"
    "mov %rsp, %rdi\nmov %r14, %rsi\nmov %rbx, %rdx\nmov %rbp, %r9\n"
    CALL("*%rax")
    "mov %rdx, %rbx\n"
    "test %rax, %rax\n"
    "jnz .Lgo_elsewhere\n"
    "pop %rdx\nret\n"
    END(machine_call_helper)

    BEGIN(machine_call_preserving)
    IN_ACTIVATION
    "push %rbx\nmov %rsp, %rbx\nand $-16, %rsp\nsub $256, %rsp\n"
    SAVE_REGISTERS
    "mov %r14, %rdi\nmov %rax, %rsi\nxchg %rcx, %rdx\n"
    "call *%rcx\n"
    RESTORE_REGISTERS
    "mov %rbx, %rsp\npop %rbx\nret\n"
    END(machine_call_preserving)

    BEGIN(machine_exit)
    IN_ACTIVATION
    "sub $264, %rsp\n"
    SAVE_REGISTERS
    "mov %rax, (%rsp)\nmov %rcx, 8(%rsp)\nmov %rbx, 24(%rsp)\n"
    "mov %r12, 96(%rsp)\nmov %r13, 104(%rsp)\nmov %r15, 120(%rsp)\n"
    "mov %rsp, %rdi\nmov %r14, %rsi\nmov 264(%rsp), %rdx\nmov %rbp, %rcx\n"
    CALL("jit_handle_exit")
    "cmp $1, %rax\n"
    "je .Lleave\n"
    "test %rdx, %rdx\n"
    "jnz 1f\n"
    "mov %rax, 264(%rsp)\n"
    RESTORE_REGISTERS
    "mov (%rsp), %rax\nmov 8(%rsp), %rcx\n"
    "add $264, %rsp\nret\n"
    "1: mov %rdx, %rbx\njmp .Lgo_elsewhere\n"
    END(machine_exit));
// clang-format on
