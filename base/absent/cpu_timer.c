// For a system that has no timers on a thread's CPU time. See cpu_timer.h.
#include "base/cpu_timer.h"

bool cpu_timer_start(CpuTimer *timer, CpuClock thread) {
    (void)timer, (void)thread;
    return false;
}

void cpu_timer_stop(CpuTimer *timer) {
    (void)timer;
}

int64_t cpu_timer_period_nanoseconds(void) {
    return 0;
}

int64_t cpu_timer_read_kernel_nanoseconds(void) {
    return 0;
}

bool user_timer_start(UserTimer *timer, CpuClock thread, int64_t period_nanoseconds) {
    (void)timer, (void)thread, (void)period_nanoseconds;
    return false;
}

void user_timer_stop(UserTimer *timer) {
    (void)timer;
}

bool user_timer_renew(UserTimer *timer) {
    (void)timer;
    return false;
}
