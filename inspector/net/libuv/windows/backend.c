// See backend.h. It also has the descriptors' part of reserve.h, though Windows has no shortage of them.
#include "inspector/net/libuv/backend.h"

#include "inspector/net/libuv/reserve.h"

#include <errno.h>
#include <stdlib.h>

// For the whole process, the first loop turns off the system's error dialogs, and replaces the C runtime's handler of
// bad arguments, which may be the host's crash reporter.
int backend_init_loop(uv_loop_t *loop) {
    UINT mode = GetErrorMode();
    _invalid_parameter_handler handler = _get_invalid_parameter_handler();
    int error = uv_loop_init(loop);
    _set_invalid_parameter_handler(handler);
    SetErrorMode(mode);
    return error;
}

// A completion port cannot be watched from outside.
bool backend_await_events(uv_loop_t *loop) {
    uv_run(loop, UV_RUN_ONCE);
    return true;
}

int backend_find_errno(int libuv_error) {
    return libuv_error == 0 ? 0 : libuv_error == UV_ENOMEM ? ENOMEM : libuv_error == UV_EMFILE ? EMFILE : EIO;
}

int stream_open_copy(Stream *stream, int descriptor) {
    WSAPROTOCOL_INFOW original;
    SOCKET copy = INVALID_SOCKET;
    if (WSADuplicateSocketW((SOCKET)descriptor, GetCurrentProcessId(), &original) == 0) {
        copy = WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &original, 0,
                          WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    }
    if (copy == INVALID_SOCKET) return uv_translate_sys_error(WSAGetLastError());
    int error = uv_tcp_open(&stream->tcp, copy);
    if (error != 0) closesocket(copy);
    return error;
}

int stream_descriptor(const Stream *stream) {
    uv_os_fd_t handle;
    return uv_fileno(&stream->handle, &handle) == 0 ? (int)(intptr_t)handle : -1;
}

int reserve_descriptors(DescriptorReserve *out) {
    *out = (DescriptorReserve){0};
    return 0;
}

void reserve_release_descriptors(const DescriptorReserve *reserve) {
    (void)reserve;
}
