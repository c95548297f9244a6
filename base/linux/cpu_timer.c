// Timers on a thread's CPU time, on Linux: a POSIX timer, and a perf event. See cpu_timer.h.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/cpu_timer.h"

#include "base/linux/thread_id.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// A signal that a host could block would wait, and then cut short a ppoll() that unblocks it. glibc keeps this one for
// passing setuid() on to each thread, so it leaves it out of every mask and refuses handlers for it. Its own handler is
// installed once, with the process's second thread, and still gets every signal that is not a timer's.
enum { CPU_TIMER_SIGNAL = 33 };

typedef void (*SignalHandler)(int number, siginfo_t *details, void *context);

static _Atomic SignalHandler c_library_handler;

enum { MAX_USER_TIMERS = 1024, USER_TIMER_TICKS = 256 };

static _Atomic(UserTimer *) user_timers[MAX_USER_TIMERS]; // by descriptor

static void handle_cpu_timer(int number, siginfo_t *details, void *context) {
    if (details->si_code == SI_TIMER) {
        CpuTimer *timer = details->si_value.sival_ptr;
        timer->on_tick(timer, context);
    } else if (details->si_code == POLL_IN || details->si_code == POLL_HUP) {
        UserTimer *timer = user_timers[(unsigned)details->si_fd % MAX_USER_TIMERS];
        if (timer == NULL) return;
        timer->fired_count++;
        timer->on_tick(timer, context);
    } else {
        atomic_load (&c_library_handler)(number, details, context);
    }
}

static bool share_signal_with_c_library(void) {
    struct {
        SignalHandler handler;
        unsigned long flags;
        uintptr_t rest[2];
    } action = {0};
    if (c_library_handler != NULL) return true;
    if (syscall(SYS_rt_sigaction, CPU_TIMER_SIGNAL, NULL, &action, sizeof(uint64_t)) != 0) return false;
    if (!(action.flags & SA_SIGINFO)) return false;
    c_library_handler = action.handler;
    action.handler = handle_cpu_timer;
    syscall(SYS_rt_sigaction, CPU_TIMER_SIGNAL, &action, NULL, sizeof(uint64_t));
    return true;
}

// The kernel checks such a timer only at its tick, so the shortest interval makes it fire at every one.
bool cpu_timer_start(CpuTimer *timer, CpuClock thread) {
    if (!share_signal_with_c_library()) return false;
    struct {
        union sigval value;
        int signal_number, manner, thread_id, padding[11];
    } event = {{.sival_ptr = timer}, CPU_TIMER_SIGNAL, SIGEV_THREAD_ID, thread_id_of(thread), {0}};
    int handle = 0;
    if (syscall(SYS_timer_create, (clockid_t)thread, &event, &handle) != 0) return false;
    timer->handle = handle;
    syscall(SYS_timer_settime, handle, 0, &(struct itimerspec){{0, 1000}, {0, 1000}}, NULL);
    return true;
}

void cpu_timer_stop(CpuTimer *timer) {
    syscall(SYS_timer_delete, (int)timer->handle);
}

int64_t cpu_timer_period_nanoseconds(void) {
    struct timespec period;
    clock_getres(CLOCK_MONOTONIC_COARSE, &period);
    return period.tv_nsec;
}

int64_t cpu_timer_read_kernel_nanoseconds(void) {
    enum { OWN_TICKS_IN_ALL = -4, OWN_TICKS_IN_USER_CODE = -3 }; // clocks, as the kernel packs them
    return cpu_clock_read(OWN_TICKS_IN_ALL) - cpu_clock_read(OWN_TICKS_IN_USER_CODE);
}

// These are bare system calls, since a sanitizer keeps one table of descriptors. The event is described here since musl
// comes without the kernel's headers.
static int open_task_clock(CpuClock thread, int64_t period_nanoseconds) {
    enum { SOFTWARE = 1, TASK_CLOCK = 1, DISABLED = 1 << 0, EXCLUDE_KERNEL = 1 << 5, EXCLUDE_HYPERVISOR = 1 << 6 };
    struct {
        uint32_t type, size;
        uint64_t event, period, sample_type, read_format, flags, rest[2];
    } event = {SOFTWARE, sizeof event, TASK_CLOCK, (uint64_t)period_nanoseconds,
               .flags = DISABLED | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR};
    return (int)syscall(SYS_perf_event_open, &event, thread_id_of(thread), -1, -1, 0);
}

static bool allow_ticks(const UserTimer *timer, unsigned count) {
    return syscall(SYS_ioctl, timer->handle, _IO('$', 2), count) == 0; // PERF_EVENT_IOC_REFRESH
}

// Where the user's queue of signals is at RLIMIT_SIGPENDING, the kernel sends SIGIO instead, which ends the process. A
// POSIX timer is safe, since it reserves its place. The queue's line follows a list of groups, which can be long.
static bool has_room_for_signals(void) {
    char status[8192] = "";
    int file = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY);
    if (file < 0) return false;
    syscall(SYS_read, file, status, sizeof status - 1);
    syscall(SYS_close, file);
    const char *line = strstr(status, "\nSigQ:");
    if (line == NULL) return false;
    char *slash = NULL;
    uint64_t queued = strtoull(line + strlen("\nSigQ:"), &slash, 10);
    return *slash == '/' && queued + 2 * (uint64_t)USER_TIMER_TICKS <= strtoull(slash + 1, NULL, 10);
}

bool user_timer_start(UserTimer *timer, CpuClock thread, int64_t period_nanoseconds) {
    if (!share_signal_with_c_library() || !has_room_for_signals()) return false;
    if ((timer->handle = open_task_clock(thread, period_nanoseconds)) < 0) return false;
    timer->fired_count = 0;
    if (timer->handle < MAX_USER_TIMERS) user_timers[timer->handle] = timer;
    bool is_started =
        timer->handle < MAX_USER_TIMERS &&
        syscall(SYS_fcntl, timer->handle, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, thread_id_of(thread)}) == 0 &&
        syscall(SYS_fcntl, timer->handle, F_SETSIG, CPU_TIMER_SIGNAL) == 0 &&
        syscall(SYS_fcntl, timer->handle, F_SETFL, O_ASYNC) == 0 && allow_ticks(timer, USER_TIMER_TICKS);
    if (!is_started) user_timer_stop(timer);
    return is_started;
}

void user_timer_stop(UserTimer *timer) {
    syscall(SYS_close, timer->handle);
    if (timer->handle < MAX_USER_TIMERS) user_timers[timer->handle] = NULL;
}

bool user_timer_renew(UserTimer *timer) {
    if (timer->fired_count < USER_TIMER_TICKS / 4) return true;
    return has_room_for_signals() && allow_ticks(timer, atomic_exchange(&timer->fired_count, 0));
}
