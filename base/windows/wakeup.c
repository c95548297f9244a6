// See wakeup.h. Here it is an event, which stays signalled until it is reset.
#include "base/wakeup.h"

#include "base/windows/win32.h"

int wakeup_open(Wakeup *wakeup) {
    if (wakeup->watched.number == 0) wakeup->watched = win32_descriptor_of(CreateEventW(NULL, TRUE, FALSE, NULL));
    return wakeup->watched.number != 0 ? wakeup->watched.number : -1;
}

void wakeup_close(Wakeup *wakeup) {
    descriptor_close(&wakeup->watched);
}

void wakeup_set(const Wakeup *wakeup) {
    if (wakeup->watched.number != 0) SetEvent(win32_handle_of(&wakeup->watched));
}

void wakeup_clear(const Wakeup *wakeup) {
    if (wakeup->watched.number != 0) ResetEvent(win32_handle_of(&wakeup->watched));
}

void wakeup_renew(Wakeup *wakeup) {
    (void)wakeup;
}
