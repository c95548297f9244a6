// Windows has no `tycho --exec`. See exec_usage.h.
#include "session/exec_usage.h"

void exec_usage_report(void) {}

int64_t exec_usage_find_start_time(void) {
    return 0;
}
