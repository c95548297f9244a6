// See backend.h. It also has the descriptors' part of reserve.h.
#include "inspector/net/libuv/backend.h"

#include "inspector/net/libuv/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

int backend_init_loop(uv_loop_t *loop) {
    return uv_loop_init(loop);
}

// Sleeps on the loop's own descriptor, as libuv allows a program that embeds it to. Inside uv_run, the process would be
// aborted if the host had closed that descriptor meanwhile.
bool backend_await_events(uv_loop_t *loop) {
    enum { MAX_SLEEP_MILLISECONDS = 1000 };
    uv_update_time(loop);
    int timeout = uv_backend_timeout(loop);
    bool is_due = timeout >= 0 && timeout <= MAX_SLEEP_MILLISECONDS;
    struct pollfd backend = {.fd = uv_backend_fd(loop), .events = POLLIN};
    return poll(&backend, 1, is_due ? timeout : MAX_SLEEP_MILLISECONDS) != 0 || is_due;
}

int backend_find_errno(int libuv_error) {
    return -libuv_error;
}

int stream_open_copy(Stream *stream, int descriptor) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0) return uv_translate_sys_error(errno);
    int error = stream_is_pipe(stream) ? uv_pipe_open(&stream->pipe, copy) : uv_tcp_open(&stream->tcp, copy);
    if (error != 0) close(copy);
    return error;
}

int stream_descriptor(const Stream *stream) {
    uv_os_fd_t descriptor;
    return uv_fileno(&stream->handle, &descriptor) == 0 ? descriptor : -1;
}

// A folder takes neither reads nor writes, so a placeholder fails the host's calls as a closed descriptor does.
int reserve_descriptors(DescriptorReserve *out) {
    enum { SPARE_COUNT = 10 };
    *out = (DescriptorReserve){0};
    int spares[SPARE_COUNT], count = 0, error = 0;
    while (count < SPARE_COUNT && error == 0) {
        int descriptor = open("/", O_RDONLY | O_CLOEXEC);
        if (descriptor < 0) {
            error = errno;
        } else if (descriptor <= STDERR_FILENO && out->placeholder_count <= STDERR_FILENO) {
            out->placeholders[out->placeholder_count++] = descriptor;
        } else {
            out->highest = spares[count++] = descriptor;
        }
    }
    while (count > 0) close(spares[--count]);
    return error;
}

void reserve_release_descriptors(const DescriptorReserve *reserve) {
    for (int index = 0; index < reserve->placeholder_count; index++) close(reserve->placeholders[index]);
}
