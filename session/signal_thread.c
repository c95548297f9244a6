// The signal handlers, and the thread that they wake. See signal_thread.h.
#include "session/signal_thread.h"

#include "base/os.h"
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static const SignalListener *listener;
static Semaphore wake;
static bool has_semaphore;
static atomic_bool has_thread;
static atomic_int ending_signal;
static atomic_uint arrivals[OS_SIGNAL_LIMIT];
static bool is_watched[OS_SIGNAL_LIMIT];
static struct sigaction host_actions[OS_SIGNAL_LIMIT];

static void kill_process(int signal_number) {
    sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    os_thread_raise_signal(signal_number); // the first process of a container survives this
}

static void on_ending_signal(int signal_number) {
    int saved_errno = errno;
    struct sigaction present;
    // A host that has taken the signal over may pass it on to the handler that it found, and does not mean to die.
    if (sigaction(signal_number, NULL, &present) == 0 && present.sa_handler == on_ending_signal) {
        int none = 0;
        if (!atomic_load(&has_thread)) {
            kill_process(signal_number);
        } else if (atomic_compare_exchange_strong(&ending_signal, &none, signal_number)) {
            listener->on_ending_in_handler();
            semaphore_post(&wake);
        }
    }
    errno = saved_errno;
}

static void on_watched_signal(int signal_number, siginfo_t *information, void *context) {
    int saved_errno = errno;
    atomic_fetch_add(&arrivals[signal_number], 1);
    semaphore_post(&wake);
    errno = saved_errno;
    const struct sigaction *host = &host_actions[signal_number];
    if (host->sa_handler == SIG_DFL || host->sa_handler == SIG_IGN || host->sa_handler == on_ending_signal) return;
    if (host->sa_flags & SA_SIGINFO) {
        host->sa_sigaction(signal_number, information, context);
    } else {
        host->sa_handler(signal_number);
    }
}

static void *serve_signals(void *unused) {
    for (;;) {
        semaphore_wait(&wake);
        for (int number = 1; number < OS_SIGNAL_LIMIT; number++) {
            for (unsigned count = atomic_exchange(&arrivals[number], 0); count > 0; count--)
                listener->on_watched(number);
        }
        if (signal_thread_is_ending()) {
            listener->on_ending();
            signal_thread_finish_ending();
        }
    }
    return unused;
}

TychoStatus signal_thread_start(const SignalListener *new_listener) {
    if (!has_semaphore) {
        semaphore_init(&wake);
        has_semaphore = true;
        listener = new_listener;
    }
    if (!atomic_load(&has_thread)) {
        OsThread thread;
        if (!os_thread_start(&thread, "tycho-signals", serve_signals, NULL)) return TYCHO_ERROR_NO_THREAD;
        os_thread_detach(thread);
        atomic_store(&has_thread, true);
    }
    for (size_t index = 0; index < sizeof ending_signals / sizeof *ending_signals; index++) {
        struct sigaction present;
        if (sigaction(ending_signals[index], NULL, &present) != 0 || present.sa_handler != SIG_DFL) continue;
        sigaction(ending_signals[index], &(struct sigaction){.sa_handler = on_ending_signal, .sa_flags = SA_RESTART},
                  NULL);
    }
    return TYCHO_OK;
}

void signal_thread_watch(int signal_number) {
    if (is_watched[signal_number]) return;
    is_watched[signal_number] = true;
    struct sigaction *host = &host_actions[signal_number];
    sigaction(signal_number, NULL, host);
    // A host's own handler may count on interrupting a system call.
    bool has_handler = host->sa_handler != SIG_DFL && host->sa_handler != SIG_IGN;
    int flags = has_handler ? host->sa_flags & (SA_RESTART | SA_ONSTACK) : SA_RESTART;
    struct sigaction action = {
        .sa_sigaction = on_watched_signal, .sa_mask = host->sa_mask, .sa_flags = flags | SA_SIGINFO};
    sigaction(signal_number, &action, NULL);
}

bool signal_thread_is_ending(void) {
    return atomic_load(&ending_signal) != 0;
}

void signal_thread_finish_ending(void) {
    int signal_number = atomic_load(&ending_signal);
    if (signal_number == 0) return;
    kill_process(signal_number);
    atomic_store(&ending_signal, 0);
}

void signal_thread_reset_in_child(void) {
    atomic_store(&has_thread, false);
    atomic_store(&ending_signal, 0);
    for (int number = 1; number < OS_SIGNAL_LIMIT; number++) atomic_store(&arrivals[number], 0);
    if (has_semaphore) semaphore_init(&wake);
}
