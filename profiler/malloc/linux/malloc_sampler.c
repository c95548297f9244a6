// The subscriptions. See malloc_sampler.h; hooks.c and thread_sampler.c do the sampling.
#include "profiler/malloc/malloc_sampler.h"

#include "base/fork.h"
#include "base/thread.h"
#include "profiler/malloc/fork_gate.h"
#include "profiler/malloc/patching.h"
#include "profiler/malloc/thread_sampler.h"
#include "profiler/malloc/watched_blocks.h"

#include <errno.h>

static Mutex lock;
static MallocSubscription *subscriptions;

static void lock_subscriptions(void) {
    mutex_lock(&lock);
    thread_sampler.is_busy = true;
}

static void unlock_subscriptions(void) {
    thread_sampler.is_busy = false;
    mutex_unlock(&lock);
}

// The thread stays busy, since the host's own fork handlers may call malloc while all of Tycho's locks are held.
static void lock_for_fork(void) {
    lock_subscriptions();
    fork_gate_close();
}

static void unlock_after_fork(void) {
    fork_gate_open();
    unlock_subscriptions();
    thread_sampler_report_deferred();
}

static void reset_in_child(void) {
    fork_gate_reset_in_child();
    watched_blocks_reset_in_child();
    patching_reset_in_child();
    // Or the children of one parent would all sample the same blocks.
    thread_sampler.random_state = 0;
    thread_sampler.interval_bytes = 0;
}

static void publish_interval(void) {
    uint64_t smallest = NO_SAMPLING;
    for (const MallocSubscription *each = subscriptions; each != NULL; each = each->next) {
        if (each->interval_bytes < smallest) smallest = each->interval_bytes;
    }
    watched_blocks_set_open(subscriptions != NULL);
    sampling_interval_bytes = smallest;
}

bool malloc_sampler_subscribe(MallocSubscription *subscription, uint64_t interval_bytes,
                              const MallocListener *listener) {
    static const ForkHandlers fork_handlers = {lock_for_fork, reset_in_child, unlock_after_fork};
    assert(interval_bytes > 0);
    int host_error = errno;
    fork_join(FORK_MALLOC_SAMPLER, &fork_handlers);
    thread_sampler_set_listener(listener);

    // Every free must be seen before the first block is sampled.
    bool is_possible = machine_stack_prepare() && patching_begin();
    if (is_possible) {
        lock_subscriptions();
        *subscription = (MallocSubscription){interval_bytes, subscriptions};
        subscriptions = subscription;
        publish_interval();
        unlock_subscriptions();
    }
    errno = host_error;
    return is_possible;
}

void malloc_sampler_unsubscribe(MallocSubscription *subscription) {
    lock_subscriptions();
    MallocSubscription **link = &subscriptions;
    while (*link != subscription) link = &(*link)->next;
    *link = subscription->next;
    publish_interval();
    unlock_subscriptions();
    patching_end();
}
