// How much memory the process holds. Each system defines this.
//
// Thread: any.
#ifndef TYCHO_BASE_RESIDENT_H
#define TYCHO_BASE_RESIDENT_H

#include <stdint.h>

// What is resident and belongs to no file. Returning 0, for "not known", will do.
uint64_t os_count_private_resident_bytes(void);

#endif
