// The console's events, which stand for the ending signals. See signal_handlers.h.
//
// Windows calls the handlers of an event on a new thread, the latest first, and ends the process if none takes it. Ours
// holds the event back until the files are written, and then passes it on.
#include "session/signal_handlers.h"

#include "base/host_process.h"
#include "base/os.h"
#include "base/thread.h"
#include "session/options.h"

#include <stdatomic.h>
#include <windows.h>

static _Atomic(void (*)(void)) notify_thread;
static atomic_bool is_deferring;
static atomic_bool is_ending;
static Semaphore may_pass_on;

// A second event is somebody who does not want to wait for the files. A service outlives the other kinds.
static BOOL WINAPI on_event(DWORD event) {
    bool ends_process = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT || event == CTRL_CLOSE_EVENT;
    if (!ends_process || !is_deferring || atomic_exchange(&is_ending, true)) return FALSE;
    atomic_load (&notify_thread)();
    if (is_deferring) semaphore_take(&may_pass_on);
    return FALSE;
}

static void add_handler(void) {
    static atomic_bool is_added;
    if (atomic_exchange(&is_added, true)) return;
    os_keep_own_code_loaded();
    SetConsoleCtrlHandler(on_event, TRUE);
}

// A host that knows nothing of Tycho adds its handlers after this, so ours gets only the events that they leave.
__attribute__((constructor)) static void come_before_host(void) {
    if (GetEnvironmentVariableA(OPTIONS_VARIABLE, NULL, 0) > 0) add_handler();
}

void signal_handlers_install(void (*notify)(void)) {
    notify_thread = notify;
    is_deferring = true;
    add_handler();
}

void signal_handlers_stop_deferring(void) {
    is_deferring = false;
    signal_handlers_deliver_ending();
}

bool signal_handlers_is_ending(void) {
    return is_ending;
}

// The states stay halted while the process ends. If it is still there after a while, an earlier handler took the event.
void signal_handlers_deliver_ending(void) {
    if (!is_ending || os_has_killed_other_threads()) return;
    semaphore_post(&may_pass_on);
    os_thread_sleep(NANOSECONDS_PER_SECOND);
    is_ending = false;
}

// ---- What only real signals need ----

void signal_handlers_watch(int signal_number) {
    (void)signal_number;
}

void signal_handlers_reinstall(void) {}

bool signal_handlers_have_arrivals(void) {
    return false;
}

int signal_handlers_take_arrival(void) {
    return 0;
}

bool signal_handlers_may_be_running(void) {
    return false;
}

int signal_handlers_read_name(const char *text) {
    (void)text;
    return 0;
}

void signal_handlers_reset_in_child(void) {}
