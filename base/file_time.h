// When files were written. Each system defines this.
//
// Thread: any.
#ifndef TYCHO_BASE_FILE_TIME_H
#define TYCHO_BASE_FILE_TIME_H

#include <stdint.h>

// On the calendar's clock of clock.h, though the system may round it down. 0 if there is no such file.
int64_t file_time_written(const char *path);

#endif
