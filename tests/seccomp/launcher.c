// usage: seccomp_launcher PROGRAM [ARGUMENT...]
//
// Runs a program under a filter that kills it on any system call that a profiler might want and a service often may not
// make. These are outside systemd's @system-service, in its @resources or @privileged, or refused by Docker's default
// profile.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint32_t forbidden_calls[] = {
    // Inspecting a process
    SYS_process_vm_readv, SYS_process_vm_writev, SYS_ptrace, SYS_perf_event_open, SYS_bpf, SYS_kcmp, SYS_mincore,
    SYS_userfaultfd,
    // Resources
    SYS_setpriority, SYS_sched_setaffinity, SYS_sched_setattr, SYS_sched_setparam, SYS_sched_setscheduler,
    SYS_ioprio_set, SYS_mbind, SYS_set_mempolicy, SYS_move_pages, SYS_migrate_pages,
    // Privileges and namespaces
    SYS_unshare, SYS_setns, SYS_capset, SYS_chroot, SYS_fchown, SYS_fchownat, SYS_personality};

enum { FORBIDDEN_COUNT = sizeof forbidden_calls / sizeof *forbidden_calls };

int main(int argument_count, char **arguments) {
    if (argument_count < 2) return EXIT_FAILURE;
    struct sock_filter steps[2 * FORBIDDEN_COUNT + 2];
    uint16_t length = 0;
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (size_t index = 0; index < FORBIDDEN_COUNT; index++) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, forbidden_calls[index], 0, 1);
        steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    }
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

    struct sock_fprog filter = {length, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(arguments[1], arguments + 1);
    perror("seccomp_launcher");
    return EXIT_FAILURE;
}
