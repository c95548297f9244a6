// See patching.h.
#include "profiler/malloc/patching.h"

#include "base/os.h"
#include "base/thread.h"
#include "profiler/malloc/fork_gate.h"
#include "profiler/malloc/hooks.h"
#include "profiler/malloc/thread_sampler.h"
#include "profiler/unwind/known_walks.h"

#include <errno.h>

// A dlopen that fails, or finds its library loaded, leaves no trace, so the checks after it must end by themselves.
enum { LOAD_CHECKS = 16 };

static atomic_uint user_count;
static atomic_bool is_installed; // changed only under the loader's lock

// Another thread may have held the loader's lock when this process was forked. So a child leaves it alone, and keeps
// the hooks that it has, until it loads a library itself.
static atomic_bool is_loader_in_doubt;

void patching_reset_in_child(void) {
    if (!imports_is_single_threaded()) is_loader_in_doubt = true;
}

static void update(void *out_is_complete) {
    static uint64_t last_load_count;
    uint64_t load_count = imports_count_loads();
    if (load_count != last_load_count) known_walks_forget();
    last_load_count = load_count;
    if (user_count > 0 && hooks_prepare()) {
        *(bool *)out_is_complete = hooks_install();
        is_installed = true;
    } else if (is_installed) {
        hooks_remove();
        is_installed = false;
    }
}

// Installs or removes the hooks, as they are wanted now. Returns false if a fork was in the way.
static bool bring_up_to_date(bool *out_is_complete) {
    *out_is_complete = true;
    if (thread_sampler.is_busy || (is_loader_in_doubt && is_installed)) return true;
    int host_error = errno;
    SignalMask outer; // a handler may fork or exit
    os_thread_block_signals(&outer);
    bool has_entered = fork_gate_enter();
    if (has_entered) {
        thread_sampler.is_busy = true;
        imports_run_locked(update, out_is_complete);
        thread_sampler.is_busy = false;
        fork_gate_leave();
    }
    os_thread_restore_signals(&outer);
    errno = host_error;
    return has_entered;
}

static bool try_for_new_libraries(void) {
    bool is_complete;
    return bring_up_to_date(&is_complete) && is_complete;
}

static void insist(void) {
    bool is_complete;
    while (!bring_up_to_date(&is_complete)) os_thread_yield();
}

static void before_open(void) {
    is_loader_in_doubt = false;
    known_walks_forget(); // its constructors will be on the stack before the next update
    if (!is_installed) return;
    thread_sampler.load_checks = LOAD_CHECKS;
    thread_sampler.interval_bytes = 0;
}

static void before_lookup(void) {
    if (is_installed && try_for_new_libraries()) thread_sampler.load_checks = 0;
}

void patching_check_for_load(void) {
    if (try_for_new_libraries()) thread_sampler.load_checks--;
}

bool patching_begin(void) {
    static const LoaderWatcher watcher = {before_open, before_lookup};
    if (!imports_prepare(&watcher)) return false;
    if (!is_installed) os_keep_own_code_loaded();
    user_count++;
    insist();
    if (is_installed) return true;
    user_count--;
    return false;
}

void patching_end(void) {
    if (--user_count == 0) insist();
}
