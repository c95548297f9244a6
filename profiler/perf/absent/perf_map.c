// For a system without `perf`. See perf_map.h.
#include "profiler/perf/perf_map.h"

TychoStatus perf_map_start(lua_State *L) {
    (void)L;
    return TYCHO_ERROR_NOT_SUPPORTED;
}
