// libuv aborts the process when it is refused certain resources, so the loop makes sure of them first.
// docs/security.md lists the aborts that remain.
//
// Thread: any that holds the lock, except where a function says otherwise.
#ifndef TYCHO_INSPECTOR_NET_LIBUV_RESERVE_H
#define TYCHO_INSPECTOR_NET_LIBUV_RESERVE_H

#include "base/private_library.h"

// Once, before any call into libuv.
void reserve_start(const PrivateLibraryContext *context);

// The host's malloc and free. Any thread.
void *reserve_allocate(size_t bytes);
void reserve_free(void *memory);

// libuv keeps an array with an entry for each descriptor up to the highest that it watches. Between these two calls,
// that array can grow to take in `descriptor`. The first returns false if there is no memory.
bool reserve_memory_for_watching(int descriptor);
void reserve_release_memory(void);

// What making a loop needs: ten free descriptors, none of them 0, 1 or 2, which libuv asserts that it never closes.
typedef struct DescriptorReserve {
    int placeholders[3]; // hold those of the three that the host has closed
    int placeholder_count;
    int highest; // of the ten
} DescriptorReserve;

// Returns 0 or an errno value. Either way, release it.
int reserve_descriptors(DescriptorReserve *out);
void reserve_release_descriptors(const DescriptorReserve *reserve);

#endif
