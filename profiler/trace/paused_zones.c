// The zones of suspended coroutines. See paused_zones.h.
#include "profiler/trace/paused_zones.h"

#include "base/grow.h"

enum { MAX_PAUSED_ZONES = 1 << 16 };

void paused_zones_clear(PausedZones *paused) {
    address_map_clear(&paused->innermost);
    free(paused->zones);
    *paused = (PausedZones){0};
}

static bool make_room(PausedZones *paused) {
    if (paused->first_unused != 0) return true;
    if (paused->count == MAX_PAUSED_ZONES) return false;
    PausedZone *zones = grow_array(paused->zones, paused->count, &paused->capacity, sizeof *zones);
    if (zones == NULL) return false;
    paused->zones = zones;
    zones[paused->count++].outer = 0;
    paused->first_unused = paused->count;
    return true;
}

bool paused_zones_add(PausedZones *paused, const lua_State *thread, Zone zone, uint32_t height) {
    const uint32_t *innermost = address_map_find(&paused->innermost, (uintptr_t)thread);
    PausedZone added = {zone, height, innermost != NULL ? *innermost : 0};
    if (!make_room(paused) || !address_map_put(&paused->innermost, (uintptr_t)thread, paused->first_unused)) {
        paused_zones_clear(paused);
        return false;
    }
    PausedZone *slot = &paused->zones[paused->first_unused - 1];
    paused->first_unused = slot->outer;
    *slot = added;
    return true;
}

void paused_zones_forget(PausedZones *paused, const lua_State *thread) {
    uint32_t number = 0;
    if (!address_map_take(&paused->innermost, (uintptr_t)thread, &number)) return;
    while (number != 0) {
        uint32_t outer = paused->zones[number - 1].outer;
        paused->zones[number - 1].outer = paused->first_unused;
        paused->first_unused = number;
        number = outer;
    }
}

const PausedZone *paused_zones_innermost(const PausedZones *paused, const lua_State *thread) {
    const uint32_t *number = address_map_find(&paused->innermost, (uintptr_t)thread);
    return number != NULL ? &paused->zones[*number - 1] : NULL;
}

const PausedZone *paused_zones_outer(const PausedZones *paused, const PausedZone *zone) {
    return zone->outer != 0 ? &paused->zones[zone->outer - 1] : NULL;
}
