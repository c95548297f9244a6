// See resident.h.
#include "base/resident.h"

// Reports use it only to suggest native heap profiles, which this system lacks.
uint64_t os_count_private_resident_bytes(void) {
    return 0;
}
