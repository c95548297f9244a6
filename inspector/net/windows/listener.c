// See listener.h.
#include "inspector/net/listener.h"

#include <errno.h>
#include <string.h>

static const struct {
    int socket_error;
    int error;
    const char *text;
} errors[] = {
    {WSAEADDRINUSE, EADDRINUSE, "Address already in use"},
    {WSAEADDRNOTAVAIL, EADDRNOTAVAIL, "Cannot assign requested address"},
    {WSAEAFNOSUPPORT, EAFNOSUPPORT, "Address family not supported"},
    {WSAEACCES, EACCES, "Permission denied"},
    {WSAEMFILE, EMFILE, "Too many open sockets"},
    {WSAENOBUFS, ENOMEM, "Not enough memory"},
};

enum { ERROR_COUNT = sizeof errors / sizeof *errors };

static int find_errno(int socket_error) {
    for (int index = 0; index < ERROR_COUNT; index++) {
        if (errors[index].socket_error == socket_error) return errors[index].error;
    }
    return EIO;
}

const char *listener_describe_error(int error) {
    for (int index = 0; index < ERROR_COUNT; index++) {
        if (errors[index].error == error) return errors[index].text;
    }
    return strerror(error);
}

// Here SO_REUSEADDR would take a port that is in use, and SO_EXCLUSIVEADDRUSE would keep a program that starts again
// from its own port for minutes, while the last run's connections linger.
bool listener_open(Address *address, Descriptor *out) {
    *out = (Descriptor){0};
    WSADATA unused;
    WSAStartup(MAKEWORD(2, 2), &unused);
    SOCKET listener =
        WSASocketW(address->any.sa_family, SOCK_STREAM, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    int length = sizeof address->ipv6;
    if (listener != INVALID_SOCKET && bind(listener, &address->any, length) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, &address->any, &length) == 0) {
        out->number = (int)listener;
        return true;
    }
    errno = find_errno(WSAGetLastError());
    if (listener != INVALID_SOCKET) closesocket(listener);
    return false;
}

void listener_close(Descriptor *listener) {
    if (listener->number != 0) closesocket((SOCKET)listener->number);
    *listener = (Descriptor){0};
}
