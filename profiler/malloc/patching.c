// See patching.h.
#include "profiler/malloc/patching.h"

#include "base/fork.h"
#include "base/os.h"
#include "base/thread.h"
#include "profiler/malloc/hooks.h"
#include "profiler/malloc/thread_sampler.h"

#include <errno.h>

// A dlopen that fails, or finds its library loaded, leaves no trace, so the checks after it must end by themselves.
enum { LOAD_CHECKS = 16, FORKING = -1, RETRY_NANOSECONDS = 50 * 1000 };

static atomic_uint user_count;
static atomic_bool is_installed; // changed only under the loader's lock

// How many threads are at the loader's lock, or FORKING. A fork that waits keeps none out, since one that comes from a
// callback of the host's may hold that lock already, and the others need it to finish.
static atomic_int locker_count;

// Another thread may have held the loader's lock when this process was forked. So a child leaves it alone, and keeps
// the hooks that it has, until it loads a library itself.
static atomic_bool is_loader_in_doubt;
static bool has_other_threads; // at the fork

static bool try_enter(void) {
    int count = locker_count;
    while (count != FORKING && !atomic_compare_exchange_weak(&locker_count, &count, count + 1)) {
    }
    return count != FORKING;
}

static void lock_for_fork(void) {
    for (int none = 0; !atomic_compare_exchange_strong(&locker_count, &none, FORKING); none = 0) {
        os_thread_sleep(RETRY_NANOSECONDS);
    }
    has_other_threads = !imports_is_single_threaded();
}

static void reset_in_child(void) {
    if (has_other_threads) is_loader_in_doubt = true;
}

static void unlock_after_fork(void) {
    locker_count = 0;
}

static void update(void *out_is_complete) {
    if (user_count > 0 && hooks_prepare()) {
        *(bool *)out_is_complete = hooks_install();
        is_installed = true;
    } else if (is_installed) {
        hooks_remove();
        is_installed = false;
    }
}

// Installs or removes the hooks, as they are wanted now. Inside malloc the thread may hold a lock that a fork is
// waiting for, so there it must not wait for the fork. Returns false if something is left for another try.
static bool bring_up_to_date(bool can_wait) {
    if (thread_sampler.is_busy || (is_loader_in_doubt && is_installed)) return true;
    bool is_complete = true;
    int host_error = errno;
    SignalMask outer; // a handler may fork or exit
    os_thread_block_signals(&outer);
    bool was_cancellable = os_thread_set_cancellable(false);
    bool has_entered;
    while (!(has_entered = try_enter()) && can_wait) os_thread_sleep(RETRY_NANOSECONDS);
    if (has_entered) {
        thread_sampler.is_busy = true;
        imports_run_locked(update, &is_complete);
        thread_sampler.is_busy = false;
        locker_count--;
    }
    os_thread_set_cancellable(was_cancellable);
    os_thread_restore_signals(&outer);
    errno = host_error;
    return has_entered && is_complete;
}

static void before_open(void) {
    is_loader_in_doubt = false;
    if (!is_installed) return;
    thread_sampler.load_checks = LOAD_CHECKS;
    thread_sampler.interval_bytes = 0;
}

static void before_lookup(void) {
    if (is_installed && bring_up_to_date(true)) thread_sampler.load_checks = 0;
}

void patching_check_for_load(void) {
    if (bring_up_to_date(false)) thread_sampler.load_checks--;
}

bool patching_begin(void) {
    static const LoaderWatcher watcher = {before_open, before_lookup};
    static const ForkHandlers fork_handlers = {lock_for_fork, reset_in_child, unlock_after_fork};
    if (!imports_prepare(&watcher)) return false;
    fork_join(FORK_LOADER, &fork_handlers);
    if (!is_installed) os_keep_own_code_loaded();
    user_count++;
    bring_up_to_date(true);
    if (is_installed) return true;
    user_count--;
    return false;
}

void patching_end(void) {
    if (--user_count == 0) bring_up_to_date(true);
}
