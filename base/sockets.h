// The system's types and functions for network addresses, which have the same names everywhere.
#ifndef TYCHO_BASE_SOCKETS_H
#define TYCHO_BASE_SOCKETS_H

#ifdef _WIN32
#include "base/windows/sockets.h"
#else
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#endif

#endif
