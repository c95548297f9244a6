// See wakeup.h.
#include "base/wakeup.h"

#include "base/os.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

void wakeup_close(Wakeup *wakeup) {
    descriptor_close(&wakeup->watched);
    descriptor_close(&wakeup->written);
}

int wakeup_open(Wakeup *wakeup) {
    if (descriptor_is_still_ours(&wakeup->watched)) return wakeup->watched.number;
    wakeup_close(wakeup);
    int pair[2];
    if (!os_open_socket_pair(pair)) return -1;
    bool has_watched = descriptor_adopt(&wakeup->watched, pair[0]);
    if (descriptor_adopt(&wakeup->written, pair[1]) && has_watched) return wakeup->watched.number;
    wakeup_close(wakeup);
    return -1;
}

void wakeup_set(const Wakeup *wakeup) {
    if (descriptor_is_still_ours(&wakeup->written)) send(wakeup->written.number, "", 1, MSG_NOSIGNAL);
}

void wakeup_clear(const Wakeup *wakeup) {
    char bytes[16];
    if (descriptor_is_still_ours(&wakeup->watched)) recv(wakeup->watched.number, bytes, sizeof bytes, 0);
}

// Closing first makes room in a process that is out of descriptors. The child has no other thread to take the number.
void wakeup_renew(Wakeup *wakeup) {
    int number = descriptor_is_still_ours(&wakeup->watched) ? wakeup->watched.number : -1;
    wakeup_close(wakeup);
    if (number < 0 || wakeup_open(wakeup) < 0 || wakeup->watched.number == number) return;
    if (wakeup->written.number == number) {
        *wakeup = (Wakeup){.watched = wakeup->written, .written = wakeup->watched};
        return;
    }
    int moved = fcntl(wakeup->watched.number, F_DUPFD_CLOEXEC, number);
    descriptor_close(&wakeup->watched);
    descriptor_adopt(&wakeup->watched, moved);
}
