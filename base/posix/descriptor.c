// See descriptor.h.
#include "base/descriptor.h"

#include "base/clock.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static int close_keeping_errno(int number) {
    int outer_error = errno;
    int error = close(number) == 0 || errno == EINTR ? 0 : errno;
    errno = outer_error;
    return error;
}

bool descriptor_borrow(Descriptor *out, int number) {
    struct stat status;
    bool is_open = fstat(number, &status) == 0;
    *out = is_open ? (Descriptor){number, status.st_dev, status.st_ino} : (Descriptor){0};
    return is_open;
}

bool descriptor_adopt(Descriptor *out, int number) {
    *out = (Descriptor){0};
    if (number >= 0 && number <= STDERR_FILENO) {
        int low = number;
        number = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close_keeping_errno(low);
    }
    if (number < 0) return false;
    if (descriptor_borrow(out, number)) return true;
    close_keeping_errno(number);
    return false;
}

bool descriptor_open(Descriptor *out, const char *path, int flags) {
    return descriptor_adopt(out, open(path, flags | O_CLOEXEC | O_NOCTTY, 0666));
}

bool descriptor_is_still_ours(const Descriptor *descriptor) {
    struct stat status;
    return descriptor->number != 0 && fstat(descriptor->number, &status) == 0 &&
           (uint64_t)status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
}

int descriptor_close(Descriptor *descriptor) {
    int error = descriptor_is_still_ours(descriptor) ? close_keeping_errno(descriptor->number) : EBADF;
    *descriptor = (Descriptor){0};
    return error;
}

int descriptor_read(const Descriptor *descriptor, uint64_t offset, char *out, size_t capacity, size_t *out_length) {
    for (*out_length = 0; *out_length < capacity;) {
        if (!descriptor_is_still_ours(descriptor)) return EBADF;
        ssize_t count =
            pread(descriptor->number, out + *out_length, capacity - *out_length, (off_t)(offset + *out_length));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return errno;
        if (count > 0) *out_length += (size_t)count;
    }
    return 0;
}

// The deadline is absolute, so that frequent signals cannot make the wait endless.
static bool wait_until_writable(int number, int timeout_milliseconds) {
    int64_t deadline = clock_now_nanoseconds() + (int64_t)timeout_milliseconds * NANOSECONDS_PER_MILLISECOND;
    for (int left = timeout_milliseconds;;) {
        int ready = poll(&(struct pollfd){.fd = number, .events = POLLOUT}, 1, left);
        if (ready >= 0 || errno != EINTR) return ready != 0;
        if (timeout_milliseconds == DESCRIPTOR_NO_TIMEOUT) continue;
        left = (int)((deadline - clock_now_nanoseconds()) / NANOSECONDS_PER_MILLISECOND);
        if (left <= 0) return false;
    }
}

int descriptor_write(const Descriptor *descriptor, const char *bytes, size_t length, int timeout_milliseconds) {
    bool has_timeout = timeout_milliseconds != DESCRIPTOR_NO_TIMEOUT;
    for (bool must_wait = has_timeout; length > 0;) {
        if (must_wait && !wait_until_writable(descriptor->number, timeout_milliseconds)) return ETIMEDOUT;
        if (!descriptor_is_still_ours(descriptor)) return EBADF;
        // A pipe that polls as writable takes this much without blocking.
        size_t piece = has_timeout && length > PIPE_BUF ? PIPE_BUF : length;
        ptrdiff_t written = os_write_without_signals(descriptor->number, bytes, piece);
        if (written < 0 && errno != EAGAIN && errno != EINTR) return errno;
        // Event loops make the standard streams non-blocking.
        must_wait = has_timeout || written < 0;
        if (written < 0) continue;
        bytes += written;
        length -= (size_t)written;
    }
    return 0;
}
