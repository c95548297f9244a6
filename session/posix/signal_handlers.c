// See signal_handlers.h.
#include "session/signal_handlers.h"

#include "base/clock.h"
#include "base/os.h"
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

// Written once, before any handler is installed.
static void (*notify_thread)(void);
static sigset_t blocked_at_start;

static atomic_bool is_deferring;
static atomic_int ending_signal;
static _Atomic int64_t ending_start_nanoseconds; // 0 until just after `ending_signal` is set

static bool is_watched[OS_SIGNAL_LIMIT];
static struct sigaction host_actions[OS_SIGNAL_LIMIT];
static atomic_bool host_has_handler[OS_SIGNAL_LIMIT];
static atomic_bool has_seen_handler[OS_SIGNAL_LIMIT]; // of the host's, for a signal that we catch by default
static atomic_uint arrivals[OS_SIGNAL_LIMIT];

static void kill_process(int signal_number) {
    sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    os_thread_raise_signal(signal_number);
}

// Tools such as timeout(1) send one signal twice in quick succession, and each write to a broken pipe raises another.
// Any other repeat is somebody who does not want to wait for the files.
static bool is_request_to_hurry(int signal_number) {
    int64_t start = atomic_load(&ending_start_nanoseconds);
    return signal_number != SIGPIPE && start != 0 && clock_now_nanoseconds() - start >= NANOSECONDS_PER_SECOND;
}

static void on_ending_signal(int signal_number) {
    int saved_errno = errno;
    struct sigaction present;
    // A host that has taken the signal over may pass it on to the handler that it found, and does not mean to die.
    if (sigaction(signal_number, NULL, &present) == 0 && present.sa_handler == on_ending_signal) {
        int none = 0;
        if (atomic_compare_exchange_strong(&ending_signal, &none, signal_number)) {
            atomic_store(&ending_start_nanoseconds, clock_now_nanoseconds());
            if (atomic_load(&is_deferring)) notify_thread();
        }
        if (!atomic_load(&is_deferring) || is_request_to_hurry(signal_number)) signal_handlers_deliver_ending();
    }
    errno = saved_errno;
}

static void on_watched_signal(int signal_number, siginfo_t *information, void *context) {
    int saved_errno = errno;
    atomic_fetch_add(&arrivals[signal_number], 1);
    notify_thread();
    errno = saved_errno;
    if (!atomic_load(&host_has_handler[signal_number])) return;
    const struct sigaction *host = &host_actions[signal_number];
    if (host->sa_flags & SA_SIGINFO) {
        host->sa_sigaction(signal_number, information, context);
    } else {
        host->sa_handler(signal_number);
    }
}

static bool is_host_handler(int signal_number, const struct sigaction *action) {
    if (action->sa_sigaction == on_watched_signal) return atomic_load(&host_has_handler[signal_number]);
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN && action->sa_handler != on_ending_signal;
}

static void catch_if_default(int signal_number) {
    struct sigaction present;
    if (sigaction(signal_number, NULL, &present) != 0) return;
    if (is_host_handler(signal_number, &present) || (present.sa_flags & SA_RESETHAND))
        has_seen_handler[signal_number] = true;
    if (present.sa_handler != SIG_DFL) return;
    // A one-shot handler leaves SA_NODEFER behind while it runs, and signal_handlers_may_be_running looks for that.
    struct sigaction action = {.sa_handler = on_ending_signal, .sa_flags = SA_RESTART};
    action.sa_flags |= present.sa_flags & SA_NODEFER;
    if (is_watched[signal_number]) {
        atomic_store(&host_has_handler[signal_number], false);
        action.sa_sigaction = on_watched_signal;
        action.sa_flags |= SA_SIGINFO;
    }
    sigaction(signal_number, &action, &present);
    // Another thread may have set an action between the two calls.
    if (present.sa_handler != SIG_DFL) sigaction(signal_number, &present, NULL);
}

void signal_handlers_reinstall(void) {
    if (!atomic_load(&is_deferring) || signal_handlers_is_ending()) return;
    for (size_t index = 0; index < sizeof ending_signals / sizeof *ending_signals; index++) {
        catch_if_default(ending_signals[index]);
    }
    for (int number = 1; number < OS_SIGNAL_LIMIT; number++) {
        if (is_watched[number]) catch_if_default(number);
    }
}

void signal_handlers_install(void (*notify)(void)) {
    if (notify_thread == NULL) {
        notify_thread = notify;
        sigemptyset(&blocked_at_start);
        for (int number = 1; number < OS_SIGNAL_LIMIT; number++) {
            if (os_thread_blocks_signal(number)) sigaddset(&blocked_at_start, number);
        }
    }
    atomic_store(&is_deferring, true);
    signal_handlers_reinstall();
}

void signal_handlers_watch(int signal_number) {
    if (is_watched[signal_number]) return;
    is_watched[signal_number] = true;
    struct sigaction *host = &host_actions[signal_number];
    sigaction(signal_number, NULL, host);
    bool has_handler = is_host_handler(signal_number, host);
    atomic_store(&host_has_handler[signal_number], has_handler);
    // A host's own handler may count on interrupting a system call.
    int flags = has_handler ? host->sa_flags & (SA_RESTART | SA_ONSTACK) : SA_RESTART;
    struct sigaction action = {
        .sa_sigaction = on_watched_signal, .sa_mask = host->sa_mask, .sa_flags = flags | SA_SIGINFO};
    sigaction(signal_number, &action, NULL);
}

void signal_handlers_stop_deferring(void) {
    atomic_store(&is_deferring, false);
    signal_handlers_deliver_ending();
}

bool signal_handlers_is_ending(void) {
    return atomic_load(&ending_signal) != 0;
}

static void forget_ending(void) {
    atomic_store(&ending_start_nanoseconds, 0);
    atomic_store(&ending_signal, 0);
}

void signal_handlers_deliver_ending(void) {
    int signal_number = atomic_load(&ending_signal);
    if (signal_number == 0) return;
    kill_process(signal_number);
    forget_ending();
}

static int find_arrival(void) {
    for (int number = 1; number < OS_SIGNAL_LIMIT; number++) {
        if (atomic_load(&arrivals[number]) > 0) return number;
    }
    return 0;
}

bool signal_handlers_have_arrivals(void) {
    return find_arrival() != 0;
}

int signal_handlers_take_arrival(void) {
    int number = find_arrival();
    if (number != 0) atomic_fetch_sub(&arrivals[number], 1);
    return number;
}

// Crash reporters and sanitizers keep handlers with SA_NODEFER for these.
static bool is_crash_signal(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGABRT ||
           number == SIGTRAP;
}

// A handler runs with its signal blocked, unless it was installed with SA_NODEFER. A one-shot handler is no longer
// installed while it runs. A signal that never had a handler is blocked for another reason, such as signalfd.
bool signal_handlers_may_be_running(void) {
    for (int number = 1; number < OS_SIGNAL_LIMIT; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0) continue;
        bool has_handler = is_host_handler(number, &action), is_one_shot = action.sa_flags & SA_RESETHAND;
        if (has_handler && is_one_shot) continue;
        bool is_newly_blocked = os_thread_blocks_signal(number) && sigismember(&blocked_at_start, number) != 1;
        if (is_newly_blocked && (has_handler || is_one_shot || has_seen_handler[number])) return true;
        if ((action.sa_flags & SA_NODEFER) && !is_crash_signal(number)) return true;
    }
    return false;
}

void signal_handlers_reset_in_child(void) {
    atomic_store(&is_deferring, false);
    forget_ending();
    for (int number = 1; number < OS_SIGNAL_LIMIT; number++) atomic_store(&arrivals[number], 0);
}
