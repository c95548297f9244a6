// clock.h and file_time.h on macOS. A CpuClock is the name of the thread's Mach port.
#include "base/clock.h"

#include "base/file_time.h"
#include "base/posix/timespec.h"

#include <mach/mach.h>
#include <pthread.h>
#include <sys/stat.h>

// Like Linux's monotonic clock, it stands still while the machine sleeps. CLOCK_MONOTONIC here does not.
int64_t clock_now_nanoseconds(void) {
    return read_clock(CLOCK_UPTIME_RAW);
}

int64_t clock_unix_nanoseconds(void) {
    return read_clock(CLOCK_REALTIME);
}

// Unlike mach_thread_self, this takes no reference that would have to be given back.
CpuClock cpu_clock_of_current_thread(void) {
    return pthread_mach_thread_np(pthread_self());
}

bool cpu_clock_thread_has_ended(CpuClock clock) {
    return pthread_from_mach_thread_np((mach_port_t)clock) == NULL;
}

static int64_t from_time_value(time_value_t time) {
    return (int64_t)time.seconds * NANOSECONDS_PER_SECOND + (int64_t)time.microseconds * 1000;
}

// The name of a thread that has ended may have gone to some other port, which must get no message.
int64_t cpu_clock_read(CpuClock clock) {
    thread_basic_info_data_t times;
    mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
    if (cpu_clock_thread_has_ended(clock) ||
        thread_info((thread_act_t)clock, THREAD_BASIC_INFO, (thread_info_t)&times, &count) != KERN_SUCCESS)
        return 0;
    return from_time_value(times.user_time) + from_time_value(times.system_time);
}

int64_t file_time_written(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? from_file_timespec(status.st_mtimespec) : 0;
}
