// See base/ctrl_c.h. The console asks its handlers in turn, the newest first, until one takes the event.
#include "base/ctrl_c.h"

#include <stdbool.h>
#include <windows.h>

static SRWLOCK lock = SRWLOCK_INIT; // held while the handler runs
static void (*pending_handler)(void);

static BOOL WINAPI on_console_event(DWORD event) {
    if (event != CTRL_C_EVENT) return false;
    AcquireSRWLockExclusive(&lock);
    void (*handler)(void) = pending_handler;
    pending_handler = NULL;
    if (handler != NULL) handler();
    ReleaseSRWLockExclusive(&lock);
    return handler != NULL;
}

static void set_pending_handler(void (*handler)(void)) {
    AcquireSRWLockExclusive(&lock);
    pending_handler = handler;
    ReleaseSRWLockExclusive(&lock);
}

void ctrl_c_catch_once(void (*handler)(void)) {
    set_pending_handler(handler);
    SetConsoleCtrlHandler(on_console_event, true);
}

void ctrl_c_release(void) {
    set_pending_handler(NULL);
    SetConsoleCtrlHandler(on_console_event, false);
}
