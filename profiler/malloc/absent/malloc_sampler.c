// For a system whose malloc is not hooked. See malloc_sampler.h.
#include "profiler/malloc/malloc_sampler.h"

bool malloc_sampler_subscribe(MallocSubscription *subscription, uint64_t interval_bytes,
                              const MallocListener *listener) {
    (void)subscription, (void)interval_bytes, (void)listener;
    return false;
}

void malloc_sampler_unsubscribe(MallocSubscription *subscription) {
    (void)subscription;
}

void malloc_sampler_pause(void) {}

void malloc_sampler_resume(void) {}
