// See clock.h.
#include "base/clock.h"

#include "base/windows/thread_record.h"

int64_t clock_now_nanoseconds(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return count.QuadPart / rate.QuadPart * NANOSECONDS_PER_SECOND +
           count.QuadPart % rate.QuadPart * NANOSECONDS_PER_SECOND / rate.QuadPart;
}

int64_t clock_unix_nanoseconds(void) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return win32_unix_nanoseconds(now);
}

// ---- A thread's time ----
//
// GetThreadTimes moves only with the system's timer, by 15.6 ms. A thread's count of cycles is exact. It is kept by the
// time-stamp counter, whose rate is steady but is not told. Wine has no such count.

static double cycles_per_nanosecond; // 0 if they are not counted

// Being preempted can only lower a round's result, so the highest is the true one.
static void measure_cycle_rate(void) {
    enum { ROUND_NANOSECONDS = 100000, ROUND_COUNT = 4 };
    for (int round = 0; round < ROUND_COUNT; round++) {
        ULONG64 first = 0, last = 0;
        int64_t start = clock_now_nanoseconds();
        if (!QueryThreadCycleTime(GetCurrentThread(), &first)) return;
        while (clock_now_nanoseconds() - start < ROUND_NANOSECONDS) continue;
        QueryThreadCycleTime(GetCurrentThread(), &last);
        double rate = (double)(last - first) / (double)(clock_now_nanoseconds() - start);
        if (rate > cycles_per_nanosecond) cycles_per_nanosecond = rate;
    }
}

static bool counts_cycles(void) {
    static Once once;
    once_run(&once, measure_cycle_rate);
    return cycles_per_nanosecond > 0;
}

static int64_t read_cycles(HANDLE thread) {
    ULONG64 cycles;
    return QueryThreadCycleTime(thread, &cycles) ? (int64_t)((double)cycles / cycles_per_nanosecond) : 0;
}

static int64_t read_times(HANDLE thread) {
    FILETIME created, ended, kernel, user;
    if (!GetThreadTimes(thread, &created, &ended, &kernel, &user)) return 0;
    return 100 *
           ((((int64_t)kernel.dwHighDateTime + user.dwHighDateTime) << 32) + kernel.dwLowDateTime + user.dwLowDateTime);
}

int64_t cpu_clock_read(CpuClock clock) {
    int64_t (*read)(HANDLE) = counts_cycles() ? read_cycles : read_times;
    ThreadRecord *record = thread_record_lock(clock);
    if (record == NULL) return 0;
    int64_t nanoseconds = read(record->thread);
    mutex_unlock(&record->lock);
    return nanoseconds;
}

bool cpu_clock_thread_has_ended(CpuClock clock) {
    ThreadRecord *record = thread_record_lock(clock);
    if (record != NULL) mutex_unlock(&record->lock);
    return record == NULL && clock != 0;
}

int64_t cpu_clock_step_nanoseconds(void) {
    enum { TIMER_NANOSECONDS = 15625000 };
    return counts_cycles() ? 0 : TIMER_NANOSECONDS;
}
