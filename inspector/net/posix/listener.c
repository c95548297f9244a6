// See listener.h.
#include "inspector/net/listener.h"

#include "base/os.h"
#include "profiler/output/save.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A process that was killed leaves its socket behind. Any other kind of file is left alone.
static void prepare_path(const Address *address) {
    struct stat status;
    if (lstat(address->local.sun_path, &status) != 0) {
        save_check_path(address->local.sun_path);
        return;
    }
    int probe = S_ISSOCK(status.st_mode) ? os_open_socket(AF_UNIX) : -1;
    if (probe < 0) return;
    if (connect(probe, &address->any, sizeof address->local) != 0 && errno == ECONNREFUSED) {
        unlink(address->local.sun_path);
    }
    close(probe);
}

bool listener_open(Address *address, Descriptor *out) {
    if (address_is_path(address)) prepare_path(address);
    if (!descriptor_adopt(out, os_open_socket(address->any.sa_family))) return false;
    setsockopt(out->number, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    socklen_t length = address_is_path(address) ? sizeof address->local : sizeof address->ipv6;
    if (bind(out->number, &address->any, length) == 0 && listen(out->number, SOMAXCONN) == 0 &&
        getsockname(out->number, &address->any, &length) == 0) {
        return true;
    }
    descriptor_close(out);
    return false;
}

void listener_close(Descriptor *listener) {
    descriptor_close(listener);
}

const char *listener_describe_error(int error) {
    return strerror(error);
}
