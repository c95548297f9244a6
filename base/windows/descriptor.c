// See descriptor.h. These are the system's handles, since each C library in a process has descriptors of its own. No
// host closes handles that it does not own.
#include "base/descriptor.h"

#include "base/standard_streams.h"
#include "base/thread.h"
#include "base/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum { MAX_TRANSFER_BYTES = 1 << 24 };

bool descriptor_borrow(Descriptor *out, int number) {
    *out = (Descriptor){.number = number == STANDARD_OUTPUT || number == STANDARD_ERROR ? number : 0};
    if (!descriptor_is_still_ours(out)) *out = (Descriptor){0};
    return out->number != 0;
}

static HANDLE copy_standard_stream(int number) {
    Descriptor stream;
    HANDLE self = GetCurrentProcess(), copy = INVALID_HANDLE_VALUE;
    if (descriptor_borrow(&stream, number) &&
        DuplicateHandle(self, win32_handle_of(&stream), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS)) {
        return copy;
    }
    errno = EBADF;
    return INVALID_HANDLE_VALUE;
}

// Only devices and pipes are appended to, and those have no position.
bool descriptor_open(Descriptor *out, const char *path, int flags) {
    DWORD access = flags & O_RDWR ? GENERIC_READ | GENERIC_WRITE : flags & O_WRONLY ? GENERIC_WRITE : GENERIC_READ;
    DWORD disposition = flags & O_EXCL ? CREATE_NEW : flags & O_CREAT ? OPEN_ALWAYS : OPEN_EXISTING;
    int stream = win32_find_standard_stream(path);
    *out = win32_descriptor_of(stream != 0 ? copy_standard_stream(stream) : win32_open(path, access, disposition, 0));
    return out->number != 0;
}

bool descriptor_is_still_ours(const Descriptor *descriptor) {
    HANDLE handle = win32_handle_of(descriptor);
    return handle != NULL && handle != INVALID_HANDLE_VALUE;
}

int descriptor_close(Descriptor *descriptor) {
    int error = descriptor->number == 0 ? EBADF : CloseHandle(win32_handle_of(descriptor)) ? 0 : win32_last_errno();
    *descriptor = (Descriptor){0};
    return error;
}

// Reading at an offset moves the position too, so that is put back for the next write.
int descriptor_read(const Descriptor *descriptor, uint64_t offset, char *out, size_t capacity, size_t *out_length) {
    HANDLE file = win32_handle_of(descriptor);
    LARGE_INTEGER position;
    *out_length = 0;
    if (!SetFilePointerEx(file, (LARGE_INTEGER){0}, &position, FILE_CURRENT)) return win32_last_errno();
    int error = 0;
    for (DWORD count = 1; count > 0 && *out_length < capacity; *out_length += count) {
        uint64_t at = offset + *out_length;
        OVERLAPPED place = {.Offset = (DWORD)at, .OffsetHigh = (DWORD)(at >> 32)};
        size_t left = capacity - *out_length;
        if (ReadFile(file, out + *out_length, left < MAX_TRANSFER_BYTES ? left : MAX_TRANSFER_BYTES, &count, &place))
            continue;
        if (GetLastError() != ERROR_HANDLE_EOF) error = win32_last_errno();
        count = 0;
    }
    SetFilePointerEx(file, position, NULL, FILE_BEGIN);
    return error;
}

// ---- Writing ----

static int write_bytes(HANDLE file, const char *bytes, size_t length) {
    for (DWORD count = 0; length > 0; bytes += count, length -= count) {
        if (!WriteFile(file, bytes, length < MAX_TRANSFER_BYTES ? length : MAX_TRANSFER_BYTES, &count, NULL))
            return win32_last_errno();
        if (count == 0) Sleep(1); // a full pipe that its maker has made non-blocking
    }
    return 0;
}

// How many bytes at the end are the start of a character that goes on.
static size_t count_unfinished_bytes(const char *bytes, size_t length) {
    for (size_t count = 1; count <= 3 && count <= length; count++) {
        uint8_t byte = (uint8_t)bytes[length - count];
        if (byte >= 0xC0) return count < (byte >= 0xF0 ? 4U : byte >= 0xE0 ? 3U : 2U) ? count : 0;
        if (byte < 0x80) break;
    }
    return 0;
}

typedef struct Unfinished {
    char bytes[3];
    size_t length;
} Unfinished;

// A console reads bytes by its code page, which is the host's to choose. A character may be split between two writes.
static int write_to_console(HANDLE console, const char *bytes, size_t length) {
    enum { PIECE_BYTES = 1024 };
    static THREAD_LOCAL Unfinished unfinished;
    for (Unfinished *held = &THREAD_OWN(unfinished); length > 0;) {
        char piece[sizeof held->bytes + PIECE_BYTES];
        wchar_t wide[sizeof piece];
        size_t taken = length < PIECE_BYTES ? length : PIECE_BYTES, piece_length = held->length + taken;
        memcpy(piece, held->bytes, held->length);
        memcpy(piece + held->length, bytes, taken);
        held->length = count_unfinished_bytes(piece, piece_length);
        piece_length -= held->length;
        memcpy(held->bytes, piece + piece_length, held->length);
        DWORD count = (DWORD)MultiByteToWideChar(CP_UTF8, 0, piece, (int)piece_length, wide, sizeof piece);
        if (count > 0 && !WriteConsoleW(console, wide, count, &count, NULL)) return win32_last_errno();
        bytes += taken;
        length -= taken;
    }
    return 0;
}

typedef struct Watchdog {
    DWORD writer;
    int64_t deadline;
    Mutex lock;
    Condition has_changed;
    bool is_done;
} Watchdog;

// It tries again, since the write may not have begun.
static void *cancel_late_write(void *argument) {
    Watchdog *watchdog = argument;
    HANDLE writer = OpenThread(THREAD_TERMINATE, FALSE, watchdog->writer);
    mutex_lock(&watchdog->lock);
    while (!watchdog->is_done) {
        if (condition_wait_until(&watchdog->has_changed, &watchdog->lock, watchdog->deadline)) continue;
        if (!watchdog->is_done) CancelSynchronousIo(writer);
        watchdog->deadline += 10 * (int64_t)NANOSECONDS_PER_MILLISECOND;
    }
    mutex_unlock(&watchdog->lock);
    CloseHandle(writer);
    return NULL;
}

// An inherited pipe cannot be polled or written asynchronously, so only another thread can end the wait.
static int write_in_time(HANDLE pipe, const char *bytes, size_t length, int timeout_milliseconds) {
    Watchdog watchdog = {.writer = GetCurrentThreadId()};
    watchdog.deadline = clock_now_nanoseconds() + (int64_t)timeout_milliseconds * NANOSECONDS_PER_MILLISECOND;
    OsThread thread;
    bool has_thread = os_thread_start(&thread, "tycho-timeout", cancel_late_write, &watchdog);
    int error = write_bytes(pipe, bytes, length);
    mutex_lock(&watchdog.lock);
    watchdog.is_done = true;
    condition_wake_all(&watchdog.has_changed);
    mutex_unlock(&watchdog.lock);
    if (has_thread) os_thread_join(thread);
    return error;
}

int descriptor_write(const Descriptor *descriptor, const char *bytes, size_t length, int timeout_milliseconds) {
    if (!descriptor_is_still_ours(descriptor)) return EBADF;
    HANDLE file = win32_handle_of(descriptor);
    DWORD type = GetFileType(file), mode;
    if (type == FILE_TYPE_CHAR && GetConsoleMode(file, &mode)) return write_to_console(file, bytes, length);
    if (type == FILE_TYPE_PIPE && timeout_milliseconds != DESCRIPTOR_NO_TIMEOUT)
        return write_in_time(file, bytes, length, timeout_milliseconds);
    return write_bytes(file, bytes, length);
}
