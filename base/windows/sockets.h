// For base/sockets.h.
#ifndef TYCHO_BASE_WINDOWS_SOCKETS_H
#define TYCHO_BASE_WINDOWS_SOCKETS_H

#include <winsock2.h>
#include <ws2tcpip.h>

#include <afunix.h>

#endif
